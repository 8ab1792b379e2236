"""Lays out the daily bars in percentages, so that a chart fits any width and its text keeps its size."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from agenttrace.analyzers.trends.figures import Figures
from agenttrace.analyzers.wording import counted
from agenttrace.reports.formatting import compact, round_up
from agenttrace.reports.weekly import dates, headline
from agenttrace.reports.weekly.report import Report

MAX_BARS = 130
MAX_LABELS = 5


class Bar(NamedTuple):
    x: float
    height: float | None
    """None if the day's value is unknown."""
    failed_height: float
    earlier: bool
    label: str
    title: str


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    ticks: list[tuple[int, str]]
    width: float
    """Of one day."""
    bars: list[Bar]
    has_failures: bool


def charts(report: Report) -> list[Chart]:
    now, before = report.trend.now, report.trend.before
    earlier = [(day, figures, True) for day, figures in before.days.items()] if before.runs else []
    days = [*earlier, *((day, figures, False) for day, figures in now.days.items())][-MAX_BARS:]
    if now.figures.cost_usd is None:
        use = _chart(
            "Tokens per day", days, lambda f: f.tokens, compact, lambda f: f"{compact(f.tokens)} tokens"
        )
    else:
        use = _chart("Spend per day", days, lambda f: f.cost_usd, _dollar_tick, headline.spend)
    runs = _chart("Runs per day", days, lambda f: f.runs, compact, _outcome, with_failures=True)
    return [chart for chart in (use, runs) if any(bar.height for bar in chart.bars)]


def _chart(
    title: str,
    days: list[tuple[date, Figures, bool]],
    value: Callable[[Figures], float | None],
    tick: Callable[[float], str],
    describe: Callable[[Figures], str],
    with_failures: bool = False,
) -> Chart:
    top = _ceiling(max(value(figures) or 0 for _, figures, _ in days))
    width, every = 100 / len(days), math.ceil(len(days) / MAX_LABELS)
    first = sum(earlier for _, _, earlier in days)
    bars = [
        Bar(
            x=round((place + 0.5) * width, 2),
            height=None if (amount := value(figures)) is None else round(100 * amount / top, 2),
            failed_height=round(100 * (figures.failed_runs or 0) / top, 2) if with_failures else 0,
            earlier=earlier,
            label="" if (place - first) % every else f"{day.day} {day:%b}",
            title=f"{dates.day(day)}: {describe(figures)}",
        )
        for place, (day, figures, earlier) in enumerate(days)
    ]
    ticks = [(height, tick(top * height / 100)) for height in (0, 50, 100)]
    return Chart(title, ticks, round(width, 2), bars, with_failures)


def _ceiling(value: float) -> float:
    """A round number, no less than `value`, whose half is round too."""
    value = value or 1
    return round_up(value, (2, 4, 6, 8, 10) if 1 <= value < 10 else (1, 1.2, 1.6, 2, 3, 4, 6, 8, 10))


def _dollar_tick(usd: float) -> str:
    if usd >= 1 or not usd:
        return f"${compact(usd)}"
    whole, _, fraction = f"{usd:.8f}".partition(".")
    return f"${whole}.{fraction.rstrip('0'):0<2}"


def _outcome(figures: Figures) -> str:
    return f"{counted(figures.runs or 0, 'run')}, {figures.failed_runs:,} failed"
