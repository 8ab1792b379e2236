"""All that the weekly report says, in whichever format."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from agenttrace.analyzers.edges import EdgeSummary
from agenttrace.analyzers.trends.gaps import Gap
from agenttrace.analyzers.trends.periods import Period
from agenttrace.analyzers.trends.summary import RunSummary
from agenttrace.analyzers.trends.trend import Trend, trend
from agenttrace.model.results import RunResult

FIX_FIRST = 3
PARTIAL_SHARE = 0.05
BUSY_RUNS = 5


@dataclass(frozen=True, slots=True)
class Report:
    trend: Trend
    edges: list[tuple[EdgeSummary, EdgeSummary | None]]
    """Each edge that had a handoff checked, and the same edge in the period before."""
    gaps: list[Gap]
    content: bool
    """If false, no problem has a finding and no gap a reason. Nothing else holds trace text."""
    recorded_days: list[date]
    """Every day that has data, in any period."""
    unfinished: bool
    skipped: int
    show_arguments: str
    """What `agenttrace show RUN` needs to find the run."""
    notes: Sequence[str]

    @property
    def period(self) -> Period:
        return self.trend.now.period

    @property
    def records_begin(self) -> date | None:
        """The first day with data, if the period before lacks days on which this one was busy."""
        now, before = self.trend.now, self.trend.before
        if not before.runs:
            return None
        first = self.recorded_days[0]
        unmatched = sum(f.runs or 0 for day, f in now.days.items() if day - self._shift < first)
        return first if unmatched > PARTIAL_SHARE * now.runs else None

    @property
    def silent_days(self) -> list[date]:
        """Days with no runs, where the same day of the period before was busy."""
        if not self.period.whole_days:
            return []
        busy = {day + self._shift for day, f in self.trend.before.days.items() if (f.runs or 0) >= BUSY_RUNS}
        return [day for day, figures in self.trend.now.days.items() if day in busy and not figures.runs]

    @property
    def _shift(self) -> timedelta:
        return self.period.first_day - self.trend.before.period.first_day

    @property
    def comparable(self) -> bool:
        """Whether the two periods' totals can be compared. Their rates can whenever both have runs."""
        return bool(self.trend.before.runs) and not (self.unfinished or self.records_begin)


def weekly_report(
    runs: Iterable[RunResult | RunSummary],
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
    if now is not None:
        begun = {day: f for day, f in found.now.days.items() if day <= now.date() or f.runs}
        found = replace(found, now=replace(found.now, days=begun))
    unchecked = found.now.gaps
    if not content:
        found = replace(found, problems=[replace(problem, finding=None) for problem in found.problems])
        # A reason can quote the trace, as that of a rule that crashed does.
        rules = sorted({rule for gap in unchecked for rule in gap.rules})
        unchecked = [Gap("", rules, found.now.coverage.not_fully_checked)] if rules else []
    earlier = {(edge.sender, edge.receiver): edge for edge in found.before.edges}
    return Report(
        trend=found,
        edges=[(e, earlier.get((e.sender, e.receiver))) for e in found.now.edges],
        gaps=unchecked,
        content=content,
        recorded_days=sorted(found.days_with_runs.union(other_days)),
        unfinished=now is not None and now.timestamp() < period.end.timestamp(),
        skipped=skipped,
        show_arguments=show_arguments,
        notes=notes,
    )
