"""All that the weekly report says, in whichever format."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

from agenttrace.analyzers import budget
from agenttrace.analyzers.budget import EffortSpend
from agenttrace.analyzers.edges import EdgeSummary, edge_summaries
from agenttrace.analyzers.trends.periods import Period
from agenttrace.analyzers.trends.trend import Trend, trend
from agenttrace.model.results import RunResult
from agenttrace.reports.audit_summary import Gap, gaps

FIX_FIRST = 3
MAX_ROWS = 300


@dataclass(frozen=True, slots=True)
class Report:
    trend: Trend
    edges: list[tuple[EdgeSummary, EdgeSummary | None]]
    """Each edge that had a handoff checked, and the same edge in the period before."""
    efforts: list[EffortSpend]
    gaps: list[Gap]
    content: bool
    """If false, no problem has a finding and no gap a reason. Nothing else holds trace text."""
    recorded_days: list[date]
    """Every day that has data, in any period."""
    unfinished: bool
    untimed_runs: int
    skipped: int
    show_arguments: str
    """What `agenttrace show RUN` needs to find the run."""
    notes: Sequence[str]

    @property
    def period(self) -> Period:
        return self.trend.now.period

    @property
    def records_begin(self) -> date | None:
        """The first day with data, if that is partway through the period before."""
        before = self.trend.before
        if before.runs and self.recorded_days[0] > before.period.first_day:
            return self.recorded_days[0]
        return None

    @property
    def comparable(self) -> bool:
        """Whether the two periods' totals can be compared. Their rates can whenever both have runs."""
        return bool(self.trend.before.runs) and not (self.unfinished or self.records_begin)


def weekly_report(
    runs: Sequence[RunResult],
    period: Period,
    *,
    content: bool = True,
    other_days: Collection[date] = (),
    now: datetime | None = None,
    skipped: int = 0,
    show_arguments: str = "",
    notes: Sequence[str] = (),
) -> Report:
    """`runs` must hold those of `period` and the one before. `other_days` have data that is not in `runs`."""
    found = trend(runs, period)
    current = found.now.runs
    unchecked = gaps(current)
    if not content:
        found = replace(found, problems=[replace(problem, finding=None) for problem in found.problems])
        # A reason can quote the trace, as that of a rule that crashed does.
        rules = sorted({rule for gap in unchecked for rule in gap.rules})
        unchecked = [Gap("", rules, found.now.coverage.not_fully_checked)] if rules else []
    earlier = {(edge.sender, edge.receiver): edge for edge in edge_summaries(found.before.runs)}
    days = {period.day_of(run.start_ns) for run in runs if run.start_ns is not None}
    return Report(
        trend=found,
        edges=[(e, earlier.get((e.sender, e.receiver))) for e in edge_summaries(current)],
        efforts=budget.by_effort(call for run in current for call in run.calls),
        gaps=unchecked,
        content=content,
        recorded_days=sorted(days.union(other_days)),
        unfinished=now is not None and now.timestamp() < period.end.timestamp(),
        untimed_runs=sum(run.start_ns is None for run in runs),
        skipped=skipped,
        show_arguments=show_arguments,
        notes=notes,
    )
