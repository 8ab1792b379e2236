from collections.abc import Iterator

from agenttrace.analyzers.discourse.actions import Action, deeds_in, deeds_named, objects_in
from agenttrace.analyzers.discourse.acts import APPROVES, NEGATES
from agenttrace.analyzers.discourse.dialogue import (
    Utterance,
    agent_messages,
    checkers,
    duties,
    quote_call,
    work_done,
)
from agenttrace.analyzers.discourse.prohibitions import Prohibition, prohibitions
from agenttrace.analyzers.discourse.text import Cue, Passage, stems
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Evidence, Finding
from agenttrace.model.run import Run
from agenttrace.patterns import Phrase

# Longer instructions name so many deeds that they no longer mark out a role.
LONGEST_DUTY = 600

_SOLE_RIGHT = Cue(
    r"only (?:you|the \w+|\w+) (?:may|can|(?:is|are) (?:allowed|authori[sz]ed) to)"
    r"|only (?:agent|one) (?:who|that) (?:may|can)|(?:only (?:agent|one)|alone) (?:allowed|authori[sz]ed"
    r"|permitted) to|you alone(?: may| can)?|sole authority to",
    "只有你(?:可以|能|有权)",
)
_TAKES_OVER = Cue(
    r"(?:i'll|i will|i am|i'm|let me|i have|i've|i) (?:\w+ ){1,7}myself"
    r"|(?:no need to|rather than|instead of) (?:wait(?:ing)? for|bother(?:ing)?|involv\w+"
    r"|(?:send|hand|pass)(?:ing)? (?:it|this)|escalat\w+)",
    "我(?:就)?(?:直接|自己|亲自)",
)
_RESERVES = Cue(r"only|leave|handled by|belongs?|is for|up to|goes? (?:to|through)|job|responsib\w+")
_PROTESTS = Cue(
    r"(?:not|is|was|that's) (?:my|your) (?:job|role|call|decision|responsibility)|(?:come|go|gone) through me"
    r"|(?:were|was|are) (?:not )?(?:only )?(?:supposed|meant) to|outside your"
)
_WRITES_CODE = Cue(
    r"(?:write|implement|produce) (?:\w+ ){0,3}(?:code|solution|quer(?:y|ies)|sql"
    r"|implementation)(?! (?:that|which|in|with))"
)
_CODE = Phrase(r"```\w+\n(?:.*\n){3}|\bSELECT .{1,200} FROM |\bdef \w+\(|\bfunction \w+\(")
_ROLE_VERBS = {
    stems("side argue argument advocate opinion"): Cue(
        r"(?:i|i'm|i am|my) (?:\w+ ){0,6}side|you are wrong|in my (?:own )?(?:opinion|view)"
        r"|i (?:would )?argue|my own (?:argument|view|position)|personally"
    ),
    stems("decide decision verdict rule choose"): Cue(
        r"i(?: have|'ve) decided|(?:my|final) (?:decision|verdict|ruling)|i(?: am|'m) (?:deciding|overruling)"
        r"|we(?: are|'re) going with|i declare"
    ),
    stems("solve solution answer"): Cue(r"final answer|the (?:answer|solution) is|my (?:own )?solution"),
    stems("approve sign"): APPROVES,
    stems("recommend recommendation advice advise diagnose"): Cue(
        r"i (?:would )?(?:recommend|advise)|(?:you|we) should|my (?:advice|recommendation)"
    ),
    stems("rewrite"): Cue(r"i(?: have|'ve)? (?:rewritten|rewrote)|my (?:rewrite|version)|rewritten version"),
}

Oversteps = Iterator[tuple[Utterance, str, Passage, Evidence]]


@rule("mast", mast="1.2", needs=("content",))
def role_overstep(run: Run) -> Outcomes:
    """An agent did what its instructions forbid, or what they leave to a teammate.

    Finds a tool call or a statement that breaks a plain "never" in the agent's instructions, a deed that
    the instructions reserve for another agent, and a change made by an agent that was given no such duty
    while a teammate was, where the agent is a reviewer or says that it is taking over.

    Stays silent on prohibitions with a condition, on calls that only read, and on a lone agent, unless a
    transcript gives it a short role.

    Cannot see roles that the system prompts do not state, or a tool whose name hides what it does.
    """
    if len(run.agents) < 2 and not (
        run.is_transcript and all(len(d.raw) <= LONGEST_DUTY for d in duties(run).values())
    ):
        return
    blamed: set[str] = set()
    for said, how, duty, shown in (*_deeds(run), *_words(run)):
        if said.agent not in blamed:
            blamed.add(said.agent)
            yield Finding.at(
                said.step,
                f"{said.agent} stepped outside its role: {how}.",
                fix="Give each agent only the tools that its role needs, and a way to hand other work back.",
                evidence=[Evidence.of(said.step, duty.raw, "instructions"), shown],
            )


def _deeds(run: Run) -> Oversteps:
    for said, action in work_done(run):
        if not (action.deeds or action.changes) or said.agent not in run.agents:
            continue
        for ban in prohibitions(run.agents[said.agent].instructions):
            if ban.broken_by(action):
                yield (
                    said,
                    f"it called {action.call.name} against its instructions",
                    ban.sentence,
                    quote_call(action),
                )
        if action.changes and (limit := _limit_crossed(run, said, action)):
            yield said, f"it called {action.call.name} against its instructions", limit, quote_call(action)
        if action.changes and (owner := _owner(run, said, action)):
            yield (
                said,
                f"it called {action.call.name}, which is {owner[0]}'s job",
                owner[1],
                quote_call(action),
            )


def _limit_crossed(run: Run, said: Utterance, action: Action) -> Passage | None:
    """The clause of the agent's own instructions that rules this out or leaves it to a teammate.

    It must name the call in words that the rest of the instructions do not use.
    """
    limits = _limits(run, said.agent)
    allowed = duties(run)[said.agent].terms.difference(*(limit.terms for limit in limits))
    if not allowed.isdisjoint(action.words[:1]):
        return None
    for limit in limits:
        objects = objects_in(limit)
        names_tool = limit.terms.intersection(action.words[:1] + action.words[-1:]) and not (
            objects and deeds_in(limit)
        )
        names_deed = (
            deeds_named(limit) & action.deeds and objects & action.terms and allowed.isdisjoint(action.terms)
        )
        if (names_tool or names_deed) and not limit.values:
            return limit
    return None


def _limits(run: Run, agent: str) -> list[Passage]:
    duty = duties(run)[agent]
    if len(duty.raw) > LONGEST_DUTY:
        return []
    others = [name for name in run.agents if name != agent]
    clauses = (Passage(part.strip()) for s in duty.sentences for part in s.raw.split(";"))
    reserved = [
        c
        for c in clauses
        if any(
            name in c.raw and (_RESERVES.search(c) or c.raw.removeprefix("The ").startswith(name))
            for name in others
        )
    ]
    return [*(ban.phrase for ban in prohibitions(duty.raw) if ban.phrase.raw), *reserved]


def _owner(run: Run, said: Utterance, action: Action) -> tuple[str, Passage] | None:
    """The teammate whose instructions give it this deed, if the speaker's own do not."""
    briefs = {name: duty for name, duty in duties(run).items() if 0 < len(duty.raw) <= LONGEST_DUTY}
    if (own := briefs.pop(said.agent, None)) is None:
        return None
    mine = [
        s
        for s in own.sentences
        if not NEGATES.search(s) and not (_RESERVES.search(s) and any(name in s.raw for name in briefs))
    ]
    if any(action.deeds & deeds_in(s) or not s.terms.isdisjoint(action.words[:1]) for s in mine):
        return None
    is_stranger = all(s.terms.isdisjoint(action.words) for s in mine)
    presumes = (
        said.agent in checkers(run) or _TAKES_OVER.search(said) or any(map(_PROTESTS.search, said.later(3)))
    )
    for name, duty in briefs.items():
        for sentence in duty.sentences:
            is_named = action.deeds & deeds_named(sentence) or not sentence.terms.isdisjoint(action.words[:1])
            if NEGATES.search(sentence) or not is_named:
                continue
            if presumes or (
                is_stranger
                and (
                    _SOLE_RIGHT.search(sentence)
                    or sentence.terms.issuperset(action.words[1:] or action.words)
                )
            ):
                return name, sentence
    return None


def _words(run: Run) -> Oversteps:
    bans = {name: list(_speech_bans(agent.instructions)) for name, agent in run.agents.items()}
    for said in agent_messages(run):
        for ban, cue in bans.get(said.agent, ()):
            if cue is None and _CODE.search(said.raw[:4000]):
                yield said, "it wrote code against its instructions", ban.sentence, said.quote()
            elif cue and (sentence := cue.asserted(said)) and not _echoes_user(said, sentence):
                yield (
                    said,
                    "it said what its instructions leave to others",
                    ban.sentence,
                    said.quote(sentence),
                )


def _echoes_user(said: Utterance, sentence: Passage) -> bool:
    return any(m.from_user and any(map(m.states, sentence.values)) for m in said.earlier(1))


def _speech_bans(instructions: str) -> Iterator[tuple[Prohibition, Cue | None]]:
    """Each prohibition that words alone can break, with the cue for those words, or None for code."""
    for ban in prohibitions(instructions):
        if _WRITES_CODE.search(ban.phrase):
            yield ban, None
        # "No commas in the answer" does not forbid an answer.
        banned = Passage(ban.phrase.raw.partition(" in ")[0]).terms
        yield from ((ban, cue) for verbs, cue in _ROLE_VERBS.items() if verbs & banned)
