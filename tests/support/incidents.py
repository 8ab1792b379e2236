"""Runs and audits for tests of reports."""

from dataclasses import replace

from agenttrace.analyzers.analysis import Analyzer
from agenttrace.model.findings import Evidence, Finding
from agenttrace.pipeline.result import Audit
from agenttrace.settings import Settings

from support.traces import Trace

QUESTION = "What time does the last ferry to Inis Mor leave on Saturday?"
TIMETABLE = "Tickets cost 30 euros. The last ferry to Inis Mor on Saturday leaves at 17:30. Bikes go free."
VAGUE = "Ferries to Inis Mor run all day on Saturday, and tickets cost 30 euros."


def ferry(reply=VAGUE, answer=None, *, result=TIMETABLE, scout="scout", workflow="ferries", **options):
    """A lead asks a scout, which reads 17:30 and by default does not pass it on."""
    trace = Trace(workflow, **{"gold": "17:30"} | options)
    with trace.agent("lead", QUESTION) as lead:
        with lead.delegate(scout, f"Look up the timetable. {QUESTION}") as worker:
            worker.tool("timetable", {"day": "Saturday"}, result, budget=4000, reasoning_tokens=10)
            worker.say(reply, budget=4000, reasoning_tokens=2990, output_tokens=3100)
        lead.say(answer or reply)
    return trace


def healthy_ferry(**options):
    return ferry("The last ferry to Inis Mor on Saturday leaves at 17:30.", **options)


def analysed(trace):
    run = trace.run()
    return run, Analyzer(Settings()).analyze(run)


def with_findings(result, *findings):
    return replace(result, findings=list(findings), failed_by="alarm")


def finding_at(step, quote, **fields):
    """A finding that quotes the step, as a user's own rule might make."""
    evidence = [Evidence(step.span_id, quote, "its words")]
    return replace(Finding.at(step, "Something is wrong.", evidence=evidence), **{"rule": "own"} | fields)


def audit_of(*traces, skipped=()):
    pairs = [analysed(trace) for trace in traces]
    return Audit(
        [result for _, result in pairs], list(skipped), {run.id: run for run, _ in pairs}.__getitem__
    )


def repeated(audit, count):
    """`count` runs that are copies of the audit's, with ids of their own, and cheap to make."""
    originals = {f"{number:012x}": audit.runs[number % len(audit.runs)] for number in range(count)}
    runs = [replace(result, id=run_id) for run_id, result in originals.items()]
    return Audit(runs, [], lambda run_id: audit.load(originals[run_id].id))
