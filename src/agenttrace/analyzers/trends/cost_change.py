"""Splits a change in cost, which is runs × tokens per run × price per token, among its three factors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from agenttrace.analyzers.trends.figures import DOLLAR_DIGITS, dollars
from agenttrace.model.results import RunResult


@dataclass(frozen=True, slots=True)
class Priced:
    """Only what has a price: other tokens would make the price per token look lower than it is."""

    runs: int
    tokens: int
    cost_usd: float

    @classmethod
    def of(cls, runs: Sequence[RunResult]) -> Self:
        priced = [run for run in runs if run.totals.cost_usd is not None]
        cost = dollars(run.totals.cost_usd for run in priced)
        return cls(len(priced), sum(map(_priced_tokens, priced)), cost or 0.0)

    @property
    def tokens_per_run(self) -> float:
        return self.tokens / self.runs

    @property
    def usd_per_token(self) -> float:
        return self.cost_usd / self.tokens


@dataclass(frozen=True, slots=True)
class CostChange:
    now: Priced
    before: Priced
    total_usd: float
    volume_usd: float
    """The extra runs, at the earlier cost of a run."""
    tokens_per_run_usd: float
    """The extra tokens in this period's runs, at the earlier price."""
    price_usd: float
    """The new price of a token, on this period's tokens. Models, caching and output's share all move it."""


def cost_change(runs: Sequence[RunResult], earlier: Sequence[RunResult]) -> CostChange | None:
    now, before = Priced.of(runs), Priced.of(earlier)
    if not (now.tokens and before.tokens):
        return None
    total = now.cost_usd - before.cost_usd
    volume = (now.runs - before.runs) * before.cost_usd / before.runs
    size = now.runs * (now.tokens_per_run - before.tokens_per_run) * before.usd_per_token
    total, volume, size = map(_rounded, (total, volume, size))
    return CostChange(now, before, total, volume, size, _rounded(total - volume - size))


def _priced_tokens(run: RunResult) -> int:
    if not run.totals.unpriced_calls:
        return run.totals.tokens or 0
    priced = (call for call in run.calls if call.cost_usd is not None)
    return sum((call.input_tokens or 0) + (call.output_tokens or 0) for call in priced)


def _rounded(usd: float) -> float:
    # Adding zero turns -0.0 into 0.0.
    return round(usd, DOLLAR_DIGITS) + 0.0
