"""The options and the progress bar of the commands that call a model many times."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from agenttrace.lab.live import Account

api_base_option = click.option("--api-base", metavar="URL", help="Send the calls to this endpoint.")
max_cost_option = click.option(
    "--max-cost",
    type=click.FloatRange(min=0),
    metavar="DOLLARS",
    help="Start no call that could take this command's spend past this.",
)


@contextmanager
def progress_bar(title: str, total: int, account: "Account") -> Iterator[Callable[[], None]]:
    """Yields the function that advances it. It shows only in a terminal."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TextColumn

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn(), TextColumn("{task.fields[spent]}"))
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=total, spent="")
        yield lambda: bar.update(task, advance=1, spent=spent(account))


def spent(account: "Account") -> str:
    from agenttrace.reports.formatting import money

    if account.spent_usd is not None:
        return money(account.spent_usd)
    priced = account.priced_usd
    return f"{money(priced)} and some unpriced calls" if priced else "an unknown amount"
