"""Splits a change in cost, which is runs × tokens per run × price per token, among its three factors."""

from dataclasses import dataclass

from agenttrace.analyzers.trends.figures import DOLLAR_DIGITS


@dataclass(frozen=True, slots=True)
class Priced:
    """Only what has a price: other tokens would make the price per token look lower than it is."""

    runs: int
    tokens: int
    cost_usd: float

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


def cost_change(now: Priced, before: Priced) -> CostChange | None:
    if not (now.tokens and before.tokens):
        return None
    total = now.cost_usd - before.cost_usd
    volume = (now.runs - before.runs) * before.cost_usd / before.runs
    size = now.runs * (now.tokens_per_run - before.tokens_per_run) * before.usd_per_token
    total, volume, size = map(_rounded, (total, volume, size))
    return CostChange(now, before, total, volume, size, _rounded(total - volume - size))


def _rounded(usd: float) -> float:
    # Adding zero turns -0.0 into 0.0.
    return round(usd, DOLLAR_DIGITS) + 0.0
