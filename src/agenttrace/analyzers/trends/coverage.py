"""How "failed" was decided, and how much of the period could be seen."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from agenttrace.analyzers.trends.figures import dollars
from agenttrace.model.results import RunResult


@dataclass(frozen=True, slots=True)
class Outcomes:
    scored: int
    by_score: int
    by_error: int
    by_alarm: int
    unproven: int
    """Runs that count as successful with no score, although their text or some spans are missing."""
    failed_cost_usd: float | None
    unexplained: list[str]
    """The runs that failed by score and raised no alarm."""

    @classmethod
    def of(cls, runs: Sequence[RunResult]) -> Self:
        ways = Counter(run.failed_by for run in runs)
        assumed = (run for run in runs if run.score is None and run.failed_by is None)
        return cls(
            scored=sum(run.score is not None for run in runs),
            by_score=ways["score"],
            by_error=ways["error"],
            by_alarm=ways["alarm"],
            unproven=sum(not (run.has_content and run.complete) for run in assumed),
            failed_cost_usd=dollars(run.totals.cost_usd for run in runs if run.failed_by),
            unexplained=[run.id for run in runs if run.failed_by == "score" and not run.alarms],
        )


@dataclass(frozen=True, slots=True)
class Coverage:
    """Counts of runs."""

    sampled: int
    incomplete: int
    without_calls: int
    not_fully_checked: int

    @classmethod
    def of(cls, runs: Sequence[RunResult]) -> Self:
        return cls(
            sampled=sum(run.sampled for run in runs),
            incomplete=sum(not run.complete for run in runs),
            without_calls=sum(not run.totals.llm_calls for run in runs),
            not_fully_checked=sum(bool(run.not_checked) for run in runs),
        )
