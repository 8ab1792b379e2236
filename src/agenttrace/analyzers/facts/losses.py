"""Which facts each stage needed to pass on, and which of them it did not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from agenttrace.analyzers.facts.candidates import with_kinds
from agenttrace.analyzers.facts.claims import faulty_claims
from agenttrace.analyzers.facts.conditions import needed_conditions, needed_statement
from agenttrace.analyzers.facts.exchange import Exchange, Fact, Need
from agenttrace.analyzers.facts.lists import needed_item
from agenttrace.analyzers.facts.need import needed_value
from agenttrace.analyzers.facts.phrases import CALCULATE, COMPARES
from agenttrace.analyzers.facts.reading import Mention, Reading
from agenttrace.analyzers.facts.search import locate, states
from agenttrace.analyzers.facts.stages import Stage, prompts, read, stages
from agenttrace.analyzers.facts.values import same_value
from agenttrace.analyzers.facts.words import Terms, share, size, terms
from agenttrace.model.run import Run, per_run
from agenttrace.patterns import Phrase

Basis = Literal["asked", "asked again", "declared", "gold"]
Needs = dict[Stage, list[tuple[Basis, Need]]]
State = Literal["carried", "missing", "cut in transit", "never found", "unknown"]

# Past these sizes, shared words say too little about what was needed.
_MAX_SOURCE_CHARS = 20_000
_MAX_REPLY_CHARS = 4_000
# Past these, only an ask for a kind of value is clear enough.
_LONG_BRIEF_CHARS = 700
_LONG_REPORT_CHARS = 1_200
_EACH = Phrase(r"\b(?:each|both|(?:our|the|all|my) (?:two|three|four|five))\b|各|分别")


@dataclass(frozen=True, slots=True)
class Outcome:
    stage: Stage
    basis: Basis
    asked: str
    fact: Fact | None
    state: State
    gap: str | None = None


@per_run
def outcomes(run: Run) -> list[Outcome]:
    """Each needed fact at each stage, in order."""
    team = stages(run)
    if len({stage.agent for stage in team}) < 2 and not run.gold and not run.handoffs:
        return []
    needs: Needs = {}
    for stage in team:
        needs[stage] = list(_needs(run, stage, needs))
    for stage, basis, need in (
        *_for_the_question(run, needs),
        *_asked_again(needs),
        *_left_out_of_a_set(run, needs),
    ):
        needs[stage].append((basis, need))
    changed = {(claim.stage, claim.original.value) for claim in faulty_claims(run) if claim.original}
    # An agent that answered with a wrong value did not leave the ask open. That is one fault, not two.
    mistaken = {claim.stage for claim in faulty_claims(run)}
    found: dict[tuple[Stage, str], Outcome] = {}
    for stage, own in needs.items():
        for basis, need in own:
            if basis == "asked" and stage in mistaken and not need.carried:
                continue
            if need.fact is None or not (
                (stage, need.fact.value) in changed or _stands_in(need, stage, needs)
            ):
                key = need.fact.text if need.fact else need.asked
                found.setdefault((stage, key), _outcome(run, stage, basis, need))
    return list(found.values())


def _stands_in(need: Need, stage: Stage, needs: Needs) -> bool:
    """Whether only its kind made a value look needed, where a worker had already lost one of that kind."""
    if need.carried or not (need.fact and need.fact.value) or need.is_worded:
        return False
    lost = (n.fact.value for other in stage.heard for _, n in needs[other] if n.fact and not n.carried)
    return any(value and value.kind == need.fact.value.kind for value in lost)


def _needs(run: Run, stage: Stage, earlier: Needs) -> Iterator[tuple[Basis, Need]]:
    for text in (text for handoff in stage.handoffs for text in handoff.keep):
        yield "declared", _named(text, [*stage.sources, stage.brief, stage.reply], stage)
    if run.gold and (need := _named(run.gold, stage.sources, stage)).fact:
        # A small number or a single word turns up in any text.
        value = need.fact.value
        if value.is_specific if value else size(terms(run.gold)) >= 2 or not run.gold.islower():
            yield "gold", need
    if not _has_needs(run, stage):
        return
    is_relay = stage.is_final or run.shape not in ("group chat", "debate", "review loop")
    heard = [other.reply for other in stage.heard if is_relay]
    if stage.is_final:
        heard += [read(run, c.reasoning, c, "reasoning") for c in stage.turn.model_calls[-1:] if c.reasoning]
    for sources, distilled in ((heard, True), (stage.found, False)):
        purposes = dict(_purposes(stage, earlier)) if distilled else {}
        for need in _inferred(Exchange(stage.brief, stage.asks, sources, stage.reply, distilled, purposes)):
            # With two kinds of source, an ask that one leaves open may be met by the other.
            is_clear = not (heard and stage.found) or (need.fact and distilled)
            if need.carried or (is_clear and (distilled or not _is_for_another(run, stage, need))):
                yield "asked", need


def _named(text: str, sources: list[Reading], stage: Stage) -> Need:
    fact = locate(text, sources)
    return Need(text, fact, carried=states(stage.reply.text, text))


def _purposes(stage: Stage, needs: Needs) -> Iterator[tuple[Mention, Terms]]:
    """What each value in the replies that it heard was given for."""
    for other in stage.heard:
        for _, need in needs.get(other, ()):
            ask = next((ask for ask in other.asks if ask.text == need.asked), None)
            if ask and need.carried and need.fact and (value := need.fact.value):
                said = other.reply.names if value.kind == "name" else other.reply.mentions
                yield from ((m, ask.key_terms) for m in said if same_value(m.value, value))


def unread(run: Run, stage: Stage) -> str | None:
    """The size limit, if one kept the stage's needs from being inferred."""
    if not _has_needs(run, stage) or len({other.agent for other in stages(run)}) < 2:
        return None
    kinds = ([other.reply for other in stage.heard], stage.found)
    limit = next((limit for sources in kinds if sources and (limit := _limit(sources, stage.reply))), None)
    return limit and f"{stage.agent} {limit}, too much to infer what was needed; declare facts with `keep`"


def _limit(sources: Sequence[Reading], reply: Reading) -> str | None:
    if len(reply.text) > _MAX_REPLY_CHARS:
        return f"wrote more than {_MAX_REPLY_CHARS:,} characters"
    is_long = sum(len(source.text) for source in sources) > _MAX_SOURCE_CHARS
    return f"read more than {_MAX_SOURCE_CHARS:,} characters" if is_long else None


def _has_needs(run: Run, stage: Stage) -> bool:
    # In a transcript everyone sees everything, and no message is the only carrier of a fact.
    return not run.is_transcript and (bool(stage.heard) or not stage.is_final) and bool(stage.asks)


def _inferred(exchange: Exchange) -> Iterator[Need]:
    brief, asks, sources, reply = exchange.brief, exchange.asks, exchange.sources, exchange.reply
    distilled = exchange.distilled
    if not asks or not sources or _limit(sources, reply):
        return
    is_long = len(brief.text) > _LONG_BRIEF_CHARS or (
        distilled and max(len(s.text) for s in sources) > _LONG_REPORT_CHARS
    )
    if (is_long or len(brief.text) > _LONG_BRIEF_CHARS / 2) and len(reply.terms) < 8:
        return  # A bare answer to an involved task was asked for in that form.
    if not (is_long or CALCULATE.search(brief.text)):
        asks = exchange.asks = [with_kinds(ask, sources) for ask in asks]
    for ask in (ask for ask in asks if ask.form == "value" or not is_long):
        need = None if ask.form in ("whether", "terms") else needed_value(ask, exchange)
        is_one_item = distilled and len(asks) > 1 and ask.form != "value" and size(ask.key_terms) <= 3
        if need is None and (ask.form == "whether" or ask.wants_reason or is_one_item):
            need = needed_statement(ask, exchange)
        if need and not _is_noise(need, exchange):
            yield need
        if ask.form != "whether" and (item := needed_item(ask, exchange)):
            yield item
    if not is_long:
        yield from needed_conditions(exchange)


def _is_noise(need: Need, exchange: Exchange) -> bool:
    """A long brief asks one thing in several ways, and its reply holds some value of any kind."""
    if len(exchange.brief.text) <= _LONG_BRIEF_CHARS / 2:
        return False
    return not need.is_worded if need.carried else need.fact is None and len(exchange.asks) > 1


def _for_the_question(run: Run, needs: Needs) -> Iterator[tuple[Stage, Basis, Need]]:
    """What the user asked for, no agent passed on, and a worker had, whatever its brief said."""
    final = next((stage for stage in needs if stage.is_final), None)
    if final is None:
        return
    open_asks = {need.asked for _, need in needs[final] if need.fact is None}
    if not open_asks or any(need.fact and not need.carried for own in needs.values() for _, need in own):
        return
    for stage in final.heard:
        for need in _inferred(Exchange(final.brief, final.asks, stage.found, stage.reply, False, {})):
            if (
                need.asked in open_asks
                and need.fact
                and need.fact.value
                and not need.carried
                and need.is_worded
            ):
                yield stage, "asked", need


def _asked_again(needs: Needs) -> Iterator[tuple[Stage, Basis, Need]]:
    """What a worker gave only when it was sent back for it, though it had read it the time before."""
    previous: dict[str, Stage] = {}
    for stage, own in needs.items():
        earlier = previous.get(stage.agent)
        previous[stage.agent] = stage
        if earlier is None or stage.is_final:
            continue
        for _, need in own:
            if need.carried and need.fact and not need.fact.written_in(earlier.reply):
                source = next((s for s in earlier.found if need.fact.statement.text in s.text), None)
                if source and (fact := locate(need.fact.text, [source])):
                    yield earlier, "asked again", Need(need.asked, fact)


def _outcome(run: Run, stage: Stage, basis: Basis, need: Need) -> Outcome:
    fact = need.fact
    if fact is None:
        return Outcome(stage, basis, need.asked, None, "unknown" if stage.gap else "never found", stage.gap)
    if stage.is_final:
        state: State = "carried" if need.carried else "missing" if _was_shown(run, stage, fact) else "unknown"
        return Outcome(stage, basis, need.asked, fact, state)
    said = need.carried and (fact.written_in(stage.reply) or "")
    if (need.carried and not said) or _arrived(run, stage, fact):
        return Outcome(stage, basis, need.asked, fact, "carried")
    gaps = [
        h.gap or (h.target.input_gap if h.target else "the receiver's prompt was not recorded")
        for h in stage.handoffs
    ]
    if gap := next(filter(None, gaps), None if run.complete else stage.gap):
        return Outcome(stage, basis, need.asked, fact, "carried" if said else "unknown", gap)
    return Outcome(stage, basis, need.asked, fact, "cut in transit" if said else "missing")


def _arrived(run: Run, stage: Stage, fact: Fact) -> bool:
    """Whether the next prompt holds the fact, in the reply or because the receiver sees the tool results."""
    if run.is_transcript:
        return fact.written_in(stage.reply) is not None
    for handoff in stage.handoffs:
        if handoff.target is None:
            continue
        if stage.reply.text in handoff.received and fact.written_in(stage.reply):
            return True
        seen = (call for call in handoff.receiver.model_calls if call.index <= handoff.target.index)
        if any(fact.written_in(prompt) for call in seen for prompt in prompts(run, call)):
            return True
    return False


def _is_for_another(run: Run, stage: Stage, need: Need) -> bool:
    """Where every worker gets the whole question, a part that another one speaks to is not this one's."""
    if stage.is_final or run.question.strip() not in stage.brief.text:
        return False
    asked = terms(need.asked)
    others = (other for other in stages(run)[:30] if other is not stage and other.found)
    return any(
        share(asked, other.reply.terms) > max(share(asked, stage.reply.terms), 0.49) for other in others
    )


def _was_shown(run: Run, stage: Stage, fact: Fact) -> bool:
    """Whether the fact is the agent's own, or stood in one of its prompts."""
    calls = (call for call in run.model_calls if call.agent == stage.agent)
    is_own = fact.statement.reading.step.agent == stage.agent
    return is_own or any(fact.written_in(prompt) for call in calls for prompt in prompts(run, call))


def _left_out_of_a_set(run: Run, needs: Needs) -> Iterator[tuple[Stage, Basis, Need]]:
    """Where the user asks about each of several things, a worker's result that the answer skips."""
    final = next((stage for stage in needs if stage.is_final), None)
    if (
        final is None
        or len(final.heard) < 2
        or not _EACH.search(run.question)
        or COMPARES.search(run.question)
    ):
        return
    if run.is_transcript or any(len(stage.reply.text) > _LONG_REPORT_CHARS for stage in final.heard):
        return
    results = {
        stage: values[0]
        for stage in final.heard
        if (values := [m for m in stage.reply.mentions if m.value.unit])
    }
    given = {m.value.kind for m in results.values() if final.reply.holds(m.value)}
    is_summed = any(v.unit and not any(s.reply.holds(v) for s in results) for v in final.reply.values[:20])
    for stage, mention in results.items():
        subject = terms(" ".join(name.value.text for name in stage.brief.names)) - final.brief.terms
        is_skipped = subject and not subject & final.reply.terms and not final.reply.holds(mention.value)
        if is_skipped and mention.value.kind in given and not is_summed and final.asks:
            yield final, "asked", Need(final.asks[0].text, Fact.of(mention))
