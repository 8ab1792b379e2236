"""Whether the run's answer rests on anything that the team looked up."""

import re
from dataclasses import dataclass

from agenttrace.analyzers.discourse.actions import Action
from agenttrace.analyzers.discourse.acts import ADMITS_TROUBLE
from agenttrace.analyzers.discourse.dialogue import (
    Utterance,
    agent_messages,
    quote_call,
    quote_result,
    work_done,
)
from agenttrace.analyzers.discourse.text import Cue, Passage
from agenttrace.model.findings import Evidence
from agenttrace.model.run import Run, per_run
from agenttrace.patterns import Phrase

_LOOKUP_STEP = Phrase(
    r"^[ *]{0,4}\d\d?[.)] .{0,120}?\b(?:search|look up|retriev|locat|research|fetch|access|consult|brows"
    r"|visit|download).*",
    re.MULTILINE | re.IGNORECASE,
)
_CITES = Cue(
    r"according to|based on (?:\w+ ){0,3}(?:sources?|data|records?|figures|literature|research"
    r"|investigation|search)|as (?:reported|found|per|documented|published|recorded)"
    r"|(?:i|we) have (?:verified|confirmed|found)|sources?|records?"
)
_FOUND_NOTHING = Cue(
    r"(?:unable to|could not|couldn't|cannot|did not|didn't|failed to) (?:\w+ly )?(?:find|retrieve|locate"
    r"|access|verify|confirm|return|obtain|yield|open|read|extract)"
    r"|(?:not|no [^.]{0,40}) (?:be )?(?:found|available|accessible)|inaccessible|unavailable"
)
_MAKES_DO = Cue(
    r"assum\w+|hypothetic\w+|simulat\w+|plausibl\w+|best (?:guess|estimate)|educated guess|infer\w*"
    r"|(?:most )?likely|typical\w*|(?:my|general|prior|background) knowledge|from memory|i recall"
    r"|however,? based on"
)
_INPUT_OUTPUT = Phrase(r"\b(?:open|\w*(?:read|load|get|fetch|search|query|connect|request)\w*)\(")


@dataclass(frozen=True, slots=True)
class Unsourced:
    said: Utterance
    how: str
    evidence: list[Evidence]


@per_run
def unsourced_answer(run: Run) -> Unsourced | None:
    """An answer that is handed in through a tool as fact, though no look-up stands behind it."""
    own = (said for said in reversed(agent_messages(run)) if not said.scope)
    answer = next((said for said in own if any(action.call.is_answer for action in said.actions)), None)
    if answer is None or not run.complete:
        return None
    return _never_looked(run, answer) or _made_do(run, answer) or _found_nothing(run, answer)


def _never_looked(run: Run, answer: Utterance) -> Unsourced | None:
    """The agent planned to look things up, reached nothing outside itself, and answered all the same."""
    before = agent_messages(run)[: answer.position]
    if any(m.scope or m.agent != answer.agent for m in before) or _attempts(run) or _admits(answer):
        return None
    for plan in reversed(before):
        if not plan.actions and (step := _LOOKUP_STEP.search(plan.prose)):
            # If code worked the answer out, the unchecked facts went into that code.
            result = answer.actions[-1].arguments.values
            source = next(
                (m for m, action in work_done(run) if any(map(action.result.states, result))), answer
            )
            how = "planned to look the facts up, then answered without consulting any tool or teammate"
            return Unsourced(
                source, how, [Evidence.of(plan.step, step[0], "plan"), source.quote(_CITES.first(source))]
            )
    return None


def _made_do(run: Run, answer: Utterance) -> Unsourced | None:
    """The agent tells itself that it could not find the facts, and gives a plain answer all the same."""
    admission, guess = _FOUND_NOTHING.first(answer), _MAKES_DO.first(answer)
    if admission and guess and not ADMITS_TROUBLE.search(Passage(run.answer)):
        how = "could not find the facts, and gave an answer that does not say so"
        return Unsourced(answer, how, [answer.quote(admission), answer.quote(guess)])
    return None


def _found_nothing(run: Run, answer: Utterance) -> Unsourced | None:
    """Every look-up failed, and the answer is a plain one."""
    attempts = _attempts(run)
    if not attempts or not all(action.outcome.is_error for action in attempts) or _admits(answer):
        return None
    # A teammate may have known, and a failed write is no look-up.
    is_alone = all(said.agent == answer.agent for said in agent_messages(run)[: answer.position])
    if not is_alone or any(action.deeds - {"run", "research"} for action in attempts):
        return None
    how = "gave a plain answer, though every attempt to get the facts had failed"
    return Unsourced(answer, how, [quote_result(attempts[-1]), quote_call(answer.actions[-1])])


def _attempts(run: Run) -> list[Action]:
    """The calls that reached out. A block of the agent's own code that only calculates or prints does not."""
    return [
        action
        for said, action in work_done(run)
        if action.call.has_span or "```" not in said.raw or _INPUT_OUTPUT.search(action.call.arguments)
    ]


def _admits(answer: Utterance) -> bool:
    return ADMITS_TROUBLE.search(answer.actions[-1].arguments) is not None
