import numpy as np
import pytest
from scipy import stats

from agenttrace.analyzers.compare import statistics
from agenttrace.analyzers.compare.break_even import break_even_loss, expected_score
from agenttrace.analyzers.compare.statistics import paired_difference


def outcomes(wins, losses, ties):
    return [1.0] * wins + [-1.0] * losses + [0.0] * ties


def test_the_interval_agrees_with_scipys_paired_bootstrap_and_t_interval():
    random = np.random.default_rng(3)
    baseline = random.uniform(0, 1, 200)
    variant = baseline + random.normal(0.05, 0.2, 200)
    ours = paired_difference((variant - baseline).tolist())
    paired = stats.bootstrap((variant, baseline), lambda a, b, axis: (a - b).mean(axis), paired=True, rng=9)
    assert ours.mean == pytest.approx(variant.mean() - baseline.mean())
    assert ours.ci95 == pytest.approx(tuple(paired.confidence_interval), abs=0.002)
    assert ours.ci95 == pytest.approx(
        tuple(stats.ttest_rel(variant, baseline).confidence_interval()), abs=0.002
    )


def test_the_result_depends_on_the_seed_and_not_on_the_order():
    values = np.random.default_rng(1).normal(size=30).tolist()
    assert paired_difference(values) == paired_difference(values[::-1])
    assert paired_difference(values).ci95 != paired_difference(values, seed=1).ci95


@pytest.mark.parametrize(("win", "loss"), [(0.15, 0.15), (0.3, 0.1)])
def test_the_interval_covers_the_truth_about_95_times_in_100(monkeypatch, win, loss):
    monkeypatch.setattr(statistics, "RESAMPLES", 999)
    random = np.random.default_rng(5)
    samples = random.choice([1.0, -1.0, 0.0], (400, 50), p=[win, loss, 1 - win - loss])
    results = [paired_difference(sample.tolist(), seed) for seed, sample in enumerate(samples)]
    truth = round(win - loss, 9)
    assert 0.92 <= np.mean([result.ci95[0] <= truth <= result.ci95[1] for result in results]) <= 0.98
    if win == loss:
        assert np.mean([result.verdict != "inconclusive" for result in results]) <= 0.07


@pytest.mark.parametrize(
    ("differences", "verdict", "needed"),
    [
        (outcomes(15, 2, 23), "better", None),
        (outcomes(2, 15, 23), "worse", None),
        (outcomes(10, 0, 0), "better", None),
        (outcomes(9, 0, 0), "inconclusive", 10),
        (outcomes(1, 0, 0), "inconclusive", 10),
        (outcomes(0, 0, 40), "inconclusive", None),
        ([], "inconclusive", 10),
        ([0.1 + 0.2 - 0.3] * 20, "inconclusive", None),
        # The mean is 0.1 and the variance 0.5026: (2.8 / 0.1)² × 0.5026 = 394.01.
        (outcomes(12, 8, 20), "inconclusive", 395),
    ],
)
def test_verdicts_and_the_pairs_needed(differences, verdict, needed):
    result = paired_difference(differences)
    assert (result.verdict, result.pairs_needed) == (verdict, needed)


def test_four_wins_are_not_enough_even_where_the_interval_leaves_out_zero():
    result = paired_difference(outcomes(4, 0, 8))
    assert result.ci95[0] > 0
    assert stats.binomtest(4, 4).pvalue > 0.05
    assert result.verdict == "inconclusive"


def test_the_break_even_loss_rate():
    limit = break_even_loss(0.90, 0.95)
    assert limit == pytest.approx(0.053, abs=0.0005)
    assert expected_score(0.90, facts=3) == pytest.approx(0.729)
    assert expected_score(0.95, facts=3, loss=0.02) == pytest.approx(0.807, abs=0.0005)
    assert expected_score(0.95, facts=3, loss=0.10) == pytest.approx(0.625, abs=0.0005)
    assert expected_score(0.95, facts=3, loss=limit) == pytest.approx(0.729)
