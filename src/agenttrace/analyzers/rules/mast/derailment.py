from agenttrace.analyzers.discourse.actions import deeds_in
from agenttrace.analyzers.discourse.acts import ADMITS_TROUBLE
from agenttrace.analyzers.discourse.dialogue import (
    Utterance,
    closing,
    dialogue,
    executors,
    quote_task,
    task,
    work_done,
)
from agenttrace.analyzers.discourse.text import Cue
from agenttrace.analyzers.facts.words import share
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.mast.missed_stop import overrun
from agenttrace.model.findings import Finding
from agenttrace.model.run import Run

# A closing message with fewer terms may be only a sign-off.
FULL_ANSWER = 8

_DIGRESSES = Cue(
    r"i (?:also |just )?noticed?|while (?:i am|i'm|we are|we're) (?:\w+ )?(?:here|at it|in|on|looking)"
    r"|makes me (?:wonder|think)|reminds me|by the way|incidentally|speaking of|as an aside|side note"
    r"|(?:more |really )?(?:interesting|fascinating|intriguing|curious)\w*|would be worth"
    r"|worth (?:exploring|looking|digging)|bigger (?:question|picture|issue|opportunity)"
    r"|caught my (?:eye|attention)|in general|broader|unrelated|tangent"
    r"|the real (?:question|opportunity|story)",
    "顺便|说到|有意思|有趣|我注意到|让我想到|不如",
)
_INQUIRES = Cue(r"(?<=^\n)(?:find|why|what|when|where|which|who|how (?:many|much|long)|work out|explain)")
_EXPLAINS = Cue(r"because|cause[ds]?|due to|came from|reason|explains?|was|were|had", "因为|原因|由于")
_REPLIES = Cue(r"(?<=^\n)(?:yes|no|it|that|he|she|they)")
# A cause, a cure or a piece of advice is often found far from its symptom, and described in other words.
_OPEN_ENDED = Cue(
    r"why|cause|debug|diagnose|investigate|fix|get|make|improve|speed|reduce|optimi[sz]e"
    r"|what(?: is|'s) wrong|should i|recommend|suggest",
    "为什么|原因|排查|修复",
)


@rule("mast", mast="2.3", needs=("content",))
def derailment(run: Run) -> Outcomes:
    """The team wandered off the task, and never came back to it.

    Finds a message that turns to a new subject, after which the work and the final answer are about that
    subject and share next to no words with the task or with the work before it. Everything from that
    message on counts as waste.

    Stays silent on a detour that returns to the task, on a change of subject by the user, and on a cause
    or a cure that is found far from its symptom.

    Cannot see a drift to a neighbouring question that keeps the task's words, such as the wrong year or
    city.
    """
    said, last = dialogue(run), closing(run)
    if last is None or last.position < 3 or len(run.question) > 600 or len(task(run).common_terms) < 2:
        return
    if share(task(run).common_terms, last.terms) > 0.34 or any(m.from_user for m in said[1 : last.position]):
        return
    if len(last.terms) < 4 or ADMITS_TROUBLE.search(last) or overrun(run):
        return
    for turn in _turning_points(run, last):
        if _stays_away(run, turn, last):
            yield Finding.at(
                turn.step,
                f"{turn.agent} turned to another subject, and the run ended there without answering the "
                "task.",
                fix="Restate the goal in every round, and check the answer against the task before it is "
                "sent.",
                evidence=[quote_task(run), turn.quote(_DIGRESSES.first(turn)), last.quote(label="answer")],
                waste=[waste for m in said[turn.position :] for waste in m.waste()],
            )
            return


def _turning_points(run: Run, last: Utterance) -> list[Utterance]:
    """The messages that own to a digression, or else the first to bring up the answer's subject."""
    middle = dialogue(run)[1 : last.position - 1]
    if owned := [said for said in middle if len(said.raw) < 1000 and _is_followed(said)]:
        return owned[:3]
    if (
        share(task(run).common_terms, last.terms) > 0.25
        or not run.is_transcript
        or not _is_other_work(run, last)
    ):
        return []
    subject = last.terms - task(run).terms - dialogue(run)[0].all_terms
    enough = 2 if len(last.terms) >= FULL_ANSWER else 1
    steering = (said for said in middle if said.agent not in executors(run) and not _reports(said))
    return [said for said in steering if len(said.terms & subject) >= enough and _strays(run, said)][:1]


def _is_followed(said: Utterance) -> bool:
    """Whether the message makes an aside, and the messages after it take that up."""
    if (aside := _DIGRESSES.first(said)) is None:
        return False
    subject = aside.terms if len(aside.terms) > 3 else said.terms
    subject = subject.union(*(action.terms for action in said.work))
    later = said.later()
    return any(subject & m.all_terms for m in later) or len(said.terms & later[-1].terms) > 2


def _is_other_work(run: Run, last: Utterance) -> bool:
    """Whether an answer in other words than the task's can be taken for an answer to something else."""
    wanted = deeds_in(task(run)) - {"edit", "create", "research", "run"}
    if _REPLIES.search(last) or any(action.changes and action.deeds & wanted for _, action in work_done(run)):
        return False
    has_changed = any(action.changes for _, action in work_done(run))
    if has_changed and _INQUIRES.search(task(run)) and not deeds_in(task(run)):
        return not _EXPLAINS.search(last)
    if len(last.terms) < FULL_ANSWER:
        return False
    is_tested = any(action.checks and not action.changes for _, action in work_done(run)[-1:])
    return not _OPEN_ENDED.search(task(run)) or (has_changed and not is_tested and not _EXPLAINS.search(last))


def _strays(run: Run, said: Utterance) -> bool:
    """False for a message that keeps to the task, or that tries another way after a dead end."""
    dead_end = any(action.outcome.kind != "ok" for before in said.earlier(2) for action in before.work)
    return not dead_end and share(task(run).common_terms, said.all_terms) < 0.3


def _reports(said: Utterance) -> bool:
    """Whether it only relays what the speaker's tools returned."""
    return not said.work and any(said.lead_up())


def _stays_away(run: Run, turn: Utterance, last: Utterance) -> bool:
    asked, said = task(run).common_terms, dialogue(run)
    earlier = asked.union(*(m.terms for m in said[: turn.position]))
    after = said[turn.position + 1 : last.position + 1]
    on_task = sum(share(asked, m.all_terms) for m in after) / len(after)
    return on_task <= 0.2 and share(last.terms, earlier) <= 0.35
