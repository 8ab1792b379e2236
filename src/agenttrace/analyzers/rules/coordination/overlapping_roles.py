from collections.abc import Hashable, Iterator

from agenttrace.analyzers.discourse.text import likeness
from agenttrace.analyzers.facts.stages import read
from agenttrace.analyzers.facts.words import terms
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.coordination._work import (
    REDUNDANT_SHAPES,
    asked_of,
    briefs,
    own_part,
    saw,
    subtasks,
    work_calls,
)
from agenttrace.analyzers.wording import listed
from agenttrace.model.findings import Evidence, Finding, Waste
from agenttrace.model.run import Run, Turn

MIN_LIKENESS = 0.6


@rule("coordination", needs=("content",))
def overlapping_roles(run: Run) -> Outcomes:
    """Two workers were given the same job.

    Their briefs are alike, and they came back with the same values. Or their briefs are the same, and their
    own instructions and tools do not set them apart. The second worker's turn counts as waste. It is `info`,
    since a second opinion may be wanted.

    Stays silent on one template filled in for different subjects, on specialists who get the same question,
    on a worker that builds on the other's reply, on an ensemble or debate, and on a reviewer that redoes the
    work to check it.

    Cannot see an overlap between briefs that share few words. `duplicate-work` may catch its effects.
    """
    if run.shape in REDUNDANT_SHAPES:
        return
    turns = [turn for turn in subtasks(run) if turn in briefs(run) and briefs(run)[turn].text]
    if len({turn.agent for turn in turns}) < 2:
        return
    seen: dict[Hashable, Turn] = {}
    repeats: dict[Turn, Turn] = {}
    for turn in turns:
        for key in _signatures(run, turn):
            first = seen.setdefault(key, turn)
            if first.agent != turn.agent and _same_job(run, first, turn, by_result=key[0] == "found"):
                repeats.setdefault(turn, first)
    if repeats:
        second, first = next(iter(repeats.items()))
        brief = briefs(run)[second]
        yield Finding.at(
            brief.source or second.steps[0],
            f"{brief.sender.agent} gave {first.agent} and {second.agent} the same job"
            + (
                f", and {listed(t.agent for t in repeats)} each repeated another's."
                if len(repeats) > 1
                else "."
            ),
            fix="Give each worker a part of its own, and say in its brief what the others cover.",
            severity="info",
            evidence=[
                Evidence.of(briefs(run)[t].source or t.steps[0], asked_of(run, t), f"brief to {t.agent}")
                for t in (first, second)
            ],
            waste=[Waste.of(step) for turn in repeats for step in turn.steps],
        )


def _signatures(run: Run, turn: Turn) -> Iterator[tuple[str, Hashable]]:
    """Keys that overlapping turns share, so that turns need not be compared in pairs."""
    asked = asked_of(run, turn)
    if wording := " ".join(asked.casefold().split()):
        yield "asked", wording
    if turn.reply_step:
        values = read(run, turn.reply, turn.reply_step, "reply").values
        found = {
            v.amount or v.key or v.days or v.minutes for v in values if v.is_specific and v.text not in asked
        }
        if found:
            yield "found", frozenset(found)


def _same_job(run: Run, first: Turn, second: Turn, *, by_result: bool) -> bool:
    if saw(second, first):
        return False
    if by_result:
        ours, theirs = (terms(own_part(run, turn)) for turn in (first, second))
        # Two subjects can have the same figure. One word swapped for another is a template, not an overlap.
        swapped = len(ours - theirs) == len(theirs - ours) == 1
        return likeness(ours, theirs) >= MIN_LIKENESS and not swapped
    ours, theirs = (
        terms(run.agents[turn.agent].instructions) - terms(turn.agent) for turn in (first, second)
    )
    tools = [{call.name for call in work_calls(turn)} for turn in (first, second)]
    return (ours == theirs or likeness(ours, theirs) >= MIN_LIKENESS) and tools[0] == tools[1]
