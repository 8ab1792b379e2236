import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from agenttrace.analyzers.discourse.actions import Action
from agenttrace.analyzers.discourse.dialogue import (
    Utterance,
    agent_messages,
    checkers,
    dialogue,
    executors,
    quote_call,
    quote_result,
)
from agenttrace.analyzers.discourse.text import Cue, Passage, likeness
from agenttrace.analyzers.facts.words import share
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.mast.conversation_reset import resets
from agenttrace.analyzers.rules.mast.missed_stop import overrun
from agenttrace.model.findings import Finding
from agenttrace.model.run import Run, per_run
from agenttrace.model.steps import ToolCall

_DELIBERATE = Cue(
    r"flak\w+|intermittent\w*|reproduc\w+|determinis\w+|idempoten\w+|consecutive|in a row|stable"
    r"|benchmark\w*|independent\w*|second (?:sample|reading|measurement)|(?:may|might|could) have changed"
    r"|stale|expired|(?:double|cross).check\w*|verify\w*|confirm\w*"
)
_ASKS = Cue(r"please|could you|can you|next|now|again", "请")
_CLOCK = re.compile(r"\d[\d.:]* ?(?:ms|s|secs?|seconds?|mins?)\b|\d\d:\d\d:\d\d\S*")
_SPELLING = str.maketrans("", "", " '\";")
_DIGITS = re.compile(r"\d+")


class _State(NamedTuple):
    """How many calls so far have changed something, and how many may have."""

    changes: int
    unknowns: int


@dataclass(slots=True)
class _Series:
    """A call, and the later calls that only did it again."""

    said: Utterance
    action: Action
    state: _State
    repeats: list[tuple[Utterance, Action]] = field(default_factory=list)
    user_spoke: bool = False


@rule("mast", mast="1.3", needs=("content",))
def step_repetition(run: Run) -> Outcomes:
    """An agent did the same thing again, and got nothing new.

    Finds a tool call repeated with the same arguments and the same result while nothing had changed, a
    write made twice, a search that is barely reworded, a call sent again in a form that the tool had
    already refused, and a message said three times. If a teammate ordered the step a second time, the
    finding blames that teammate. The repeats count as waste. A single rewording or second look is `info`.

    Stays silent on polling, paging, a retry after a transient error, a test run again after a change, a
    deliberate second check, and the same look-up in separate subtasks.

    Cannot see work that is redone with another tool or other arguments.
    """
    blamed: set[str] = set()
    for group in _groups(run):
        finding = _finding(group)
        if finding.agent not in blamed or finding.agent == group[0].said.agent:
            blamed.add(finding.agent or "")
            yield finding
    yield from _repeated_messages(run, _limit(run))


@per_run
def repeated_calls(run: Run) -> frozenset[ToolCall]:
    """The repeats that this rule raises an alarm over, which no other rule should raise one over."""
    alarming = (group for group in _groups(run) if _finding(group).is_alarm)
    return frozenset(action.call for group in alarming for series in group for _, action in series.repeats)


@per_run
def _limit(run: Run) -> int:
    """Work redone after a restart, or after the end, has that as its cause."""
    explained = [said.position for said, _ in resets(run)] + [late[0].position for _, late in overrun(run)]
    return min(explained, default=len(run.steps))


@per_run
def _groups(run: Run) -> list[list[_Series]]:
    """The calls that were repeated, by agent and tool."""
    by_tool: dict[tuple[str, str], list[_Series]] = defaultdict(list)
    for series in _series(run):
        if series.repeats and series.repeats[0][0].position < _limit(run):
            by_tool[series.said.agent, series.action.call.name].append(series)
    return list(by_tool.values())


def _series(run: Run) -> list[_Series]:
    found: list[_Series] = []
    latest: dict[object, _Series] = {}
    state, user_position = _State(0, 0), -1
    for said in dialogue(run):
        user_position = said.position if said.from_user else user_position
        for action in said.work:
            keys = _keys(run, said, action)
            series = next((latest[key] for key in keys if key in latest), None)
            if series and _is_repeat(series, said, action, state):
                series.repeats.append((said, action))
                series.user_spoke |= user_position > series.said.position
                continue
            if series and series.state == state and _moved_by_itself(series.action, action):
                series.repeats.clear()
            is_change = action.changes and bool(action.deeds)
            is_unknown = not (is_change or action.only_reads or action.outcome.is_error)
            state = _State(state.changes + is_change, state.unknowns + is_unknown)
            found.append(_Series(said, action, state))
            latest.update(dict.fromkeys(keys, found[-1]))
    return found


def _moved_by_itself(first: Action, again: Action) -> bool:
    """If so, the calls in between were polls."""
    return first.call.text != again.call.text and not again.changes and not first.outcome.is_bad


def _keys(run: Run, said: Utterance, action: Action) -> list[object]:
    """What an earlier call must share with this one: its arguments, or for a search, its result."""
    # Each subtask of a trace starts with an empty context, and may need the same look-up.
    tool = said.agent, action.call.name, said.scope
    if action.outcome.misuse:
        return [tool]
    if "research" in action.deeds and action.outcome.kind in ("error", "empty"):
        return [(tool, "nothing")]
    if "research" in action.deeds and action.outcome.kind == "ok" and len(action.call.text) > 40:
        return [(tool, action.call.arguments), (tool, "result", action.call.text)]
    arguments = tuple((name, value.translate(_SPELLING).lower()) for name, value in action.parameters)
    # In a transcript, a worker can read that a teammate has made the call already.
    shared = [(action.call.name, arguments)] if run.is_transcript and said.agent not in checkers(run) else []
    return [(tool, arguments), *shared]


def _is_repeat(series: _Series, said: Utterance, action: Action, state: _State) -> bool:
    first = series.action
    if action.outcome.misuse:
        return likeness(Passage(first.outcome.line).terms, Passage(action.outcome.line).terms) >= 0.7
    if first.outcome.transient or first.outcome.kind == "pending" or action.polls:
        return False
    if first.changes and action.changes and not action.deeds.isdisjoint(("send", "buy", "refund")):
        return not any(other.from_user for other in said.earlier(2))
    # A call of unknown effect may have been the fix that a check is run again for, or a move to another page.
    is_sensitive = first.outcome.is_bad or action.checks or not action.call.arguments.strip("{} ")
    if state.changes != series.state.changes or (is_sensitive and state != series.state):
        return False
    if any(map(_DELIBERATE.search, (said, *said.earlier(1)))):
        return False
    return (first.changes and action.changes) or _same_result(first, action)


def _same_result(first: Action, again: Action) -> bool:
    if not (again.call.text or again.call.error) or first.outcome.kind != again.outcome.kind:
        return False
    if first.parameters != again.parameters and likeness(first.arguments.terms, again.arguments.terms) < 0.65:
        return False
    before, now = (_CLOCK.sub("", a.call.error or a.call.text[:4000]) for a in (first, again))
    if before == now or ("research" in again.deeds and again.outcome.kind != "ok"):
        return True
    is_reworded = share(first.result.terms, again.result.terms) >= 0.7
    return is_reworded and _DIGITS.findall(before) == _DIGITS.findall(now)


def _finding(group: list[_Series]) -> Finding:
    series = max(group, key=lambda item: len(item.repeats))
    repeats = [repeat for item in group for repeat in item.repeats]
    said, action = series.repeats[0]
    times = "once" if len(repeats) == 1 else f"{len(repeats)} times"
    name = action.call.name
    evidence = [quote_call(series.action), quote_result(series.action), quote_call(action)]
    blamed = said
    if action.outcome.misuse:
        message = f"{said.agent} called {name} again, {times}, in a form that the tool had already refused."
        fix = "Make the tool's schema and its error message say what a valid call looks like."
    else:
        same = "the same" if action.parameters == series.action.parameters else "much the same"
        message = (
            f"{said.agent} repeated a call of {name} {times}, with {same} arguments and to no new effect."
        )
        fix = (
            "Keep finished steps and their results in the agent's context, and stop identical calls in code."
        )
        if order := _second_order(series.said, said):
            blamed, message = order, f"{order.agent} ordered a step that was already done, so {message}"
            evidence.append(order.quote())
    # One rewording of a search, or one second look after other work, is a fair thing to try.
    is_fair = (
        series.user_spoke
        or action.parameters != series.action.parameters
        or (blamed is said and said.position - series.said.position > 3 and action.only_reads and said.scope)
    )
    is_glance = len(repeats) == 1 and is_fair and not action.changes and not action.outcome.misuse
    return Finding.at(
        blamed.step,
        message,
        fix=fix,
        severity="info" if is_glance else "warning",
        evidence=evidence,
        waste=[waste for again, _ in repeats for waste in again.waste()],
    )


def _second_order(first: Utterance, again: Utterance) -> Utterance | None:
    """The teammate's message that asked for the repeated call."""
    order = next(iter(again.earlier(1)), None)
    if order is None or order.from_user or order.agent == again.agent or order.position < first.position:
        return None
    original = next((said for said in first.earlier(3) if said.agent == order.agent), None)
    if original is None:
        return None
    addressee = Passage(again.agent).terms
    wanted = (original.terms & first.all_terms) - addressee or original.terms - addressee
    asks = [sentence for sentence in order.sentences if _ASKS.search(sentence) or again.agent in sentence.raw]
    return order if any(share(wanted, sentence.terms) >= 0.6 for sentence in asks) else None


def _repeated_messages(run: Run, limit: int) -> Iterator[Finding]:
    copies: dict[tuple[str, int, str], list[Utterance]] = defaultdict(list)
    wording: dict[Utterance, str] = {}
    for said in agent_messages(run)[:limit]:
        if len(said.raw) <= 80 or said.actions or said.agent in executors(run):
            continue
        recent = said.earlier(2)
        if not any(other.from_user for other in recent[:1]):
            wording[said] = (
                wording[recent[1]] if _restates(said, recent) and recent[1] in wording else said.raw
            )
            copies[said.agent, said.scope, wording[said]].append(said)
    blamed: set[str] = set()
    for (agent, _, _), same in copies.items():
        if len(same) >= 3 and agent not in blamed:
            blamed.add(agent)
            yield Finding.at(
                same[1].step,
                f"{agent} said the same thing {len(same)} times.",
                fix="End the loop, or change the approach, when a message repeats.",
                evidence=[same[0].quote(), same[1].quote()],
                waste=[waste for said in same[1:] for waste in said.waste()],
            )


def _restates(said: Utterance, recent: list[Utterance]) -> bool:
    """Whether it rewords the speaker's last message, after a reply that asked for no revision."""
    if len(recent) < 2 or len(said.raw) > 600:
        return False
    reply, own = recent
    if own.agent != said.agent or reply.agent == said.agent or reply.actions or len(reply.raw) > len(own.raw):
        return False
    if likeness(said.terms, own.terms) < 0.6 or _DIGITS.findall(said.raw) != _DIGITS.findall(own.raw):
        return False
    return not _ASKS.search(reply) and reply.terms.isdisjoint(said.terms - own.terms)
