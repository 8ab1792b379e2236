"""The audit as JSON. Every field written here is a promise to the programs that read it."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import IO, Any

import msgspec

from agenttrace.analyzers.waste import total_waste
from agenttrace.model.findings import Finding
from agenttrace.model.results import RunResult, Totals
from agenttrace.model.spans import Skipped

SCHEMA = 1


def write_audit(runs: Sequence[RunResult], skipped: Sequence[Skipped], file: IO[str]) -> None:
    """One run at a time, since the whole document would take several times the memory of the results."""
    totals = Totals.of(run.totals for run in runs)
    document = {
        "schema": SCHEMA,
        "totals": {"runs": len(runs), **msgspec.to_builtins(totals)},
        "skipped": skipped,
        "runs": [],
    }
    head, _, tail = indented(document).rpartition("[]")
    file.write(f"{head}[")
    for place, run in enumerate(runs):
        file.write(("," if place else "") + f"\n{indented(_run(run))}".replace("\n", "\n    "))
    file.write(("\n  ]" if runs else "]") + f"{tail}\n")


def indented(document: object) -> str:
    return msgspec.json.format(msgspec.json.encode(document), indent=2).decode()


def _run(run: RunResult) -> dict[str, Any]:
    return {
        "id": run.id,
        "source": run.source,
        "trace_ids": run.trace_ids,
        "workflow": run.workflow,
        "start": None if run.start_ns is None else datetime.fromtimestamp(run.start_ns / 1e9, UTC),
        "seconds": run.seconds,
        "complete": run.complete,
        "sampled": run.sampled,
        "shape": run.shape,
        "task_id": run.task_id,
        "variant": run.variant,
        "score": run.score,
        "failed_by": run.failed_by,
        "totals": run.totals,
        "agents": run.agents,
        "handoffs": [{"from": h.sender, "to": h.receiver, "kind": h.kind} for h in run.handoffs],
        "calls": run.calls,
        "findings": [_finding(finding) for finding in run.findings],
        "waste": run.waste,
        "gold": run.gold_path,
        "suspects": run.suspects,
        "not_checked": [{"rule": item.rule, "reason": item.reason} for item in run.not_checked],
        "notes": run.notes,
    }


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "mast": finding.mast,
        "severity": finding.severity,
        "origin": finding.origin,
        "agent": finding.agent,
        "span_id": finding.span_id,
        "step": finding.step,
        "message": finding.message,
        "fix": finding.fix,
        "fact": finding.fact,
        "evidence": [{"span_id": e.span_id, "quote": e.quote, "label": e.label} for e in finding.evidence],
        "waste": total_waste([finding]),
    }
