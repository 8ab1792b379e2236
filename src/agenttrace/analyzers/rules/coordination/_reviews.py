"""Finds each time that a reviewer sent work back, and what came of it."""

from dataclasses import dataclass
from typing import Literal

from agenttrace.analyzers.discourse.acts import APPROVES
from agenttrace.analyzers.discourse.dialogue import checkers, executors
from agenttrace.analyzers.discourse.text import Cue, Passage
from agenttrace.analyzers.facts.reading import Mention, Reading
from agenttrace.analyzers.facts.stages import question_of, read
from agenttrace.analyzers.facts.values import Value, same_value
from agenttrace.analyzers.facts.words import share, terms, wordy
from agenttrace.analyzers.rules.coordination._work import (
    VALUES_COMPARED,
    changes_things,
    is_worker,
    same_kind,
)
from agenttrace.model.run import Run, Turn, per_run
from agenttrace.model.steps import Step, ToolCall, UserMessage

SOURCES_BACK = 200
"""How many steps before a revision are searched for the source of a value."""
_COURTESIES = terms("thanks feedback review revised updated final version draft answer 谢谢 修改后 最终版本")
_OBJECTS = Cue(
    r"wrong|incorrect|mistake\w*|errors?|bugs?|should|must|needs?|please|change|fix|revise|rewrite|redo"
    r"|replace|instead|missing|reject\w*|not|\w+n't|too|actually|revert|remove|add|make|fail\w*|lacks?"
    r"|unclear|try again",
    "错|不|修改|应该|应为|请|缺少|重写|驳回|改",
)


@dataclass(frozen=True, slots=True)
class Swap:
    """One value put in the place of another."""

    old: Mention
    new: Mention
    source: Mention | None = None
    """Where a tool or the user gave the old one, if nothing gave the new one."""


@dataclass(slots=True, eq=False)
class Round:
    review: Reading
    draft: Reading
    revision: Reading
    steps: list[Step]
    """What the review and the revision spent."""
    unchanged: bool
    swaps: list[Swap]
    undone_in: Mention | None = None
    """Where a later revision put back the value that this one replaced."""

    @property
    def harm(self) -> Swap | None:
        if self.undone_in:
            return next(swap for swap in self.swaps if same_value(swap.old.value, self.undone_in.value))
        return next((swap for swap in self.swaps if swap.source), None)

    @property
    def effect(self) -> Literal["effective", "ineffective", "harmful"]:
        return "harmful" if self.harm else "ineffective" if self.unchanged else "effective"


@per_run
def review_loops(run: Run) -> list[list[Round]]:
    """The rounds that each piece of work went through, until it was approved or the run ended."""
    if len(run.agents) < 2 or not checkers(run):
        return []
    loops: list[list[Round]] = []
    open_loops: dict[tuple[str, str], list[Round]] = {}
    pending: dict[str, list[tuple[Reading, Turn]]] = {}
    draft = None
    for words, turn in _contributions(run):
        if turn.agent not in checkers(run):
            for reviewed, review in pending.pop(turn.agent, []):
                loop = open_loops.setdefault((turn.agent, review.agent), [])
                loops += [] if loop else [loop]
                loop.append(_round(run, reviewed, review, words, loop))
            draft = words
        elif draft and not _objects(turn):
            open_loops.pop((draft.step.agent, turn.agent), None)
        elif draft:
            waiting = pending.setdefault(draft.step.agent, [])
            waiting[:] = [*(item for item in waiting if item[1].agent != turn.agent), (draft, turn)]
    return loops


def _contributions(run: Run) -> list[tuple[Reading, Turn]]:
    """What authors and reviewers handed on, in order. An author may call its reviewer as a tool."""
    has_workers = any(is_worker(run, turn) for turn in run.turns)
    said = [(turn.reply_step, turn.reply, turn) for turn in run.turns]
    said += [
        (handoff.source, handoff.text, handoff.sender)
        for handoff in run.handoffs
        if handoff.receiver.parent is handoff.sender and handoff.receiver.agent in checkers(run)
    ]
    return sorted(
        (
            (read(run, text, step, turn.agent), turn)
            for step, text, turn in said
            if step
            and text.strip()
            and turn.agent not in executors(run)
            and (turn.agent in checkers(run) or is_worker(run, turn) or not has_workers)
        ),
        key=lambda item: item[0].step.index,
    )


def _objects(review: Turn) -> bool:
    said = Passage(review.reply)
    return not APPROVES.asserted(said) and bool(_OBJECTS.search(said))


def _round(run: Run, draft: Reading, review: Turn, revision: Reading, earlier: list[Round]) -> Round:
    own = [step for step in run.turns[revision.step.turn].steps if review.steps[-1].index < step.index]
    own = [step for step in own if step.index <= revision.step.index]
    acted = any(isinstance(step, ToolCall) and changes_things(step) for step in own)
    swaps = _swaps(run, draft, revision)
    for before in earlier[-2:]:
        for swap in swaps:
            if any(_reverses(swap, old) for old in before.swaps):
                before.undone_in = swap.new
    return Round(
        review=read(run, review.reply, review.reply_step or review.steps[-1], review.agent),
        draft=draft,
        revision=revision,
        steps=[*review.steps, *own],
        unchanged=not acted and _same_text(draft.text, revision.text),
        swaps=swaps,
    )


def _same_text(draft: str, revision: str) -> bool:
    """A revision may add a courtesy around the very same draft."""
    old, new = (" ".join(text.split()) for text in (draft, revision))
    return old in new and terms(new) - terms(old) <= _COURTESIES


def _reverses(swap: Swap, earlier: Swap) -> bool:
    return same_value(swap.new.value, earlier.old.value) and same_value(swap.old.value, earlier.new.value)


def _swaps(run: Run, draft: Reading, revision: Reading) -> list[Swap]:
    if not 0 < len(draft.values) <= VALUES_COMPARED or not 0 < len(revision.values) <= VALUES_COMPARED:
        return []
    lost = [m for m in draft.mentions if m.value.is_specific and not revision.holds(m.value)]
    gained = [m for m in revision.mentions if not draft.holds(m.value)] if lost else []
    swaps = []
    for old in lost:
        rivals = [new for new in gained if same_kind(old.value, new.value) and _same_place(old, new)]
        if len(rivals) == 1:
            swaps.append(Swap(old, rivals[0], _sole_source(run, old, rivals[0].value, revision.step)))
    return swaps


def _same_place(old: Mention, new: Mention) -> bool:
    ours, theirs = wordy(old.near), wordy(new.near)
    return ours == theirs or max(share(ours, theirs), share(theirs, ours)) >= 0.6


def _sole_source(run: Run, old: Mention, new: Value, revised_at: Step) -> Mention | None:
    recent = run.steps[max(revised_at.index - SOURCES_BACK, 0) : revised_at.index]
    given = [s for s in recent if isinstance(s, UserMessage) or (isinstance(s, ToolCall) and s.is_work)]
    sources = [read(run, step.text, step, "source") for step in given]
    sources.append(question_of(run))
    holder = next((source for source in sources if source.holds(old.value)), None)
    if holder is None or any(source.holds(new) for source in sources):
        return None
    return next((m for m in holder.mentions if same_value(m.value, old.value)), None)
