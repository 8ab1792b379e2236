"""Lays out score against spend, with one line for each variant."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agenttrace.analyzers.compare.spend import AXES
from agenttrace.analyzers.compare.study import Point, Study
from agenttrace.reports.compare.report import amount
from agenttrace.reports.formatting import number, round_up

WIDTH, HEIGHT = 360, 250
LEFT, RIGHT, TOP, BOTTOM = 40, 340, 10, 224
COLOURS = 9


class Tick(NamedTuple):
    place: float
    label: str


class Dot(NamedTuple):
    x: float
    y: float
    label: str


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    lines: dict[str, list[Dot]]


def charts(study: Study) -> list[Chart]:
    found = [_chart("Requested thinking tokens", "tokens", study.curves, lambda point: point.budget)]
    for axis in dict.fromkeys(("thinking_tokens", "tokens", study.match)):
        found.append(_actual(axis, study.curves))
    return [chart for chart in found if chart]


def colours(study: Study) -> dict[str, str]:
    """A class for each variant."""
    variants = (comparison.variant for comparison in study.comparisons)
    return {study.baseline: "base"} | {name: f"c{place % COLOURS}" for place, name in enumerate(variants)}


def _actual(axis: str, points: Sequence[Point]) -> Chart | None:
    return _chart(f"Actual {AXES[axis]}", axis, points, lambda point: point.spend[axis])


def _chart(
    title: str, axis: str, points: Sequence[Point], spend_of: Callable[[Point], float | None]
) -> Chart | None:
    known = [(spend, point) for point in points if (spend := spend_of(point)) is not None and spend >= 0]
    if len({point.variant for _, point in known}) < 2 or not any(spend for spend, _ in known):
        return None
    scores = [point.score for point in points]
    xs, ys = _ticks(0, max(spend for spend, _ in known)), _ticks(min(scores), max(scores))

    def x_of(value: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * value / xs[-1], 1)

    def y_of(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (value - ys[0]) / (ys[-1] - ys[0]), 1)

    lines: dict[str, list[Dot]] = {}
    for spend, point in known:
        label = f"{point.variant}: {number(point.score, 2)} at {amount(axis, spend)}"
        lines.setdefault(point.variant, []).append(Dot(x_of(spend), y_of(point.score), label))
    unit = " s" if axis == "time" else ""
    x_ticks = [
        Tick(x_of(value), f"{value / 1000:,g}k" if value >= 1000 else f"{value:g}{unit}") for value in xs
    ]
    return Chart(title, x_ticks, [Tick(y_of(value), f"{value:g}") for value in ys], lines)


def _ticks(low: float, high: float) -> list[float]:
    """Round values, a few of them, that reach from `low` or below to `high` or above."""
    if math.isclose(low, high, abs_tol=1e-9):
        low, high = min(low, 0), max(high, 1)
    step = round_up((high - low) / 5, (1, 2, 5, 10))
    first, last = math.floor(round(low / step, 9)), math.ceil(round(high / step, 9))
    return [round(count * step, 12) for count in range(first, last + 1)]
