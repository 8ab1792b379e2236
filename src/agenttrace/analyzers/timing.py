"""Where a run's time went: its critical path, and what running things side by side saved."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from agenttrace.model.results import Timing
from agenttrace.model.run import Run, Turn, per_run
from agenttrace.model.steps import ModelCall, Step, ToolCall

SLACK_NS = 2_000_000
"""Spans that follow each other may overlap by this much, through rounding or the order of callbacks."""


@dataclass(slots=True, eq=False)
class Stretch:
    """Time spent on one step, or on one turn and all that it delegated."""

    start_ns: int
    end_ns: int
    owner: Step | Turn | None
    """None for the run itself."""
    parts: list["Stretch"] = field(default_factory=list)
    """In the order that they started."""

    @property
    def seconds(self) -> float:
        return (self.end_ns - self.start_ns) / 1e9

    @property
    def name(self) -> str:
        if isinstance(self.owner, ToolCall):
            return self.owner.name
        return self.owner.agent if self.owner else "the run"

    def follows(self, other: "Stretch") -> bool:
        slack = min(SLACK_NS, (other.end_ns - other.start_ns) // 2)
        return other.end_ns <= self.start_ns + slack

    def walk(self) -> Iterator["Stretch"]:
        """This stretch and all those inside it, each before its parts."""
        pending = [self]
        while pending:
            stretch = pending.pop()
            yield stretch
            pending += reversed(stretch.parts)

    def steps(self) -> list[Step]:
        return [stretch.owner for stretch in self.walk() if isinstance(stretch.owner, Step)]

    def critical_path(self) -> list[Step]:
        """Walking back from the end, each part waited for the last sibling to end before it began."""
        path = []
        pending = [self]
        while pending:
            stretch = pending.pop()
            if isinstance(stretch.owner, Step):
                path.append(stretch.owner)
            chain: list[Stretch] = []
            for part in sorted(stretch.parts, key=lambda part: -part.end_ns):
                if not chain or chain[-1].follows(part):
                    chain.append(part)
            pending += chain
        return path


@per_run
def timeline(run: Run) -> Stretch:
    """The run as a tree of turns, whose leaves are the calls that took time."""
    root = Stretch(run.start_ns, run.end_ns, None)
    of_turn = {turn: Stretch(0, 0, turn, _working_steps(turn)) for turn in run.turns}
    for turn, stretch in of_turn.items():
        (of_turn[turn.parent] if turn.parent else root).parts.append(stretch)
    # A turn's own span may include waiting, or end before its children do, so its parts set its bounds.
    for stretch in reversed(list(root.walk())):
        if not isinstance(stretch.owner, Step):
            stretch.parts = sorted((p for p in stretch.parts if p.seconds > 0), key=lambda p: p.start_ns)
            stretch.start_ns = min((part.start_ns for part in stretch.parts), default=0)
            stretch.end_ns = max((part.end_ns for part in stretch.parts), default=0)
    return root


@per_run
def timing(run: Run) -> Timing:
    root = timeline(run)
    steps = root.steps()
    if not steps:
        return Timing()
    path = root.critical_path()
    in_series_ns = sum(step.end_ns - step.start_ns for step in steps)
    return Timing(
        critical_path=[step.span_id for step in path],
        critical_seconds=_busy_ns(path) / 1e9,
        saved_by_parallelism_seconds=(in_series_ns - _busy_ns(steps)) / 1e9,
    )


def _working_steps(turn: Turn) -> list[Stretch]:
    stretches = []
    tool_ends_ns = 0
    for step in turn.steps:
        if isinstance(step, ToolCall) and step.has_span and step.delegate is None:
            tool_ends_ns = max(tool_ends_ns, step.end_ns)
        # A model call that a tool makes is part of the tool's time.
        elif not isinstance(step, ModelCall) or step.end_ns <= tool_ends_ns:
            continue
        stretches.append(Stretch(step.start_ns, step.end_ns, step))
    return stretches


def _busy_ns(steps: Iterable[Step]) -> int:
    """How long at least one of the steps was running."""
    total = reached = 0
    for step in sorted(steps, key=lambda step: step.start_ns):
        total += max(0, step.end_ns - max(step.start_ns, reached))
        reached = max(reached, step.end_ns)
    return total
