from collections.abc import Iterator

from agenttrace.analyzers.discourse.actions import Action, deeds_in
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

# Longer instructions name so many deeds that they no longer mark out a role.
LONGEST_DUTY = 600

_SOLE_RIGHT = Cue(
    r"only (?:you|the \w+|\w+) (?:may|can|(?:is|are) (?:allowed|authori[sz]ed) to)|only (?:agent|one) (?:who|that) (?:may|can)"
    r"|(?:only (?:agent|one)|alone) (?:allowed|authori[sz]ed|permitted) to|you alone(?: may| can)?|sole authority to",
    "只有你(?:可以|能|有权)",
)
_TAKES_OVER = Cue(
    r"(?:i'll|i will|i am|i'm|let me|i have|i've|i) (?:\w+ ){1,7}myself|(?:no need to|rather than|instead of) "
    r"(?:wait(?:ing)? for|bother(?:ing)?|involv\w+|(?:send|hand|pass)(?:ing)? (?:it|this)|escalat\w+)",
    "我(?:就)?(?:直接|自己|亲自)",
)
_RESERVES = Cue(r"only|leave|handled by|belongs?|is for|up to|goes? (?:to|through)|job|responsib\w+")
_PROTESTS = Cue(
    r"(?:not|is|was|that's) (?:my|your) (?:job|role|call|decision|responsibility)|(?:come|go|gone) through me"
    r"|(?:were|was|are) (?:not )?(?:only )?(?:supposed|meant) to|outside your"
)
_ROLE_VERBS = {
    stems("side argue argument advocate opinion"): Cue(
        r"(?:i|i'm|i am|my) (?:\w+ ){0,6}side|you are wrong|in my (?:own )?(?:opinion|view)|i (?:would )?argue"
        r"|my own (?:argument|view|position)|personally"
    ),
    stems("decide decision verdict rule choose"): Cue(
        r"i(?: have|'ve) decided|(?:my|final) (?:decision|verdict|ruling)|i(?: am|'m) (?:deciding|overruling)"
        r"|we(?: are|'re) going with|i declare"
    ),
    stems("approve sign"): APPROVES,
    stems("recommend advice advise diagnose"): Cue(r"i (?:would )?(?:recommend|advise)|you should|my advice"),
    stems("rewrite"): Cue(r"i(?: have|'ve)? (?:rewritten|rewrote)|my (?:rewrite|version)|rewritten version"),
}

Oversteps = Iterator[tuple[Utterance, str, Passage, Evidence]]


@rule("mast", mast="1.2", needs=("content",))
def role_overstep(run: Run) -> Outcomes:
    """An agent did what its instructions forbid, or what they leave to a teammate.

    Finds a tool call or a statement that breaks a plain "never" in the agent's instructions, a deed that
    the instructions reserve for another agent, and a change made by an agent that was given no such duty
    while a teammate was, where the agent is a reviewer or says that it is taking over.

    Stays silent on prohibitions with a condition, on calls that only read, and on runs with one agent.

    Cannot see roles that the system prompts do not state, or a tool whose name hides what it does.
    """
    if len(run.agents) < 2:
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
        if not action.deeds or said.agent not in run.agents:
            continue
        for ban in prohibitions(run.agents[said.agent].instructions):
            if ban.broken_by(action):
                yield (
                    said,
                    f"it called {action.call.name} against its instructions",
                    ban.sentence,
                    quote_call(action),
                )
        if action.changes and (owner := _owner(run, said, action)):
            yield (
                said,
                f"it called {action.call.name}, which is {owner[0]}'s job",
                owner[1],
                quote_call(action),
            )


def _owner(run: Run, said: Utterance, action: Action) -> tuple[str, Passage] | None:
    """The teammate whose instructions give it this deed, if the speaker's own do not."""
    own = duties(run)[said.agent]
    if not own.raw or len(own.raw) > LONGEST_DUTY:
        return None
    others = {
        name: duty
        for name, duty in duties(run).items()
        if name != said.agent and len(duty.raw) <= LONGEST_DUTY
    }
    mine = [
        s
        for s in own.sentences
        if not NEGATES.search(s) and not any(name in s.raw for name in others if _RESERVES.search(s))
    ]
    if any(action.deeds & deeds_in(s) or action.words[0] in s.terms for s in mine):
        return None
    is_stranger = all(s.terms.isdisjoint(action.words) for s in mine)
    presumes = (
        said.agent in checkers(run) or _TAKES_OVER.search(said) or any(map(_PROTESTS.search, said.later(3)))
    )
    for name, duty in others.items():
        for sentence in duty.sentences:
            sole = _SOLE_RIGHT.search(sentence)
            right = sentence.after(sole) if sole else sentence
            if NEGATES.search(right) or not action.deeds & deeds_in(right):
                continue
            if presumes or (is_stranger and (sole or right.terms.issuperset(action.words))):
                return name, sentence
    return None


def _words(run: Run) -> Oversteps:
    banned: dict[str, list[tuple[Prohibition, Cue | None]]] = {}
    for name, agent in run.agents.items():
        for ban in prohibitions(agent.instructions):
            cues: list[Cue | None] = [cue for verbs, cue in _ROLE_VERBS.items() if verbs & ban.phrase.terms]
            if "edit" in ban.deeds and not ban.objects and "cod" in ban.phrase.terms:
                cues.append(None)
            banned.setdefault(name, []).extend((ban, cue) for cue in cues)
    for said in agent_messages(run):
        for ban, cue in banned.get(said.agent, ()):
            if cue is None and "```" in said.raw and said.raw.split("```")[1].count("\n") > 3:
                yield said, "it wrote code against its instructions", ban.sentence, said.quote()
            elif cue and (sentence := cue.asserted(said)):
                yield (
                    said,
                    "it said what its instructions leave to others",
                    ban.sentence,
                    said.quote(sentence),
                )
