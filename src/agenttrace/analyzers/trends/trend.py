"""One period against the one before."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date

from agenttrace.analyzers.trends.anomalies import Anomaly, anomalies
from agenttrace.analyzers.trends.breakdowns import Breakdown, breakdowns
from agenttrace.analyzers.trends.budgets import BudgetUse, EffortUse, budget_uses, effort_uses
from agenttrace.analyzers.trends.cost_change import CostChange, cost_change
from agenttrace.analyzers.trends.coverage import Coverage, Outcomes
from agenttrace.analyzers.trends.figures import NO_RUNS, Figures, dollars, figures_by, grouped
from agenttrace.analyzers.trends.frames import Frames, Names, frames
from agenttrace.analyzers.trends.periods import Period, days_between
from agenttrace.analyzers.trends.problems import Mode, Problem, mast_modes, ranked_problems
from agenttrace.model.results import RunResult, known_sum

MAX_PADDED_DAYS = 62
"""A longer period lists only the days from its first run to its last."""


@dataclass(frozen=True, slots=True)
class Side:
    """One of the two periods."""

    period: Period
    runs: list[RunResult]
    """Oldest first."""
    figures: Figures
    days: dict[date, Figures]
    outcomes: Outcomes
    coverage: Coverage
    cached_tokens: int | None
    cache_savings_usd: float | None


@dataclass(frozen=True, slots=True)
class Trend:
    now: Side
    before: Side
    problems: list[Problem]
    cost_change: CostChange | None
    breakdowns: dict[str, Breakdown]
    anomalies: list[Anomaly] | None
    modes: list[Mode]
    budgets: list[BudgetUse]
    efforts: list[EffortUse]


def trend(runs: Iterable[RunResult], period: Period) -> Trend:
    """A run belongs to the period, and the day, in which it started."""
    timed = sorted((run for run in runs if run.start_ns is not None), key=lambda run: (run.start_ns, run.id))
    names = Names()
    (now, new), (before, old) = (_side(timed, own, names) for own in (period, period.previous))
    by_day = grouped([*before.runs, *now.runs], lambda run: period.day_of(run.start_ns or 0))
    return Trend(
        now=now,
        before=before,
        problems=ranked_problems(now.runs, before.runs),
        cost_change=cost_change(now.runs, before.runs),
        breakdowns=breakdowns(new, old, names),
        anomalies=anomalies(by_day, period.first_day),
        modes=mast_modes(now.runs, before.runs),
        budgets=budget_uses(new, names),
        efforts=effort_uses(new, names),
    )


def _side(timed: list[RunResult], period: Period, names: Names) -> tuple[Side, Frames]:
    start, end = (
        bisect_left(timed, ns, key=lambda run: run.start_ns or 0) for ns in (period.start_ns, period.end_ns)
    )
    runs = timed[start:end]
    tables = frames(runs, names)
    # A day with no runs cost nothing. A whole period with none was more likely not recorded.
    unknown = replace(NO_RUNS, input_tokens=None, output_tokens=None, cost_usd=None)
    side = Side(
        period=period,
        runs=runs,
        figures=figures_by(tables.runs, [0] * len(runs)).get(0, unknown),
        days=_days(runs, tables, period) if runs else {},
        outcomes=Outcomes.of(runs),
        coverage=Coverage.of(runs),
        cached_tokens=known_sum(run.totals.cached_tokens for run in runs),
        cache_savings_usd=dollars(tables.calls["cache_savings_usd"].dropna().tolist()),
    )
    return side, tables


def _days(runs: list[RunResult], tables: Frames, period: Period) -> dict[date, Figures]:
    found = figures_by(tables.runs, [period.day_of(run.start_ns or 0).toordinal() for run in runs])
    first, last = period.first_day, period.last_day
    if (last - first).days >= MAX_PADDED_DAYS:
        first, last = date.fromordinal(min(found)), date.fromordinal(max(found))
    return {day: found.get(day.toordinal(), NO_RUNS) for day in days_between(first, last)}
