"""One period's running sums. Each run is added and then let go, and their order changes nothing."""

from collections import defaultdict
from datetime import date
from typing import Any

from agenttrace.analyzers.edges import EdgeSummary
from agenttrace.analyzers.trends.budgets import ThinkingTally
from agenttrace.analyzers.trends.coverage import Coverage, Outcomes
from agenttrace.analyzers.trends.figures import Dollars, Sums
from agenttrace.analyzers.trends.gaps import GapTally
from agenttrace.analyzers.trends.problems import AlarmTally
from agenttrace.analyzers.trends.summary import RunSummary

RUN_KEY = ("day", "workflow", "version")
CALL_KEY = ("agent", "role", "model")


class EdgeTally:
    def __init__(self) -> None:
        self._totals: dict[tuple[str, str], EdgeSummary] = {}
        self._first: dict[tuple[str, str], tuple[int, str, int]] = {}

    def add(self, run: RunSummary) -> None:
        for place, (sender, receiver, handoffs, lossy) in enumerate(run.edges):
            ends, seen = (sender, receiver), (run.start_ns or 0, run.id, place)
            if (total := self._totals.get(ends)) is None:
                total = self._totals[ends] = EdgeSummary(*ends)
            total.handoffs += handoffs
            total.lossy_handoffs += lossy
            if seen < self._first.setdefault(ends, seen):
                self._first[ends] = seen

    def lossiest_first(self) -> list[EdgeSummary]:
        """Then the busiest, and then the first to be used."""
        return sorted(
            self._totals.values(),
            key=lambda edge: (-edge.lossy_handoffs, -edge.handoffs, self._first[edge.sender, edge.receiver]),
        )


class Tally:
    def __init__(self) -> None:
        self.of_runs: dict[tuple[date, str, str], Sums] = defaultdict(Sums)
        self.of_calls: dict[tuple[str, str, str], Sums] = defaultdict(Sums)
        self.runs = self.priced_runs = self.priced_tokens = 0
        self.cached_tokens: int | None = None
        self.cache_savings = Dollars()
        self.outcomes, self.coverage, self.gaps = Outcomes(), Coverage(), GapTally()
        self.alarms, self.thinking, self.edges = AlarmTally(), ThinkingTally(), EdgeTally()

    def add(self, run: RunSummary, day: date) -> None:
        self.runs += 1
        self.of_runs[day, run.workflow, run.version].add_run(run.spend, run.failed_by is not None)
        for key, spend in run.calls.items():
            self.of_calls[key].add(spend)
        self.priced_runs += run.spend.cost_usd is not None
        self.priced_tokens += run.priced_tokens
        if run.cached_tokens is not None:
            self.cached_tokens = (self.cached_tokens or 0) + run.cached_tokens
        self.cache_savings.add(run.cache_savings_usd)
        self.outcomes.add(run)
        self.coverage.add(run)
        self.gaps.add(run.unchecked, run.start_ns or 0, run.id)
        self.alarms.add(run)
        self.thinking.add(run)
        self.edges.add(run)

    def by(self, name: str) -> dict[Any, list[Sums]]:
        """The groups of runs or calls under each value of one part of `RUN_KEY` or `CALL_KEY`."""
        names, groups = (RUN_KEY, self.of_runs) if name in RUN_KEY else (CALL_KEY, self.of_calls)
        found = defaultdict(list)
        for key, sums in groups.items():
            found[key[names.index(name)]].append(sums)
        return dict(found)
