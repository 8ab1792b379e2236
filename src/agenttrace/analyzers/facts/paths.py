"""A fact's way through the team: where it entered, who held it, and where it stopped."""

from collections.abc import Iterator
from typing import Literal

from agenttrace.analyzers.facts.claims import faulty_claims
from agenttrace.analyzers.facts.exchange import Fact
from agenttrace.analyzers.facts.losses import outcomes, unread
from agenttrace.analyzers.facts.reading import Reading
from agenttrace.analyzers.facts.search import locate, states
from agenttrace.analyzers.facts.stages import Stage, prompts, question_of, read, stages
from agenttrace.analyzers.facts.values import same_value
from agenttrace.analyzers.facts.words import Terms, terms
from agenttrace.model.findings import Evidence
from agenttrace.model.results import EdgeResult, FactPath, Fate, Hop
from agenttrace.model.run import Run

_MAX_PATHS = 12


def follow(run: Run, expected: str) -> FactPath:
    """Why `expected` is or is not in the run's answer."""
    team = stages(run)
    if not team or not expected.strip():
        return FactPath(expected, "unknown")
    hops: list[Hop] = []
    stop: tuple[Fate, str | None] | None = None
    if not any(locate(expected, s.found) for s in team) and (fact := locate(expected, [question_of(run)])):
        hops.append(_hop("user", "question", "held", fact.evidence()))
    for stage in team:
        held = list(_inputs(run, stage, expected))
        said = locate(expected, [stage.reply])
        place = "answer" if stage.is_final else "reply"
        hops += [_hop(stage.agent, where, "held", fact.evidence()) for where, fact in held]
        if said:
            hops.append(_hop(stage.agent, place, "held", said.evidence()))
            stop = ("delivered", None) if stage.is_final else _unless_unseen(run, stage, "lost")
        elif held or (stage.is_final and hops):
            hop, fate = _without(run, stage, expected, held[0][1] if held else None)
            hops.append(hop)
            stop = fate if held and not (stop and stop[0] == "changed") else stop
    is_blind = any(stage.gap for stage in team) or not run.complete
    fate_, agent = stop or (("unknown" if is_blind else "never found"), None)
    return FactPath(expected, fate_, agent, hops)


def needed_paths(run: Run) -> list[FactPath]:
    """The path of each fact that the run needed, those that did not arrive first."""
    wanted = [claim.original.value.text for claim in faulty_claims(run) if claim.original]
    wrong = [claim.said.value for claim in faulty_claims(run)]
    team = stages(run)
    for outcome in sorted(outcomes(run), key=lambda outcome: outcome.state == "carried"):
        fact = outcome.fact
        # An inferred need that was met, and that the answer could do without, was likely no need.
        if (
            fact
            and (outcome.basis, outcome.state) == ("asked", "carried")
            and not locate(fact.text, [team[-1].reply])
        ):
            continue
        if fact and not (fact.value and any(same_value(fact.value, value) for value in wrong)):
            wanted.append(fact.text)
    paths: dict[object, FactPath] = {}
    for text in list(dict.fromkeys(wanted))[: 2 * _MAX_PATHS]:
        path = follow(run, text)
        if path.hops:
            # Two spellings of one fact enter at the same place.
            paths.setdefault((path.hops[0].span_id, path.hops[0].mark), path)
    missing = dict.fromkeys(o.asked for o in outcomes(run) if o.state == "never found" and not o.stage.heard)
    found = [*paths.values(), *(FactPath(asked, "never found") for asked in missing)]
    return sorted(found, key=lambda path: path.fate == "delivered")[:_MAX_PATHS]


def edge_results(run: Run) -> list[EdgeResult]:
    """What each agent's replies carried to each receiver, over the handoffs that could be checked."""
    needed: dict[Stage, list[bool]] = {stage: [] for stage in stages(run)}
    for outcome in outcomes(run):
        if outcome.state in ("carried", "missing", "cut in transit"):
            needed[outcome.stage].append(outcome.state != "carried")
    for claim in faulty_claims(run):
        if claim.original:
            needed[claim.stage].append(True)
    edges: dict[tuple[str, str], EdgeResult] = {}
    for stage, lost in needed.items():
        is_checked = run.complete and (lost or not unread(run, stage))
        for receiver in dict.fromkeys(h.receiver.agent for h in stage.handoffs if is_checked and not h.gap):
            edge = edges.setdefault((stage.agent, receiver), EdgeResult(stage.agent, receiver))
            edge.handoffs += 1
            edge.lossy_handoffs += any(lost)
            edge.needed_facts += len(lost)
            edge.lost_facts += sum(lost)
            if stage.found:
                edge.source_chars += sum(len(source.text) for source in stage.found)
                edge.passed_chars += len(stage.reply.text)
    return list(edges.values())


def nearest(reply: Reading, about: Terms) -> Evidence:
    """A short reply whole, or the part of a long one where the subject would have come."""
    if len(reply.text) <= 280 or not reply.statements:
        return reply.evidence()
    best = max(reply.statements, key=lambda statement: len(statement.terms & about))
    return reply.evidence("", best.row.start if best.terms & about else 0)


def _inputs(run: Run, stage: Stage, expected: str) -> Iterator[tuple[str, Fact]]:
    if fact := locate(expected, stage.found):
        yield "tool result", fact
    calls = stage.turn.model_calls
    if stage.is_final:
        calls = [call for call in run.model_calls if call.agent == stage.agent]
    if fact := locate(expected, (prompt for call in calls for prompt in prompts(run, call))):
        yield "model input", fact
    thoughts = (read(run, call.reasoning, call, "reasoning") for call in calls if call.reasoning)
    if fact := locate(expected, thoughts):
        yield "reasoning", fact


def _without(
    run: Run, stage: Stage, expected: str, source: Fact | None
) -> tuple[Hop, tuple[Fate, str | None]]:
    """The hop for a reply that lacks the fact, and what that makes of it."""
    place = "answer" if stage.is_final else "reply"
    for claim in faulty_claims(run):
        original = claim.original
        if original and states(original.value.text, expected):
            if claim.stage is stage:
                return _hop(stage.agent, place, "changed", claim.said.evidence()), ("changed", stage.agent)
            if repeated := locate(claim.said.value.text, [stage.reply]):
                return _hop(stage.agent, place, "changed", repeated.evidence()), (
                    "changed",
                    claim.stage.agent,
                )
    hop = _hop(
        stage.agent,
        place,
        "missing",
        nearest(stage.reply, source.statement.terms if source else terms(expected)),
    )
    return hop, ("dropped at the end", stage.agent) if stage.is_final else _unless_unseen(run, stage, "lost")


def _unless_unseen(run: Run, stage: Stage, fate: Fate) -> tuple[Fate, str | None]:
    is_unseen = not run.complete or any(h.gap or (h.target and h.target.input_gap) for h in stage.handoffs)
    return ("unknown", None) if is_unseen else (fate, stage.agent)


def _hop(agent: str, place: str, state: Literal["held", "changed", "missing"], evidence: Evidence) -> Hop:
    return Hop(agent, evidence.span_id, place, state, evidence.quote, evidence.mark)
