"""One period against the one before."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from agenttrace.analyzers.trends.anomalies import Anomaly, anomalies
from agenttrace.analyzers.trends.breakdowns import Breakdown, breakdowns
from agenttrace.analyzers.trends.budgets import BudgetUse, budget_uses
from agenttrace.analyzers.trends.cost_change import CostChange, cost_change
from agenttrace.analyzers.trends.coverage import Coverage, Outcomes
from agenttrace.analyzers.trends.figures import Figures, dollars, grouped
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


def trend(runs: Iterable[RunResult], period: Period) -> Trend:
    """A run belongs to the period, and the day, in which it started."""
    timed = sorted((run for run in runs if run.start_ns is not None), key=lambda run: (run.start_ns, run.id))
    now, before = _side(timed, period), _side(timed, period.previous)
    return Trend(
        now=now,
        before=before,
        problems=ranked_problems(now.runs, before.runs),
        cost_change=cost_change(now.runs, before.runs),
        breakdowns=breakdowns(now.runs, before.runs),
        anomalies=anomalies(_by_day([*before.runs, *now.runs], period), period.first_day),
        modes=mast_modes(now.runs, before.runs),
        budgets=budget_uses(now.runs),
    )


def _side(timed: list[RunResult], period: Period) -> Side:
    start, end = period.start_ns, period.end_ns
    runs = [run for run in timed if start <= (run.start_ns or 0) < end]
    by_day = _by_day(runs, period)
    first, last = period.first_day, period.last_day
    if (last - first).days >= MAX_PADDED_DAYS:
        first, last = min(by_day, default=last), max(by_day, default=first)
    return Side(
        period=period,
        runs=runs,
        figures=Figures.of_runs(runs),
        days={day: Figures.of_runs(by_day.get(day, ())) for day in days_between(first, last)},
        outcomes=Outcomes.of(runs),
        coverage=Coverage.of(runs),
        cached_tokens=known_sum(run.totals.cached_tokens for run in runs),
        cache_savings_usd=dollars(call.cache_savings_usd for run in runs for call in run.calls),
    )


def _by_day(runs: list[RunResult], period: Period) -> dict[date, list[RunResult]]:
    return grouped(runs, lambda run: period.day_of(run.start_ns or 0))
