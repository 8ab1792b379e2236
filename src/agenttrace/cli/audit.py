"""`agenttrace audit`."""

from collections import Counter
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from agenttrace.cli import options
from agenttrace.model.findings import Severity

if TYPE_CHECKING:
    from agenttrace.pipeline.job import Job
    from agenttrace.pipeline.result import Audit


@click.command()
@options.paths_argument
@options.store_option
@options.json_option
@options.output_option
@options.fail_on_option
@options.scores_option
@click.option("--judge", metavar="MODEL", help="Also send each run, redacted, to this litellm model.")
@click.option(
    "--max-cost",
    type=click.FloatRange(min=0),
    metavar="DOLLARS",
    help="Stop the judge before it spends more than this.",
)
@options.scheduler_option
@options.settings_option
def audit(
    paths: tuple[str, ...],
    store: str,
    json_file: IO[str] | None,
    output: Path | None,
    fail_on: Severity | None,
    scores: Path | None,
    judge: str | None,
    max_cost: float | None,
    scheduler: str | None,
    settings_path: Path | None,
) -> None:
    """Find what went wrong in runs, and what they cost.

    Each PATH is a trace file, a folder of them, or - for standard input. With no PATH, the store is read.
    """
    from agenttrace.cli.common import audit_for, gate, note
    from agenttrace.cli.terminal import Terminal
    from agenttrace.pipeline.api import make_job
    from agenttrace.reports.json import write_audit

    if max_cost is not None and judge is None:
        raise click.UsageError("--max-cost limits the judge; name one with --judge")
    json_only = json_file is not None and json_file.name == "-"
    job = make_job(settings_path, scores)
    # The summary lists what was skipped itself.
    found = audit_for(job, paths, store, scores, scheduler, note_skipped=json_only)
    if judge:
        _add_opinions(found, job, judge, max_cost)
    # Files first, since a reader such as `head` may close the pipe.
    if output:
        from agenttrace.reports.audit_page import render_audit

        output.write_text(render_audit(found), encoding="utf-8")
    if json_file:
        write_audit(found.runs, found.skipped, json_file)
        json_file.flush()
    if not json_only:
        from agenttrace.reports.terminal import print_audit

        print_audit(found, Terminal())
    if output:
        note(f"Wrote {output}")
    gate(Counter(finding.severity for run in found.runs for finding in run.findings), fail_on)


def _add_opinions(found: "Audit", job: "Job", model: str, max_cost: float | None) -> None:
    from platformdirs import user_cache_path

    from agenttrace.analyzers.judge import Judge
    from agenttrace.cli.common import note, progress_bar
    from agenttrace.pipeline.judged import with_opinions

    judge = Judge(
        model, settings=job.settings, max_cost=max_cost, cache_dir=user_cache_path("agenttrace") / "judge"
    )
    with progress_bar() as progress:
        found.runs = with_opinions(found, job, judge, note, progress).runs
    if judge.spent_usd is not None:
        note(f"The judge cost ${judge.spent_usd:,.4f}.")
