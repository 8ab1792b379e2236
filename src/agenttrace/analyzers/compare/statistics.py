"""Intervals and tests for paired scores. Everything random is seeded, so a result can be repeated."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import stats

Verdict = Literal["better", "worse", "inconclusive"]

MIN_PAIRS = 10
RESAMPLES = 9_999
_VALUES_PER_BATCH = 2_000_000
# 95% confidence and 80% power.
_Z_SUM = 1.96 + 0.84


@dataclass(frozen=True, slots=True)
class Difference:
    pairs: int
    mean: float | None
    ci95: tuple[float, float] | None
    verdict: Verdict
    pairs_needed: int | None
    """If inconclusive, how many pairs in all would probably confirm a difference as large as this one."""


def paired_difference(differences: Sequence[float], seed: int = 0) -> Difference:
    """`differences` holds one value for each task: the variant's score minus the baseline's."""
    if not differences:
        return Difference(0, None, None, "inconclusive", MIN_PAIRS)
    # Rounded, so that averaging 0.1 and 0.2 is no win over 0.15. Sorted, so that order changes nothing.
    values = np.sort(np.round(differences, 12))
    mean = round(float(values.mean()), 12)
    low, high = bootstrap_interval(values.tolist(), seed)
    if len(values) >= MIN_PAIRS and (low > 0 or high < 0) and _beats_chance(values.tolist(), seed):
        return Difference(len(values), mean, (low, high), "better" if low > 0 else "worse", None)
    needed = MIN_PAIRS if len(values) < MIN_PAIRS else None
    if mean and len(values) > 1:
        for_power = math.ceil((_Z_SUM * float(values.std(ddof=1)) / mean) ** 2)
        needed = max(for_power, MIN_PAIRS, len(values) + 1)
    return Difference(len(values), mean, (low, high), "inconclusive", needed)


def bootstrap_interval(values: Sequence[float], seed: int = 0) -> tuple[float, float]:
    """The 95% percentile bootstrap interval of the mean."""
    if min(values) == max(values):
        return values[0], values[0]
    interval = stats.bootstrap(
        (values,), np.mean, method="percentile", n_resamples=RESAMPLES, batch=_batch(values), rng=seed
    ).confidence_interval
    return round(float(interval.low), 12), round(float(interval.high), 12)


def _beats_chance(differences: Sequence[float], seed: int) -> bool:
    """A sign-flip test. The bootstrap alone is too sure of itself when only a few tasks differ."""
    changed = [value for value in differences if value]
    if len(changed) < 2:
        return False
    test = stats.permutation_test(
        (changed,),
        np.mean,
        permutation_type="samples",
        n_resamples=RESAMPLES,
        batch=_batch(changed),
        rng=seed,
    )
    observed, flipped = abs(test.statistic), np.abs(test.null_distribution)
    ties = np.isclose(flipped, observed)
    # Ties count half (the mid-p value): with right-or-wrong scores, counting them whole loses much power.
    return bool(np.mean((flipped > observed) & ~ties) + np.mean(ties) / 2 < 0.05)


def _batch(values: Sequence[float]) -> int:
    return max(1, _VALUES_PER_BATCH // len(values))
