"""How "failed" was decided, and how much of the period could be seen."""

from dataclasses import dataclass, field

from agenttrace.analyzers.trends.figures import Dollars
from agenttrace.analyzers.trends.summary import RunSummary


@dataclass(slots=True)
class Outcomes:
    """Counts of runs."""

    scored: int = 0
    by_score: int = 0
    by_error: int = 0
    by_alarm: int = 0
    unproven: int = 0
    """Runs that count as successful with no score, although their text or some spans are missing."""
    unexplained: int = 0
    """Runs that failed by score and raised no alarm."""
    _latest_unexplained: tuple[int, str] = (-1, "")
    _failed_cost: Dollars = field(default_factory=Dollars)

    def add(self, run: RunSummary) -> None:
        self.scored += run.scored
        if run.failed_by is None:
            self.unproven += not (run.scored or (run.has_content and run.complete))
            return
        self.by_score += run.failed_by == "score"
        self.by_error += run.failed_by == "error"
        self.by_alarm += run.failed_by == "alarm"
        self._failed_cost.add(run.spend.cost_usd)
        if run.failed_by == "score" and not run.alarms:
            self.unexplained += 1
            self._latest_unexplained = max(self._latest_unexplained, (run.start_ns or 0, run.id))

    @property
    def latest_unexplained(self) -> str:
        return self._latest_unexplained[1]

    @property
    def failed_cost_usd(self) -> float | None:
        return self._failed_cost.total


@dataclass(slots=True)
class Coverage:
    """Counts of runs."""

    sampled: int = 0
    incomplete: int = 0
    without_content: int = 0
    without_calls: int = 0
    not_fully_checked: int = 0

    def add(self, run: RunSummary) -> None:
        self.sampled += run.sampled
        self.incomplete += not run.complete
        self.without_content += not run.has_content
        self.without_calls += not run.spend.llm_calls
        self.not_fully_checked += bool(run.unchecked)
