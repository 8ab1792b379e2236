"""The demo's reports, made by the same code as anyone's."""

from collections.abc import Iterator

from agenttrace.analyzers.compare.study import compare
from agenttrace.lab.demo import story
from agenttrace.model.results import RunResult
from agenttrace.pipeline.api import Audit
from agenttrace.reports.audit_page import render_audit
from agenttrace.reports.compare.page import render_comparison
from agenttrace.reports.compare.report import Report
from agenttrace.reports.incident_page import render_incident

SCRIPTED = "The demo's model is scripted and its faults are planted. It says nothing about real models."


def incident(audit: Audit) -> RunResult:
    """The latest run outside the evaluation that lost a fact in a handoff, or else the worst one."""

    def interest(run: RunResult) -> tuple[bool, bool, bool, int]:
        lost = any(finding.rule == "handoff-loss" for finding in run.alarms)
        return lost, bool(run.alarms), not run.variant, run.start_ns or 0

    return max(audit.runs, key=interest)


def pages(audit: Audit) -> Iterator[tuple[str, str, str]]:
    """Each page's file name, what it shows, and its HTML."""
    yield "audit.html", "every run, worst first", render_audit(audit)
    result = incident(audit)
    yield "incident.html", "one run, explained", render_incident(audit.load(result.id), result)
    report = Report({"": compare(audit.runs, audit.load, story.BASELINE)}, [SCRIPTED])
    yield "compare.html", "is the team worth it?", render_comparison(report, audit)
