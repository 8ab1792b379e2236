"""`agenttrace run`: record a program without changing its code."""

import time
from pathlib import Path

import click

from agenttrace.cli.options import settings_option, store_option
from agenttrace.cli.outputs import is_read_only
from agenttrace.model.errors import AgentTraceError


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

    if is_read_only(store):
        raise AgentTraceError(f"the store {store} is read-only; name another with --store")

    from agenttrace.collector import private_collector

    # Other commands may be writing to the store too, and the summary is of ours alone.
    trace_ids: set[str] = set()
    started_ns = time.time_ns()
    with private_collector(store, redactor, on_stored=trace_ids.update) as collector:
        launch.export_to(collector.endpoint)
        status = launch.launch(command, root_span)
    try:
        _summarise(store, settings_path, started_ns, trace_ids)
    except Exception as error:  # The exit status is the command's, whatever happens to the audit.
        _say(f"the runs are stored, but could not be audited: {error}")
    raise click.exceptions.Exit(status)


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
