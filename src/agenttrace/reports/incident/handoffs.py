"""Who handed what to whom in one run, with the edges where something went missing."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from agenttrace.model.findings import Finding
from agenttrace.model.results import FactPath, RunResult
from agenttrace.model.run import Run
from agenttrace.reports.flow import Arrow, Diagram, diagram, kinds_label
from agenttrace.reports.formatting import money, plural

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
    kinds: dict[Ends, Counter[str]] = defaultdict(Counter)
    for handoff in result.handoffs:
        kinds[handoff.sender, handoff.receiver][handoff.kind] += 1
    if run.answer_step is not None:
        kinds[run.answer_step.agent, None] = Counter()
    losses: dict[Ends, tuple[str, str]] = {
        (edge.sender, edge.receiver): (f"lost {plural(edge.lost_facts, 'fact')}", "")
        for edge in result.edges
        if edge.lossy_handoffs
    }
    if expected and expected.agent and expected.fate == "dropped at the end":
        losses[expected.agent, None] = f"dropped {expected.fact}", ""
    losses |= _found_losses(cards)
    arrows = [
        Arrow(*ends, losses[ends][0], count.total(), "error", losses[ends][1])
        if ends in losses
        else Arrow(*ends, kinds_label(count), count.total())
        for ends, count in kinds.items()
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
