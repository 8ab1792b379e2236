"""The sums of a group of runs or calls."""

from array import array
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import chain
from math import fsum

import numpy as np

from agenttrace.analyzers.trends.summary import Spend
from agenttrace.model.results import known_sum

DOLLAR_DIGITS = 10
SIGNIFICANCE = 0.05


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
    """Of the priced calls. None if there is none, unless the group is empty."""
    p50_seconds: float | None
    p95_seconds: float | None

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


NOTHING = Figures(
    llm_calls=0,
    unpriced_calls=0,
    input_tokens=0,
    output_tokens=0,
    cost_usd=0.0,
    p50_seconds=None,
    p95_seconds=None,
)
NO_RUNS = replace(NOTHING, runs=0, failed_runs=0)


class Dollars:
    """A running sum of the known amounts. It is the same in any order, which `+=` would not be."""

    __slots__ = ("amounts",)

    def __init__(self) -> None:
        self.amounts = array("d")

    def add(self, usd: float | None) -> None:
        if usd is not None:
            self.amounts.append(usd)

    @property
    def total(self) -> float | None:
        return dollars([self])


def dollars(parts: Collection[Dollars]) -> float | None:
    if not any(part.amounts for part in parts):
        return None
    return round(fsum(chain.from_iterable(part.amounts for part in parts)), DOLLAR_DIGITS)


class Sums:
    """The running sums of a group of runs or calls. It keeps every duration, so percentiles are exact."""

    __slots__ = (
        "cost",
        "failed_runs",
        "input_tokens",
        "llm_calls",
        "output_tokens",
        "runs",
        "seconds",
        "unpriced_calls",
    )

    def __init__(self) -> None:
        self.runs = self.failed_runs = self.llm_calls = self.unpriced_calls = 0
        self.input_tokens: int | None = None
        self.output_tokens: int | None = None
        self.cost = Dollars()
        self.seconds = array("d")

    def add(self, spend: Spend) -> None:
        self.llm_calls += spend.llm_calls
        self.unpriced_calls += spend.unpriced_calls
        if spend.input_tokens is not None:
            self.input_tokens = (self.input_tokens or 0) + spend.input_tokens
        if spend.output_tokens is not None:
            self.output_tokens = (self.output_tokens or 0) + spend.output_tokens
        self.cost.add(spend.cost_usd)
        self.seconds.fromlist(spend.seconds)

    def add_run(self, spend: Spend, failed: bool) -> None:
        self.runs += 1
        self.failed_runs += failed
        self.add(spend)


def figures_of(parts: Collection[Sums]) -> Figures:
    """Of one or more groups together. Percentiles are interpolated, as in a spreadsheet."""
    runs = sum(part.runs for part in parts)
    seconds = np.concatenate([np.frombuffer(part.seconds) for part in parts])
    cuts = np.quantile(seconds, [0.5, 0.95], overwrite_input=True).tolist() if len(seconds) else None
    return Figures(
        runs=runs or None,
        failed_runs=sum(part.failed_runs for part in parts) if runs else None,
        llm_calls=sum(part.llm_calls for part in parts),
        unpriced_calls=sum(part.unpriced_calls for part in parts),
        input_tokens=known_sum(part.input_tokens for part in parts),
        output_tokens=known_sum(part.output_tokens for part in parts),
        cost_usd=dollars([part.cost for part in parts]),
        p50_seconds=round(cuts[0], 6) if cuts else None,
        p95_seconds=round(cuts[1], 6) if cuts else None,
    )


def failure_rates_differ(now: Figures, before: Figures) -> bool:
    """Whether by more than chance would explain, on Fisher's exact test."""
    if not before.runs or now.failure_rate == before.failure_rate:
        return False
    from scipy.stats import fisher_exact

    table = [[side.failed_runs or 0, side.successful_runs] for side in (now, before)]
    return bool(fisher_exact(np.array(table)).pvalue < SIGNIFICANCE)
