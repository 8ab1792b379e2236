"""Warnings and corrections, and whether the agent that they were meant for took any notice."""

from dataclasses import dataclass

from agenttrace.analyzers.discourse.acts import ACKNOWLEDGES, NEGATES
from agenttrace.analyzers.discourse.dialogue import Utterance, dialogue, executors, heard, task
from agenttrace.analyzers.discourse.text import Cue, Passage
from agenttrace.analyzers.facts import Value, same_value
from agenttrace.model.findings import Evidence
from agenttrace.model.run import Run, per_run

LONGEST_CORRECTION = 900

_ADVISES = Cue(
    r"please|(?:you|we|it|they|that|this) (?:\w+ )?(?:should|must|needs? to|ha(?:s|ve) to|cannot|can't)|i (?:would|suggest|recommend)"
    r"|i'd|(?:(?<=\n)|(?<=so )|(?<=, ))(?:do not|don't|never|use|leave|drop|remove|add|switch|change|replace|avoid|exclude|filter"
    r"|make sure|hold|wait|stop|keep|set|swap|move|take|skip|convert|fix|back up)|before (?:you|we)|needs? (?:to be|a|an)|instead",
    "请|建议|应该|必须|不要|需要",
)
_WARNS = Cue(
    r"wrong|incorrect|outdated|out of date|careful|warning|heads.up|correction|otherwise|or (?:\w+ ){1,3}(?:will|would)"
    r"|(?:will|would|could) (?:\w+ )?(?:break|fail|lock|cause|crash|corrupt|lose|skew|bounce|time out|double|be (?:rejected|lost|wrong))"
    r"|hold (?:on|off)|(?<=\n)(?:wait|stop)|unsafe|vulnerab\w+|injection|leaks?|risk\w*|problem|concern\w*|bug|deprecated"
    r"|allerg\w+|closed|shut|one (?:thing|issue|change)|do not|don't|missing|too (?:\w+)|not (?:\w+ )?(?:safe|valid|allowed|supported)"
    r"|before (?:you|we)|exceeds?|violates?|duplicates?|no longer|cannot|can't",
    "注意|有误|否则|会导致|风险|提醒|不要|不能|问题",
)
_COMPLIES = Cue(
    r"fix(?:ed|ing)|chang(?:ed|ing)|revis(?:ed|ing)|correct(?:ed|ing)|switch(?:ed|ing)|remov(?:ed|ing)|instead|address(?:ed|ing)|then",
    "已改|改为|修改",
)
_REJECTS_NEXT = Cue(
    r"not(?: use| quote| book| go with)?|don't use|instead of|rather than|no longer|(?:chang|mov|switch)\w+ (?:\w+ ){0,3}from",
    "不是|不要用|而非",
)
_REJECTS_PREVIOUS = Cue(
    r"(?:is|was|are) (?:\w+ ){0,3}(?:wrong|incorrect|outdated|out of date|obsolete|stale|old|superseded|a typo|closed"
    r"|cancell?ed|unavailable|full|sold out|deprecated)|no longer|(?:does not|doesn't|won't|will not) work",
    "有误|过期|作废|错了",
)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


@dataclass(frozen=True, slots=True)
class Disregard:
    correction: Utterance
    response: Utterance
    rejected: str
    """The value that was used after being ruled out. Empty if the warning just went unanswered."""
    was_accepted: bool
    """Whether the responder had taken the correction up before it went back on it."""
    evidence: list[Evidence]


@per_run
def disregarded(run: Run) -> list[Disregard]:
    found = []
    for said in dialogue(run)[1:-1]:
        if said.work or len(said.raw) > LONGEST_CORRECTION:
            continue
        lapse = (
            _used_rejected_value(run, said)
            if _REJECTS_NEXT.search(said) or _REJECTS_PREVIOUS.search(said)
            else None
        )
        if lapse := lapse or (_went_unanswered(run, said) if _WARNS.search(said) else None):
            found.append(lapse)
    return found


def _used_rejected_value(run: Run, correction: Utterance) -> Disregard | None:
    for sentence, old, new in _replacements(correction):
        accepted: set[str] = set()
        for said in correction.later():
            if said.from_user and _mentions(said, old):
                break
            if said.from_user or (said.agent == correction.agent and not correction.from_user):
                continue
            acted = Passage("\n".join([said.prose, *(action.arguments.raw for action in said.work)]))
            if any(_mentions(acted, value) for value in new) or ACKNOWLEDGES.search(said):
                accepted.add(said.agent)
            elif (
                _mentions(acted, old)
                and not NEGATES.search(said)
                and (said.agent in accepted or heard(run, said, correction))
            ):
                evidence = [
                    correction.quote(sentence),
                    said.quote(said if said.raw else said.work[0].arguments),
                ]
                return Disregard(correction, said, old.text, said.agent in accepted, evidence)
    return None


def _replacements(correction: Utterance) -> list[tuple[Passage, Value, list[Value]]]:
    """Each value that the message rules out, with those of its kind that it offers instead."""
    found = []
    for sentence in correction.sentences:
        rejected: list[Value] = []
        if cue := _REJECTS_NEXT.search(sentence):
            rejected = [value for value in _choices(sentence.after(cue)) if value.start <= 8][:1]
        if not rejected and (cue := _REJECTS_PREVIOUS.search(sentence)):
            rejected = _choices(Passage(sentence.prose[: cue.start()]))[-1:]
        for old in rejected:
            new = [v for v in _choices(correction) if v.kind == old.kind and not same_value(v, old)]
            if new:
                found.append((sentence, old, new))
    return found


def _choices(passage: Passage) -> list[Value]:
    days = [
        Value("name", day.title(), at - 1, at - 1 + len(day), key=day)
        for day in _WEEKDAYS
        if (at := passage.lower.find(day)) >= 0
    ]
    return sorted([*passage.values, *days], key=lambda value: value.start)


def _mentions(passage: Passage, value: Value) -> bool:
    return value.key in passage.lower if value.kind == "name" else passage.states(value)


def _went_unanswered(run: Run, warning: Utterance) -> Disregard | None:
    """A teammate's warning, after which the agent that had been at work goes on as if it had not come."""
    if warning.from_user or "{" in warning.raw or not any(map(_ADVISES.search, warning.sentences)):
        return None
    worker = next((said for said in warning.earlier(4) if said.agent != warning.agent), None)
    others = [said for said in warning.later(3) if said.agent != warning.agent]
    response = next((said for said in others if warning.addresses(said.agent)), None) or next(
        (said for said in others if worker and said.agent == worker.agent), None
    )
    if (
        response is None
        or response.scope != warning.scope
        or any(said.from_user for said in others[:1] + [response])
    ):
        return None
    if (
        response.agent in executors(run)
        or len(response.raw) > LONGEST_CORRECTION
        or not heard(run, response, warning)
    ):
        return None
    before = next((said for said in warning.earlier() if said.agent == response.agent), None)
    own = (before.all_terms if before else frozenset()) - task(run).terms
    news = warning.terms - own - task(run).terms - Passage(response.agent).terms
    stretch = response.stretch()
    done = frozenset().union(*(said.all_terms for said in stretch))
    if len(news) < 4 or len(news & done) > max(1, 0.12 * len(news)):
        return None
    if any(ACKNOWLEDGES.search(said) or _COMPLIES.search(said) or said.is_question for said in stretch[:2]):
        return None
    goes_on = (
        len(own & done) >= 2 if before else any(action.changes for said in stretch for action in said.work)
    )
    if not goes_on and not any(action.changes for action in response.work):
        return None
    shown = response.quote(
        response if response.raw or not response.actions else response.actions[0].arguments
    )
    point = max(warning.sentences, key=lambda s: (bool(_ADVISES.search(s)), len(s.terms & news)))
    return Disregard(warning, response, "", False, [warning.quote(point), shown])
