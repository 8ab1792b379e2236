"""The sums of a group of runs or calls."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from math import fsum, isnan
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from agenttrace.analyzers.trends.frames import AMOUNTS
from agenttrace.model.results import known_sum

DOLLAR_DIGITS = 10
SIGNIFICANCE = 0.05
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


def figures_by(frame: pd.DataFrame, keys: ArrayLike) -> dict[int, Figures]:
    """Of the runs or calls that share each key. Percentiles are interpolated, as in a spreadsheet."""
    of_runs = "failed_runs" in frame
    groups = frame.groupby(np.asarray(keys, dtype=int))
    table = groups[[*AMOUNTS, "failed_runs"] if of_runs else AMOUNTS].sum(min_count=1)
    cuts = groups["seconds"].apply(lambda seconds: seconds.quantile([0.5, 0.95]).tolist())
    return {
        key: Figures(
            runs=row["size"] if of_runs else None,
            failed_runs=whole(row["failed_runs"]) if of_runs else None,
            llm_calls=int(row["llm_calls"]),
            unpriced_calls=int(row["unpriced_calls"]),
            input_tokens=whole(row["input_tokens"]),
            output_tokens=whole(row["output_tokens"]),
            cost_usd=rounded(row["cost_usd"]),
            p50_seconds=rounded(row["cuts"][0], 6),
            p95_seconds=rounded(row["cuts"][1], 6),
        )
        for key, row in records(table.assign(size=groups.size(), cuts=cuts))
    }


def records(table: pd.DataFrame) -> Iterator[tuple[Any, dict[Any, Any]]]:
    """Each row with its key, as plain Python values."""
    return zip(table.index.tolist(), table.to_dict("records"), strict=True)


def whole(value: float) -> int | None:
    return None if isnan(value) else int(value)


def rounded(value: float, digits: int = DOLLAR_DIGITS) -> float | None:
    return None if isnan(value) else round(value, digits)


def failure_rates_differ(now: Figures, before: Figures) -> bool:
    """Whether by more than chance would explain, on Fisher's exact test."""
    if not before.runs or now.failure_rate == before.failure_rate:
        return False
    from scipy.stats import fisher_exact

    table = [[side.failed_runs or 0, side.successful_runs] for side in (now, before)]
    return bool(fisher_exact(np.array(table)).pvalue < SIGNIFICANCE)


def dollars(amounts: Iterable[float | None]) -> float | None:
    """The sum of the known amounts. Unlike `sum`, it is the same in any order."""
    known = [amount for amount in amounts if amount is not None]
    return round(fsum(known), DOLLAR_DIGITS) if known else None


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)
