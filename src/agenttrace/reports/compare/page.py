"""The comparison as one file, with the incident pages of the runs on which the variants disagree."""

from itertools import zip_longest
from typing import TYPE_CHECKING

from agenttrace.analyzers.compare.buckets import MAX_RUNS_READ, TaskScores
from agenttrace.analyzers.compare.spend import AXES
from agenttrace.reports.compare import curves
from agenttrace.reports.compare import report as words
from agenttrace.reports.compare.report import Report
from agenttrace.reports.incident_page import PAGE_BYTES, STYLES, incident_part
from agenttrace.reports.page import render_page, render_part

if TYPE_CHECKING:
    from agenttrace.pipeline.api import Audit

MAX_INCIDENTS = 60
MAX_TASK_ROWS = 2000
"""Shared among the comparisons."""
RUNS_A_CELL = 3


def render_comparison(report: Report, audit: "Audit") -> str:
    results = {run.id: run for run in audit.runs}
    rows = max(MAX_TASK_ROWS // len(report.rows), 1)
    tasks = [
        [(key, task) for key, bucket in comparison.buckets.items() for task in bucket.tasks][:rows]
        for _, comparison in report.rows
    ]
    chosen = _linked_runs(tasks)
    bounds = [abs(end) for _, comparison in report.rows for end in comparison.ci95 or ()]
    overview = render_part(
        "compare/compare.html",
        report=report,
        words=words,
        curves=curves,
        axes=AXES,
        tasks=tasks,
        results=results,
        links={run_id: f"#run-{position}" for position, run_id in enumerate(chosen)},
        reach=1.1 * max(bounds, default=0) or 1,
        runs_read=MAX_RUNS_READ,
        runs_a_cell=RUNS_A_CELL,
    )
    share = (PAGE_BYTES - len(overview.encode())) // max(len(chosen), 1)
    incidents = [
        incident_part(audit.load(run_id), results[run_id], share, prefix=f"run-{position}-", back="#top")
        for position, run_id in enumerate(chosen)
    ]
    styles = (*STYLES, "compare/compare.css")
    return render_page("compare/page.html", styles=styles, overview=overview, incidents=incidents)


def _linked_runs(tasks: list[list[tuple[str, TaskScores]]]) -> list[str]:
    """The comparisons take turns. Each lists its disagreements first."""
    rows = (row for turn in zip_longest(*tasks) for row in turn if row)
    ids = (
        run
        for _, task in rows
        for runs in (task.variant_runs, task.baseline_runs)
        for run in runs[:RUNS_A_CELL]
    )
    return list(dict.fromkeys(ids))[:MAX_INCIDENTS]
