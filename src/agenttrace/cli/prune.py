"""`agenttrace prune`"""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

import click

from agenttrace.cli.options import store_option


def _first_day_kept(context: click.Context, parameter: click.Parameter, text: str) -> date:
    with suppress(ValueError, OverflowError):
        if age := re.fullmatch(r"(\d+)([dw])", text):
            return datetime.now(UTC).date() - timedelta(days=int(age[1]) * (7 if age[2] == "w" else 1))
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text) and date.fromisoformat(text) <= datetime.now(UTC).date():
            return date.fromisoformat(text)
    raise click.BadParameter(
        f"{text!r} is neither an age such as 30d or 6w nor a past date such as 2026-01-31"
    )


@click.command()
@store_option
@click.option(
    "--older-than",
    "before",
    required=True,
    callback=_first_day_kept,
    metavar="AGE|DATE",
    help="An age such as 30d or 6w, or the first date to keep.",
)
@click.option("--dry-run", is_flag=True, help="Say what would go, and delete nothing.")
def prune(store: str, before: date, dry_run: bool) -> None:
    """Delete old data from the store.

    Whole UTC days are deleted, and with them their cached results, which quote the traces.
    """
    from rich.filesize import decimal

    from agenttrace.store import open_store

    pruned = open_store(store).prune(before, dry_run)
    if not pruned.days:
        click.echo(f"{store} has nothing from before {before}.")
        return
    first, last = pruned.days[0], pruned.days[-1]
    days = first if first == last else f"{len(pruned.days)} days, {first} to {last}"
    click.echo(f"{'Would delete' if dry_run else 'Deleted'} {days} ({decimal(pruned.bytes)}) from {store}.")
