"""The demo's reports, made by the same code as anyone's."""

from collections.abc import Iterator
from datetime import datetime

from agenttrace.analyzers.analysis import Analyzer
from agenttrace.analyzers.compare.study import compare
from agenttrace.analyzers.trends.periods import Period
from agenttrace.ingest.runs import build_runs
from agenttrace.lab.demo import story
from agenttrace.model.results import RunResult
from agenttrace.pipeline.api import Audit
from agenttrace.pipeline.job import oldest_first
from agenttrace.reports.audit_page import render_audit
from agenttrace.reports.compare.page import render_comparison
from agenttrace.reports.compare.report import Report
from agenttrace.reports.incident_page import render_incident
from agenttrace.reports.weekly import weekly_report
from agenttrace.reports.weekly.page import render_weekly
from agenttrace.settings import Settings
from agenttrace.store import open_store

SCRIPTED = "The model is scripted and its faults are planted: none of this is about a real model."


def audit_of(location: str) -> Audit:
    """With every run kept in memory, since the pages read most of them. The user's settings do not apply."""
    store, settings = open_store(location), Settings()
    analyzer = Analyzer(settings)
    runs = {run.id: run for run in build_runs(store.read(store.index()["trace_id"].to_pylist()), settings)}
    return Audit(oldest_first([analyzer.analyze(run) for run in runs.values()]), [], runs.__getitem__)


def incident(audit: Audit) -> RunResult:
    """The latest run outside the evaluation that lost a fact in a handoff, or else the worst one."""

    def interest(run: RunResult) -> tuple[bool, bool, bool, int]:
        lost = any(finding.rule == "handoff-loss" for finding in run.alarms)
        return lost, bool(run.alarms), not run.variant, run.start_ns or 0

    return max(audit.runs, key=interest)


def pages(audit: Audit, now: datetime, show_arguments: str) -> Iterator[tuple[str, str, str]]:
    """Each page's file name, what it shows, and its HTML."""
    yield "audit.html", "every run, worst first", render_audit(audit, [SCRIPTED])
    result = incident(audit)
    page = render_incident(audit.load(result.id), result, notices=[SCRIPTED])
    yield "incident.html", "one run, explained", page
    week = weekly_report(
        audit.runs, Period.last_full_week(now), now=now, show_arguments=show_arguments, notes=[SCRIPTED]
    )
    yield "weekly.html", "last week's cost and failures", render_weekly(week)
    report = Report({"": compare(audit.runs, audit.load, story.BASELINE)}, [SCRIPTED])
    yield "compare.html", "is the team worth it?", render_comparison(report, audit)
