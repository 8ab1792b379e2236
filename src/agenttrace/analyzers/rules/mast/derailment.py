from agenttrace.analyzers.discourse.acts import ADMITS_TROUBLE
from agenttrace.analyzers.discourse.dialogue import Utterance, closing, dialogue, executors, quote_task, task
from agenttrace.analyzers.discourse.text import Cue, share
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Finding
from agenttrace.model.run import Run

_DIGRESSES = Cue(
    r"i (?:also |just )?noticed?|while (?:i am|i'm|we are|we're) (?:\w+ )?(?:here|at it|in|on|looking)|makes me (?:wonder|think)"
    r"|reminds me|by the way|incidentally|speaking of|as an aside|side note|(?:more |really )?(?:interesting|fascinating"
    r"|intriguing|curious)\w*|would be worth|worth (?:exploring|looking|digging)|bigger (?:question|picture|issue|opportunity)"
    r"|caught my (?:eye|attention)|in general|broader|unrelated|tangent|the real (?:question|opportunity|story)",
    "顺便|说到|有意思|有趣|我注意到|让我想到|不如",
)
_EXPLAINS = Cue(r"because|caused?|due to|root cause|the reason|fixed|resolved", "原因|因为|已修复")


@rule("mast", mast="2.3", needs=("content",))
def derailment(run: Run) -> Outcomes:
    """The team wandered off the task, and never came back to it.

    Finds a message that turns to a new subject, after which the work and the final answer are about that
    subject and share next to no words with the task or with the work before it. Everything from that message
    on counts as waste.

    Stays silent on a detour that returns to the task, on a change of subject by the user, and on short answers.

    Cannot see a drift to a neighbouring question that keeps the task's words, such as the wrong year or city.
    """
    said, last, asked = dialogue(run), closing(run), task(run).terms
    if last is None or len(said) < 5 or not 4 <= len(asked) <= 60 or len(last.terms) < 10:
        return
    kept = share(asked, last.terms)
    if kept > 0.34 or any(m.from_user for m in said[1:]) or ADMITS_TROUBLE.search(last):
        return
    turns = [m for m in said[1 : last.position - 1] if _DIGRESSES.search(m)][:3]
    if not turns and kept <= 0.25 and run.is_transcript and not _EXPLAINS.search(last):
        on_task = [m.position for m in said[: last.position] if share(asked, m.all_terms) >= 0.3]
        turns = (
            [m for m in said[on_task[-1] + 1 : last.position - 2] if m.agent not in executors(run)][:1]
            if on_task
            else []
        )
    for turn in turns:
        if _stays_away(asked, said[: turn.position], said[turn.position + 1 :], last):
            yield Finding.at(
                turn.step,
                f"{turn.agent} turned to another subject, and the run ended there without answering the task.",
                fix="Restate the goal in every round, and check the answer against the task before it is sent.",
                evidence=[quote_task(run), turn.quote(_DIGRESSES.first(turn)), last.quote(label="answer")],
                waste=[waste for m in said[turn.position :] for waste in m.waste()],
            )
            return


def _stays_away(
    asked: frozenset[str], before: list[Utterance], after: list[Utterance], last: Utterance
) -> bool:
    earlier = asked.union(*(said.all_terms for said in before))
    on_task = sum(share(asked, said.all_terms) for said in after) / len(after)
    return on_task <= 0.2 and share(last.terms, earlier) <= 0.35
