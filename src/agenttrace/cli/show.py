"""`agenttrace show`."""

from pathlib import Path

import click

from agenttrace.cli.options import output_option, paths_argument, scores_option, settings_option, store_option


@click.command()
@click.argument("ref", metavar="RUN")
@paths_argument
@store_option
@click.option("--expect", metavar="TEXT", help="Say why this value is not in the answer, and show its path.")
@scores_option
@settings_option
@output_option
def show(
    ref: str,
    paths: tuple[str, ...],
    store: str,
    expect: str | None,
    scores: Path | None,
    settings_path: Path | None,
    output: Path | None,
) -> None:
    """Explain one run: what happened, the suspects, and the findings with their quotes.

    RUN is the start of a run's id, or "last". With no PATH, the run is read from the store.
    With -o, also write its incident page as one HTML file.
    """
    from agenttrace.cli.common import find_run, note
    from agenttrace.cli.terminal import Terminal
    from agenttrace.reports.terminal import print_incident

    if expect is not None and not expect.strip():
        raise click.BadParameter("give the value that the answer should hold", param_hint="--expect")
    run, result = find_run(ref, paths, store, settings_path, scores)
    if output:
        from agenttrace.reports.incident_page import render_incident

        output.write_text(render_incident(run, result, expect=expect), encoding="utf-8")
    print_incident(run, result, Terminal(), expect=expect)
    if output:
        note(f"Wrote {output}")
