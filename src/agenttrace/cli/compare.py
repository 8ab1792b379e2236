"""`agenttrace compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from agenttrace.analyzers.compare.spend import MATCHED_AXES
from agenttrace.cli import options

if TYPE_CHECKING:
    from agenttrace.pipeline.api import Audit
    from agenttrace.reports.compare.report import Report

match_option = click.option(
    "--match",
    type=click.Choice(MATCHED_AXES),
    default="tokens",
    show_default=True,
    help="The spend that must be within 10% for a comparison to count as matched.",
)
seed_option = click.option(
    "--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Seeds all that is random."
)


@click.command()
@options.paths_argument
@click.option("--baseline", required=True, metavar="VARIANT", help="The variant that the others must beat.")
@options.store_option
@options.scores_option
@click.option("--workflow", metavar="NAME", help="Use only this workflow's runs.")
@match_option
@seed_option
@options.settings_option
@options.json_option
@options.output_option
def compare(
    paths: tuple[str, ...],
    baseline: str,
    store: str,
    scores: Path | None,
    workflow: str | None,
    match: str,
    seed: int,
    settings_path: Path | None,
    json_file: TextIO | None,
    output: Path | None,
) -> None:
    """Compare variants on the same tasks, at what they really spent.

    Each run needs a task id, a variant and a score, from its spans or from --scores.
    With no PATH, runs are read from the store. With -o, also write one HTML file.
    """
    from agenttrace.analyzers.compare import study
    from agenttrace.cli.common import run_audit
    from agenttrace.model.errors import AgentTraceError
    from agenttrace.reports.compare.report import Report
    from agenttrace.settings import load_settings

    audit = run_audit(paths, store, settings_path, scores)
    runs = [run for run in audit.runs if workflow in (None, run.workflow)]
    if audit.runs and not runs:
        names = ", ".join(sorted({run.workflow for run in audit.runs})[:20])
        raise AgentTraceError(f"no run is of the workflow {workflow!r}. There are: {names}")
    pass_score = load_settings(settings_path).pass_score
    found = study.compare(runs, audit.load, baseline, match=match, pass_score=pass_score, seed=seed)
    write_comparison(Report({"": found}), audit, json_file, output)


def write_comparison(report: "Report", audit: "Audit", json_file: TextIO | None, output: Path | None) -> None:
    from agenttrace.cli.common import note
    from agenttrace.cli.terminal import Terminal
    from agenttrace.reports.compare.page import render_comparison
    from agenttrace.reports.compare.report import to_json
    from agenttrace.reports.compare.terminal import print_comparison

    if output:
        output.write_text(render_comparison(report, audit), encoding="utf-8")
    if json_file:
        json_file.write(to_json(report))
        json_file.flush()
    if json_file is None or json_file.name != "-":
        print_comparison(report, Terminal())
    if output:
        note(f"Wrote {output}")
