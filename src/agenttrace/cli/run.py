"""`agenttrace run`: record a program without changing its code."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agenttrace.cli.options import settings_option, store_option

if TYPE_CHECKING:
    from agenttrace.store import Batch, Store


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
@store_option
@settings_option
@click.option(
    "--root-span", is_flag=True, help="Make the whole process one run, for calls that have no parent."
)
def run(command: tuple[str, ...], store: str, settings_path: Path | None, root_span: bool) -> None:
    """Record COMMAND without changing its code, then audit its runs.

    Spans go to OTEL_EXPORTER_OTLP_ENDPOINT if that is set, and otherwise to the store. Standard output and
    the exit status are the command's own; the summary goes to standard error.

    \b
      agenttrace run -- python app.py
    """
    from agenttrace.instrumentation import destinations, launch
    from agenttrace.redaction import Redactor

    launch.share_one_key()
    redactor = Redactor.from_env()
    if destinations.configured_endpoint():
        status = launch.launch(command, root_span)
        _say(
            redactor.text(
                f"spans went to {destinations.configured_endpoint()}; audit them where they are stored."
            )
        )
        raise click.exceptions.Exit(status)

    from agenttrace.collector import private_collector
    from agenttrace.store import open_store

    opened, started_ns = open_store(store, create=True), time.time_ns()
    trace_ids = _watch(opened)
    with private_collector(opened, redactor) as collector:
        launch.export_to(collector.endpoint)
        status = launch.launch(command, root_span)
    try:
        _summarise(store, settings_path, started_ns, trace_ids)
    except Exception as error:  # The exit status is the command's, whatever happens to the audit.
        _say(f"the runs are stored, but could not be audited: {error}")
    raise click.exceptions.Exit(status)


def _watch(store: "Store") -> set[str]:
    """The ids of the traces that we store, since other commands may be writing there too."""
    trace_ids: set[str] = set()
    commit = store.commit

    def noting(batches: Iterable["Batch"]) -> None:
        batches = list(batches)
        commit(batches)
        trace_ids.update(row[0].decode() for batch in batches for rows in batch.rows.values() for row in rows)

    store.commit = noting  # type: ignore[method-assign]
    return trace_ids


def _summarise(store: str, settings_path: Path | None, since_ns: int, trace_ids: set[str]) -> None:
    if not trace_ids:
        _say("the command sent no spans.")
        return

    from rich.console import Console

    from agenttrace.cli.common import run_audit
    from agenttrace.reports.terminal import print_audit

    found = run_audit((), store, settings_path, since_ns=since_ns)
    found.runs = [result for result in found.runs if trace_ids.intersection(result.trace_ids)]
    if not found.runs:
        _say("the command's spans hold no model call, tool call or agent.")
        return
    console = Console(stderr=True)
    console.print()
    print_audit(found, console)
    if sum(result.totals.spans == result.totals.llm_calls == 1 for result in found.runs) > 1:
        _say("model calls with no parent became a run each; --root-span makes them one run.")


def _say(message: str) -> None:
    from agenttrace.cli.common import note

    note(f"agenttrace: {message}")
