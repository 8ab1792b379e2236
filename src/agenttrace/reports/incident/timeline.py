"""A run's steps in one lane for each agent, placed in percent of the run's length."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from agenttrace.model.run import Run
from agenttrace.model.steps import Step, ToolCall
from agenttrace.reports.formatting import duration
from agenttrace.reports.incident.anchors import Anchors
from agenttrace.reports.incident.messages import kind

MAX_LANES = 40
MAX_ROWS = 8
MIN_WIDTH = 0.25
OVERLAP = 0.05
"""Bars that overlap by less than this stay on one row."""
CROWDED = 50
TICKS = 6


@dataclass(frozen=True, slots=True)
class Bar:
    id: str
    title: str
    x: float
    width: float
    row: int
    kind: str
    """`model`, `tool`, or `wait` for the time that an agent spent waiting on another."""
    critical: bool
    tone: str


@dataclass(slots=True)
class Lane:
    agent: str
    bars: list[Bar] = field(default_factory=list)
    row_ends: list[float] = field(default_factory=list)

    def place(self, start: float, end: float) -> int:
        """Take the first row that is free at `start`."""
        free = (row for row, reached in enumerate(self.row_ends) if reached <= start + OVERLAP)
        row = next(free, min(len(self.row_ends), MAX_ROWS - 1))
        self.row_ends[row : row + 1] = [end]
        return row


@dataclass(frozen=True, slots=True)
class Timeline:
    lanes: list[Lane]
    ticks: list[tuple[float, str]]
    clocked: bool
    """False where steps are placed by their order, for want of timestamps."""
    lanes_left_out: int


def timeline(
    run: Run, steps: Sequence[Step], anchors: Anchors, tones: Mapping[Step, str], critical: set[Step]
) -> Timeline:
    clocked = any(step.seconds > 0 for step in run.steps)
    origin = min([run.start_ns, *(step.start_ns for step in steps)])

    def extent(step: Step) -> tuple[float, float]:
        if clocked:
            return (step.start_ns - origin) / 1e9, (step.end_ns - origin) / 1e9
        return step.number, step.number + 0.9

    length = max([(run.seconds or 0) if clocked else 1, *(extent(step)[1] for step in steps)])
    by_agent: dict[str, list[Step]] = defaultdict(list)
    for step in steps:
        if not (clocked and isinstance(step, ToolCall) and not step.has_span and step not in tones):
            by_agent[step.agent].append(step)
    lanes = [Lane(agent) for agent in list(by_agent)[:MAX_LANES]]
    for lane in lanes:
        for step in by_agent[lane.agent]:
            start, end = (100 * edge / length for edge in extent(step))
            took = f", {duration(step.seconds)}" if clocked else ""
            lane.bars.append(
                Bar(
                    id=anchors.of(step).id,
                    title=f"Step {step.number}: {kind(step)}{took}",
                    x=round(min(start, 100 - MIN_WIDTH), 2),
                    width=round(max(end - start, MIN_WIDTH), 2),
                    row=lane.place(start, end),
                    kind=_bar_kind(step),
                    critical=step in critical or not clocked,
                    tone=tones.get(step, ""),
                )
            )
        # Drawn last, so that a short call with an alarm is not hidden by its neighbours.
        lane.bars = sorted(_distinct(lane.bars), key=lambda bar: bool(bar.tone))
    return Timeline(lanes, _ticks(length, clocked), clocked, len(by_agent) - len(lanes))


def _distinct(bars: list[Bar]) -> list[Bar]:
    """Of the slivers that start in one place on a row, only the first: thousands would slow the page."""
    places: set[tuple[int, int]] = set()
    kept = []
    for bar in bars:
        place = bar.row, int(bar.x / MIN_WIDTH)
        if len(bars) <= CROWDED or bar.tone or bar.width > MIN_WIDTH or place not in places:
            kept.append(bar)
        places.add(place)
    return kept


def _bar_kind(step: Step) -> str:
    if isinstance(step, ToolCall):
        return "tool" if step.delegate is None else "wait"
    return "model"


def _ticks(length: float, clocked: bool) -> list[tuple[float, str]]:
    units = [(3600, "h"), (60, "min"), (1, "s")]
    size, unit = next((u for u in units if length >= 3 * u[0]), (0.001, "ms")) if clocked else (1, "")
    rough = length / size / TICKS if clocked else max(length / TICKS, 1)
    power = 10.0 ** math.floor(math.log10(rough))
    gap = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    # The last label needs room to its right.
    values = (gap * count for count in range(TICKS + 1) if gap * count * size < length * 0.9)
    return [(round(100 * value * size / length, 2), f"{value:,g} {unit}".strip()) for value in values]
