"""The sums of a group of runs or calls. None of them depends on the order of the group."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from math import fsum
from statistics import quantiles
from typing import Self, TypeVar

from agenttrace.model.results import CallResult, RunResult, known_sum

DOLLAR_DIGITS = 10
Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True, slots=True, kw_only=True)
class Figures:
    runs: int | None = None
    """None for a group of calls, as is `failed_runs`."""
    failed_runs: int | None = None
    llm_calls: int
    unpriced_calls: int
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    """Of the priced calls. None if there were calls and none had a price."""
    p50_seconds: float | None
    p95_seconds: float | None

    @classmethod
    def of_runs(cls, runs: Sequence[RunResult]) -> Self:
        totals = [run.totals for run in runs]
        calls = sum(total.llm_calls for total in totals)
        p50, p95 = _percentiles([run.seconds for run in runs if run.seconds is not None])
        return cls(
            runs=len(runs),
            failed_runs=sum(run.failed_by is not None for run in runs),
            llm_calls=calls,
            unpriced_calls=sum(total.unpriced_calls for total in totals),
            input_tokens=known_sum(total.input_tokens for total in totals) if runs else 0,
            output_tokens=known_sum(total.output_tokens for total in totals) if runs else 0,
            cost_usd=dollars(total.cost_usd for total in totals) if runs else 0.0,
            p50_seconds=p50,
            p95_seconds=p95,
        )

    @classmethod
    def of_calls(cls, calls: Sequence[CallResult]) -> Self:
        costs = [call.cost_usd for call in calls]
        p50, p95 = _percentiles([call.seconds for call in calls])
        return cls(
            llm_calls=len(calls),
            unpriced_calls=costs.count(None),
            input_tokens=known_sum([call.input_tokens for call in calls]) if calls else 0,
            output_tokens=known_sum([call.output_tokens for call in calls]) if calls else 0,
            cost_usd=dollars(costs) if calls else 0.0,
            p50_seconds=p50,
            p95_seconds=p95,
        )

    @property
    def tokens(self) -> int | None:
        return known_sum((self.input_tokens, self.output_tokens))

    @property
    def failure_rate(self) -> float | None:
        return (self.failed_runs or 0) / self.runs if self.runs else None

    @property
    def successful_runs(self) -> int:
        return (self.runs or 0) - (self.failed_runs or 0)

    @property
    def cost_per_success(self) -> float | None:
        """All that was spent, on failed runs too, for each run that succeeded."""
        if self.cost_usd is None or not self.successful_runs:
            return None
        return round(self.cost_usd / self.successful_runs, DOLLAR_DIGITS)


def dollars(amounts: Iterable[float | None]) -> float | None:
    """The sum of the known amounts. Unlike `sum`, it is the same in any order."""
    known = [amount for amount in amounts if amount is not None]
    return round(fsum(known), DOLLAR_DIGITS) if known else None


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def _percentiles(seconds: list[float]) -> tuple[float | None, float | None]:
    """The median and the 95th percentile, interpolated as pandas and spreadsheets do."""
    if not seconds:
        return None, None
    cuts = quantiles(seconds, n=20, method="inclusive") if len(seconds) > 1 else seconds * 19
    return round(cuts[9], 6), round(cuts[18], 6)
