"""`agenttrace demo`."""

import shlex
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agenttrace.cli.options import store_option
from agenttrace.model.locations import default_store

if TYPE_CHECKING:
    from rich.console import Console

    from agenttrace.pipeline.api import Audit

REPORTS = Path("agenttrace-demo")
_RULES_SHOWN = 6


@click.command()
@store_option
def demo(store: str) -> None:
    """Record two weeks of scripted teams, audit them, and write the reports to ./agenttrace-demo.

    It needs no key and no network. An earlier demo's runs are replaced. A store that holds any other
    run is left alone, and ./agenttrace-demo/store is used instead.
    """
    from agenttrace.cli.terminal import Terminal
    from agenttrace.lab.demo import pages, record, story
    from agenttrace.reports.terminal import parts
    from agenttrace.reports.wording import short_id

    console = Terminal(highlight=False)
    click.secho(pages.SCRIPTED, fg="yellow")
    if record.holds_other_runs(store):
        click.echo(f"{store} holds runs of your own, so the demo leaves it alone.", err=True)
        store = str(REPORTS / "store")
    click.echo(f"Sending two weeks of runs through a collector into {store} ...", err=True)
    now = datetime.now(UTC).replace(microsecond=0)
    record.record(store, now.date())
    found = pages.audit_of(store)
    _print_summary(console, found)

    is_default = store == default_store()
    where = "" if is_default else shlex.join(["--store", store])
    parts.heading(console, "Reports")
    REPORTS.mkdir(exist_ok=True)
    for name, shows, html in pages.pages(found, now, where):
        (REPORTS / name).write_text(html, encoding="utf-8")
        click.echo(f"  {REPORTS / name!s:31}{shows}")

    parts.heading(console, "Try next")
    for command in (
        f"show {short_id(pages.incident(found).id)}",
        "report",
        f"compare --baseline {story.BASELINE}",
    ):
        click.echo(f"  agenttrace {command} {where}".rstrip())
    click.echo(f"\nDelete {store} before you record your own system with: agenttrace run -- python app.py")


def _print_summary(console: "Console", found: "Audit") -> None:
    from agenttrace.analyzers.wording import counted
    from agenttrace.lab.demo.pages import incident
    from agenttrace.reports.audit_summary import headline, problems
    from agenttrace.reports.terminal import parts

    parts.heading(console, headline(found.runs))
    parts.indented(console, parts.spend_line(found.totals), "dim")
    alarming = [problem for problem in problems(found.runs) if problem.example.is_alarm]
    counts = [f"{problem.example.rule} ({counted(len(problem.runs), 'run')})" for problem in alarming]
    parts.indented(console, ", ".join(counts[:_RULES_SHOWN]) + (", …" if counts[_RULES_SHOWN:] else ""))
    example = incident(found)
    for finding in example.alarms[:1]:
        console.print()
        parts.print_finding(console, finding, example.id)
