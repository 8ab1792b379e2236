"""Who handed what to whom in one run, with the edges where something went missing."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from agenttrace.model.findings import Finding
from agenttrace.model.results import FactPath, RunResult
from agenttrace.model.run import Run
from agenttrace.reports.flow import Arrow, Diagram, diagram, kinds_label
from agenttrace.reports.formatting import money, plural


def flow(
    run: Run, result: RunResult, paths: Sequence[FactPath], cards: Sequence[tuple[Finding, str]]
) -> Diagram | None:
    """`cards` pairs each finding on the page with its id, so that a lossy arrow can link to it."""
    kinds: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for handoff in result.handoffs:
        kinds[handoff.sender, handoff.receiver][handoff.kind] += 1
    links = {(f.agent, f.receiver): f"#{card}" for f, card in reversed(cards) if f.is_alarm and f.fact}
    losses = _losses(result, paths)
    arrows = [
        Arrow(*ends, losses[ends], count.total(), "error", links.get(ends, ""))
        if ends in losses
        else Arrow(*ends, kinds_label(count), count.total())
        for ends, count in kinds.items()
    ]
    if run.answer_step is not None:
        last = run.answer_step.agent
        dropped = [path.fact for path in paths if path.fate == "dropped at the end"]
        marks = (1, "error", links.get((last, None), "")) if dropped else (1, "", "")
        arrows.append(Arrow(last, None, _verb("dropped", dropped) if dropped else "", *marks))
    notes = {
        a.name: a.role if a.cost_usd is None else f"{a.role} · {money(a.cost_usd)}" for a in result.agents
    }
    return diagram(notes, arrows, {f.agent: f.severity for f in reversed(result.alarms) if f.agent})


def _losses(result: RunResult, paths: Sequence[FactPath]) -> Mapping[tuple[str, str], str]:
    changed = {path.agent for path in paths if path.fate == "changed"}
    losses = {}
    for edge in result.edges:
        if edge.lossy_handoffs:
            ends = edge.sender, edge.receiver
            facts = [f.fact for f in result.findings if f.fact and (f.agent, f.receiver) == ends]
            verb = "changed" if edge.sender in changed else "lost"
            losses[ends] = _verb(verb, facts) if facts else f"{verb} {plural(edge.lost_facts, 'fact')}"
    return losses


def _verb(verb: str, facts: Sequence[str]) -> str:
    return f"{verb} {facts[0] if len(set(facts)) == 1 else plural(len(set(facts)), 'fact')}"
