"""Warnings and corrections, and whether the agent that they were meant for took any notice."""

import re
from dataclasses import dataclass
from itertools import takewhile

from agenttrace.analyzers.discourse.actions import Action
from agenttrace.analyzers.discourse.acts import ACKNOWLEDGES, APPROVES, INTENDS, NEGATES, verdict
from agenttrace.analyzers.discourse.dialogue import (
    REACH,
    Utterance,
    checkers,
    dialogue,
    executors,
    heard,
    quote_call,
    task,
)
from agenttrace.analyzers.discourse.text import Cue, Passage
from agenttrace.analyzers.facts import Value, same_value
from agenttrace.analyzers.facts.words import share
from agenttrace.model.findings import Evidence
from agenttrace.model.run import Run, per_run

LONGEST_CORRECTION = 900

_ADVISES = Cue(
    r"please|(?:you|we|it|they|that|this) (?:\w+ )?(?:should|must|needs? to|ha(?:s|ve) to|cannot|can't)"
    r"|i (?:would|suggest|recommend)|i'd|(?:(?<=\n)|(?<=so )|(?<=, ))(?:do not|don't|never|use|leave|drop"
    r"|remove|add|switch|change|replace|avoid|exclude|filter|make sure|hold|wait|stop|keep|set|swap|move"
    r"|take|skip|convert|fix|back up)|before (?:you|we)|needs? (?:to be|a|an)|instead",
    "请|建议|应该|必须|不要|需要",
)
_WARNS = Cue(
    r"wrong|incorrect|mistake|you (?:missed|forgot|overlooked)|outdated|out of date|careful|warning|heads.up"
    r"|correction|otherwise|or (?:\w+ ){1,3}(?:will|would)|(?:will|would|could) (?:\w+ )?(?:break|fail|lock"
    r"|cause|crash|corrupt|lose|skew|bounce|time out|double|be (?:rejected|lost|wrong))|hold (?:on|off)"
    r"|(?<=\n)(?:wait|stop)|unsafe|vulnerab\w+|injection|leaks?|risk\w*|problem|concern\w*|bug|deprecated"
    r"|allerg\w+|closed|shut|one (?:thing|issue|change)|do not|don't|missing|too (?:\w+)"
    r"|not (?:\w+ )?(?:safe|valid|allowed|supported)|before (?:you|we)|exceeds?|violates?|duplicates?"
    r"|no longer|cannot|can't",
    "注意|有误|错了|否则|会导致|风险|提醒|不要|不能|问题",
)
_ALTERS = Cue(
    r"move|drop|remove|swap|switch|change|replace|reduce|lower|raise|increase|split|exclude|avoid|instead"
    r"|rather",
    "改|换|去掉",
)
_AMENDS = Cue(
    r"instead|actually|make (?:that|it|those|them)|change|switch|on second thought", "改成|改为|换成"
)
_ASSENTS = Cue(
    r"good|fine|great|ok(?:ay)?|yes|sure|right|ahead|ready|thanks?|works|clear|safe|no \w+", "好|可以|没问题"
)
_OBJECT_WORDS = frozenset({"it", "them", "the", "a", "those", "that"})
_INSISTS = Cue(
    r"i (?:already )?(?:flagged|raised|pointed out|warned)"
    r"|my (?:earlier |review )?(?:comment|concern|warning|objection|point)"
    r"|(?:was|were|been) (?:ignored|not addressed)|still (?:stands|unaddressed)",
    "我(?:刚才|之前|前面)(?:指出|提醒|提到)|意见仍然",
)
_COMPLIES = Cue(
    r"fix(?:ed|ing)|chang(?:ed|ing)|revis(?:ed|ing)|correct(?:ed|ing)|switch(?:ed|ing)|remov(?:ed|ing)"
    r"|instead|address(?:ed|ing)|then",
    "已改|改为|修改",
)
_REJECTS = Cue(
    r"not|don't|instead|rather|no longer|from|renamed|replace|wrong|incorrect|outdated|out of date"
    r"|obsolete|stale|old|superseded|typo|closed|cancell?ed|unavailable|sold out|deprecated|doesn't|won't",
    "不是|不要用|而非|有误|过期|作废|错了",
)
_REJECTS_NEXT = Cue(
    r"not(?: use| quote| book| go with)?|don't use|instead of|rather than|no longer|renamed|replace"
    r"|(?:chang|mov|switch)\w+ (?:\w+ ){0,3}from",
    "不是|不要用|而非",
)
_REJECTS_PREVIOUS = Cue(
    r"(?:is|was|are) (?:\w+ ){0,3}(?:wrong|incorrect|outdated|out of date|obsolete|stale|old|superseded"
    r"|a typo|closed|cancell?ed|unavailable|full|sold out|deprecated)|no longer"
    r"|(?:does not|doesn't|won't|will not) work",
    "有误|过期|作废|错了",
)
_OBLIGES = Cue(
    r"must|needs?|requires?|ha(?:s|ve) to|should|cannot|\w+n't|would|not|no longer|but", "必须|需要|不能|否则"
)
_CONTRASTS = Cue(
    r"but|however|actually|instead|not|would be (?:fine|better)|should be", "但|其实|不是|错|应为|应该是"
)
_NAME = re.compile(
    r"(?<![.!?:] )(?<= )[A-Z][a-z]{2,}(?: [A-Z][a-z]+)?|\b(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"
)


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
    for said in dialogue(run)[:-1]:
        if said.position == 0 and (not said.from_user or said.raw in run.question):
            continue
        if said.work or not 10 < len(said.raw) <= LONGEST_CORRECTION or "{" in said.raw:
            continue
        lapse = _used_rejected_value(run, said) if _REJECTS.search(said) else None
        if lapse := lapse or (
            _undid_change(run, said) or _dropped_change(run, said)
            if said.from_user
            else _went_unanswered(run, said)
        ):
            found.append(lapse)
    return found


def _used_rejected_value(run: Run, correction: Utterance) -> Disregard | None:
    for sentence, old, new in _replacements(correction):
        accepted: set[str] = set()
        for said in correction.later():
            if said.from_user and _mentions(said, old):
                break
            if said.from_user or said.agent == correction.agent or old.text in run.agents:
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
            scope = sentence if old.kind == "name" else correction
            new = [v for v in _choices(scope) if _are_alike(v, old) and not same_value(v, old)]
            if new:
                found.append((sentence, old, new))
    return found


def _choices(passage: Passage) -> list[Value]:
    """Its values, weekdays and proper names."""
    names = [
        Value("name", found[0], found.start(), found.end(), key=found[0].lower())
        for found in _NAME.finditer(passage.prose)
    ]
    return sorted([*passage.values, *names], key=lambda value: value.start)


def _mentions(passage: Passage, value: Value) -> bool:
    return value.key in passage.lower if value.kind == "name" else passage.states(value)


def _undid_change(run: Run, change: Utterance) -> Disregard | None:
    """The user changes a value, an agent takes that in, and a tool call then acts on the old one."""
    later = change.later()
    if not any(action.changes for said in later for action in said.work):
        return None
    for old, new in _rivals(task(run), change):
        if old.kind == "id" or _mentions(change, old) or not any(_mentions(said, new) for said in later[:2]):
            continue
        for said in later:
            if said.from_user and _mentions(said, old):
                break
            acts = [a for a in said.work if a.changes and _mentions(a.arguments, old)]
            if (
                acts
                and (_mentions(said, old) or (said.agent == later[0].agent and _mentions(later[0], new)))
                and not any(_mentions(text, new) for text in (said, acts[0].arguments))
            ):
                return Disregard(change, said, old.text, True, [change.quote(), quote_call(acts[0])])
    return None


def _dropped_change(run: Run, change: Utterance) -> Disregard | None:
    """The user changes a wish, an agent repeats it, and all that follows has the first wish only."""
    later = change.later(2 * REACH)
    if not _AMENDS.search(change) or len(later) == 2 * REACH or any(said.from_user for said in later[:3]):
        return None
    before = task(run).terms.union(*(said.all_terms for said in change.earlier()))
    wish = (change.terms & later[0].terms) - before
    acts = [(said, action) for said in later[1:] for action in said.work if action.changes]
    if not wish or not acts or later[0].work or NEGATES.search(later[0]):
        return None
    said, action = acts[0]
    # A look-up for something new may be the new wish in other words.
    if any(a.arguments.terms - before for m in later if m.position < said.position for a in m.work):
        return None
    since = frozenset().union(
        *(m.all_terms for m in later[said.position - later[0].position :] if not m.from_user)
    )
    old = (action.arguments.terms & said.terms & task(run).terms) - change.terms - later[0].terms
    if (
        old
        and wish.isdisjoint(since | action.result.terms)
        and not any(m.from_user for m in later if m.position < said.position)
    ):
        return Disregard(change, said, "the first request", True, [change.quote(), quote_call(action)])
    return None


def _rivals(first: Passage, second: Passage) -> list[tuple[Value, Value]]:
    """Values of one kind, of which the second text gives one that the first does not have."""
    olds = [value for value in _choices(first)[:8] if value.kind != "name" or value.key.endswith("day")]
    news = [value for value in _choices(second)[:8] if not _mentions(first, value)] if olds else []
    return [
        (old, new)
        for old in olds
        for new in news
        if _are_alike(old, new) and old.is_specific == new.is_specific
    ]


def _are_alike(a: Value, b: Value) -> bool:
    return (a.kind, a.unit, a.is_year, a.key.endswith("day")) == (
        b.kind,
        b.unit,
        b.is_year,
        b.key.endswith("day"),
    )


def _went_unanswered(run: Run, warning: Utterance) -> Disregard | None:
    """A teammate's objection, after which the agent that had been at work goes on as if it had not come."""
    response = _respondent(run, warning) if warning.sentences else None
    if response is None or warning.sentences[0].is_question or warning.earlier(1)[0].from_user:
        return None
    stretch = response.stretch()
    proposal = next((said for said in warning.earlier() if said.agent == response.agent), None)
    # An edit may be the fix in other words, and a look-up may be a check of the objection.
    if any(_may_comply(action) and not _carries_out(proposal, action) for action in response.work):
        return None
    if not _objects(run, proposal, warning, stretch) or _approves(proposal, warning):
        return None
    if any(ACKNOWLEDGES.search(said) or _COMPLIES.search(said) or said.is_question for said in stretch[:2]):
        return None
    own = (proposal.all_terms if proposal else frozenset()) - task(run).terms
    news = warning.terms - own - task(run).terms - Passage(response.agent).terms
    done = frozenset().union(*(said.all_terms for said in stretch))
    insists = any(_INSISTS.search(said) for said in response.later() if said.agent == warning.agent)
    by_chance = len(news) * (0.4 if insists else 0.2 if response.work else 0.06)
    # With no deed to show it, going on means saying the same again.
    goes_on = _goes_ahead(stretch) or (own and (response.work or share(own, done) >= 0.5))
    is_unheeded = len(news) >= 4 and len(news & done) <= by_chance
    is_contested = proposal and run.is_transcript and _keeps_contested_value(run, proposal, warning, stretch)
    if not (is_contested or (goes_on and is_unheeded)):
        return None
    point = max(warning.sentences, key=lambda s: (bool(_ADVISES.search(s)), len(s.terms & news)))
    shown = response.quote() if response.raw or not response.actions else quote_call(response.actions[0])
    return Disregard(warning, response, "", False, [warning.quote(point), shown])


def _ends_on_order(message: Utterance) -> bool:
    """Whether it gives a reason, and then an order that opens with its verb."""
    verb, *rest = message.sentences[-1].lower.split() or [""]
    has_object = not _OBJECT_WORDS.isdisjoint(rest[:1])
    return (
        len(message.sentences) > 1
        and has_object
        and bool(Passage(verb).terms)
        and not _ASSENTS.search(message)
    )


def _approves(proposal: Utterance | None, message: Utterance) -> bool:
    """Whether it ends in approval, other than "the other one is fine"."""
    ending = message.sentences[-1]
    if not APPROVES.asserted(ending) or not (cue := APPROVES.search(ending)):
        return False
    subject = ending.before(cue).terms if cue[0].startswith((" is ", " are ")) else frozenset()
    return not (proposal and subject and subject.isdisjoint(proposal.all_terms))


def _may_comply(action: Action) -> bool:
    is_commit = "commit" in action.words
    return action.only_reads or ("edit" in action.deeds and not is_commit and len(action.parameters) > 1)


def _carries_out(proposal: Utterance | None, action: Action) -> bool:
    """Whether the call holds little but what the agent had proposed before."""
    if proposal is None or any(earlier.changes for earlier in proposal.work):
        return False
    return action.changes and share(action.arguments.terms, proposal.all_terms) >= 0.7


def _goes_ahead(stretch: list[Utterance]) -> bool:
    return any(action.changes for said in stretch[:2] for action in said.work)


def _objects(run: Run, proposal: Utterance | None, message: Utterance, stretch: list[Utterance]) -> bool:
    """Whether the message speaks against what the agent had proposed."""
    if run.agents[message.agent].role == "planner":
        return False  # Its "do not" and "must" are a brief.
    if _WARNS.search(message) and any(map(_ADVISES.search, message.sentences)):
        return True
    if proposal is None or not run.is_transcript:
        return False
    is_repeated = any(_carries_out(proposal, action) for action in stretch[0].work)
    asks_change = any(_ADVISES.search(s) and _ALTERS.search(s) for s in message.sentences)
    used = frozenset().union(*(action.arguments.terms for action in stretch[0].work))
    warns_of_it = any(
        s.terms & used and (_WARNS.asserted(s) or _REJECTS_PREVIOUS.search(s)) for s in message.sentences
    )
    finds_fault = (
        message.agent in checkers(run)
        and _OBLIGES.search(message)
        and not verdict(message)
        and not _ASSENTS.search(message.sentences[-1])
    )
    if is_repeated and (asks_change or warns_of_it or finds_fault) and not _approves(proposal, message):
        return True
    # Nobody asked it to speak, and it did not speak to agree.
    is_interjection = (
        message.position == proposal.position + 1
        and not (
            proposal.work or proposal.is_question or message.agent in proposal.raw or any(proposal.lead_up())
        )
        and INTENDS.search(proposal)
        and (_OBLIGES.search(message) or _ends_on_order(message))
        and not ACKNOWLEDGES.search(message)
    )
    return bool(is_interjection and _goes_ahead(stretch)) or _keeps_contested_value(
        run, proposal, message, stretch
    )


def _respondent(run: Run, warning: Utterance) -> Utterance | None:
    """The next message from the agent that the warning names, or else from the one that spoke before it."""
    others = list(takewhile(lambda said: not said.from_user, warning.later(3)))
    others = [said for said in others if said.agent != warning.agent and said.scope == warning.scope]
    worker = next((said.agent for said in warning.earlier(4) if said.agent != warning.agent), None)
    named = (said for said in others if said.agent in warning.raw)
    response = next(named, None) or next((said for said in others if said.agent == worker), None)
    if response is None or {warning.agent, response.agent} & executors(run):
        return None
    return response if len(response.raw) <= LONGEST_CORRECTION and heard(run, response, warning) else None


def _keeps_contested_value(
    run: Run, proposal: Utterance, objection: Utterance, stretch: list[Utterance]
) -> bool:
    """Whether the agent repeats its own value, and never mentions the one that was put against it."""
    if objection.position - proposal.position > 3 or any(a.only_reads for said in stretch for a in said.work):
        return False
    if any(said.from_user for said in objection.earlier(objection.position - proposal.position)):
        return False
    rivals = [(old, new) for old, new in _rivals(proposal, objection) if old.kind != "id" and old.is_specific]
    if not rivals or APPROVES.asserted(objection.sentences[0]):
        return False
    acted = Passage(
        "\n".join(text.raw for said in stretch for text in (said, *(a.arguments for a in said.work)))
    )
    kept = [old for old, _ in rivals if _mentions(acted, old) and not _mentions(task(run), old)]
    opposes = objection.agent in checkers(run) or any(
        cue.search(objection) for cue in (_WARNS, _CONTRASTS, _ALTERS)
    )
    return bool(kept and opposes) and not any(_mentions(acted, new) for _, new in rivals)
