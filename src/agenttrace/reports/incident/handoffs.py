"""Who handed what to whom in one run, with the edges where something went missing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from agenttrace.analyzers.wording import counted
from agenttrace.model.findings import Finding
from agenttrace.model.results import FactPath, RunResult
from agenttrace.model.run import Run
from agenttrace.reports.edges import edge_rows
from agenttrace.reports.flow import Arrow, Diagram, diagram
from agenttrace.reports.formatting import money

_VERBS = {
    "handoff-loss": "lost",
    "brief-loss": "lost",
    "handoff-distortion": "changed",
    "aggregator-drop": "dropped",
}
Ends = tuple[str, str | None]


def flow(
    run: Run, result: RunResult, expected: FactPath | None, cards: Sequence[tuple[Finding, str]]
) -> Diagram | None:
    """`cards` pairs each finding on the page with its id, so that a lossy arrow can link to it."""
    plain = [
        Arrow(edge.sender, edge.receiver, edge.kinds_label, edge.handoffs) for edge in edge_rows([result])
    ]
    if run.answer_step is not None:
        plain.append(Arrow(run.answer_step.agent, None, ""))
    losses: dict[Ends, tuple[str, str]] = {
        (edge.sender, edge.receiver): (f"lost {counted(edge.lost_facts, 'fact')}", "")
        for edge in result.edges
        if edge.lossy_handoffs
    }
    if expected and expected.agent and expected.fate == "dropped at the end":
        losses[expected.agent, None] = f"dropped {expected.fact}", ""
    losses |= _found_losses(cards)
    arrows = [
        replace(arrow, label=loss[0], href=loss[1], tone="error")
        if (loss := losses.get((arrow.sender, arrow.receiver)))
        else arrow
        for arrow in plain
    ]
    notes = {
        a.name: a.role if a.cost_usd is None else f"{a.role} · {money(a.cost_usd)}" for a in result.agents
    }
    return diagram(notes, arrows, {f.agent: f.severity for f in reversed(result.alarms) if f.agent})


def _found_losses(cards: Sequence[tuple[Finding, str]]) -> dict[Ends, tuple[str, str]]:
    """The label and link of each edge that an alarm blames."""
    blamed: dict[Ends, list[tuple[Finding, str]]] = defaultdict(list)
    for finding, card in cards:
        if finding.is_alarm and finding.agent and finding.rule in _VERBS:
            blamed[finding.agent, finding.receiver].append((finding, card))
    losses = {}
    for ends, ((first, card), *others) in blamed.items():
        more = f" +{len(others)}" if others else ""
        losses[ends] = f"{_VERBS[first.rule]} {first.fact or 'a fact'}{more}", f"#{card}"
    return losses
