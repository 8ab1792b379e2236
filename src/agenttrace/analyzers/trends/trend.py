"""One period against the one before."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date

from agenttrace.analyzers.edges import EdgeSummary
from agenttrace.analyzers.trends.anomalies import Anomaly, DailyUse
from agenttrace.analyzers.trends.breakdowns import Breakdown, breakdowns
from agenttrace.analyzers.trends.budgets import BudgetUse, EffortUse
from agenttrace.analyzers.trends.cost_change import CostChange, Priced, cost_change
from agenttrace.analyzers.trends.coverage import Coverage, Outcomes
from agenttrace.analyzers.trends.figures import NO_RUNS, Figures, figures_of
from agenttrace.analyzers.trends.gaps import Gap
from agenttrace.analyzers.trends.periods import Period, days_between
from agenttrace.analyzers.trends.problems import Mode, Problem
from agenttrace.analyzers.trends.summary import RunSummary, summary_of
from agenttrace.analyzers.trends.tally import Tally
from agenttrace.model.findings import Severity
from agenttrace.model.results import RunResult

MAX_PADDED_DAYS = 62
"""A longer period lists only the days from its first run to its last."""


@dataclass(frozen=True, slots=True)
class Side:
    """One of the two periods."""

    period: Period
    runs: int
    figures: Figures
    priced: Priced
    days: dict[date, Figures]
    outcomes: Outcomes
    coverage: Coverage
    cached_tokens: int | None
    cache_savings_usd: float | None
    alarms: dict[Severity, int]
    edges: list[EdgeSummary]
    """Each that had a handoff checked, the lossiest first."""
    gaps: list[Gap]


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
    days_with_runs: set[date]
    """Outside the two periods too."""
    untimed_runs: int


def trend(runs: Iterable[RunResult | RunSummary], period: Period) -> Trend:
    """A run belongs to the period, and the day, in which it started. Runs come in any order; none is kept."""
    new, old, use = Tally(), Tally(), DailyUse()
    first, middle, last = period.previous.start_ns, period.start_ns, period.end_ns
    days, untimed = set(), 0
    for item in runs:
        run = summary_of(item) if isinstance(item, RunResult) else item
        if run.start_ns is None:
            untimed += 1
            continue
        days.add(day := period.day_of(run.start_ns))
        if first <= run.start_ns < last:
            (old if run.start_ns < middle else new).add(run, day)
            use.add(run, day)
    now, before = _side(new, period), _side(old, period.previous)
    return Trend(
        now=now,
        before=before,
        problems=new.alarms.problems(old.alarms, now.runs, now.figures.cost_usd),
        cost_change=cost_change(now.priced, before.priced),
        breakdowns=breakdowns(new, old),
        anomalies=use.anomalies(period.first_day),
        modes=new.alarms.modes(old.alarms),
        budgets=new.thinking.budget_uses(),
        efforts=new.thinking.effort_uses(),
        days_with_runs=days,
        untimed_runs=untimed,
    )


def _side(tally: Tally, period: Period) -> Side:
    # A day with no runs cost nothing. A whole period with none was more likely not recorded.
    unknown = replace(NO_RUNS, input_tokens=None, output_tokens=None, cost_usd=None)
    figures = figures_of(tally.of_runs.values()) if tally.runs else unknown
    return Side(
        period=period,
        runs=tally.runs,
        figures=figures,
        priced=Priced(tally.priced_runs, tally.priced_tokens, figures.cost_usd or 0.0),
        days=_days(tally, period) if tally.runs else {},
        outcomes=tally.outcomes,
        coverage=tally.coverage,
        cached_tokens=tally.cached_tokens,
        cache_savings_usd=tally.cache_savings.total,
        alarms=tally.alarms.by_severity,
        edges=tally.edges.lossiest_first(),
        gaps=tally.gaps.commonest_first(),
    )


def _days(tally: Tally, period: Period) -> dict[date, Figures]:
    found = tally.by("day")
    first, last = period.first_day, period.last_day
    if (last - first).days >= MAX_PADDED_DAYS:
        first, last = min(found), max(found)
    return {day: figures_of(found[day]) if day in found else NO_RUNS for day in days_between(first, last)}
