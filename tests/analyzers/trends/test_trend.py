from datetime import date
from random import Random
from statistics import quantiles

import pytest

from agenttrace.analyzers.trends.breakdowns import MAX_ROWS
from agenttrace.analyzers.trends.trend import trend
from agenttrace.model.findings import NotChecked
from agenttrace.model.results import EdgeResult, Thinking

from support.weeks import WEEK, alarm, call, run


def test_the_headline_figures():
    runs = [run(calls=[call(cost=0.25)], seconds=float(n)) for n in range(1, 10)]
    runs.append(run(calls=[call(cost=0.45), call(cost=None)], failed_by="error", seconds=101.0))
    figures = trend(runs, WEEK).now.figures
    assert (figures.runs, figures.failure_rate, figures.cost_usd) == (10, 0.1, 2.7)
    assert (figures.llm_calls, figures.unpriced_calls, figures.tokens) == (11, 1, 11_000)
    assert figures.cost_per_success == 0.3
    assert (figures.p50_seconds, figures.p95_seconds) == (5.5, 59.6)


def test_unknown_is_not_zero():
    found = trend([run(calls=[call(tokens=None, cost=None)], seconds=None)], WEEK)
    for figures in (found.now.figures, found.before.figures, found.breakdowns["model"].rows[0].now):
        assert (figures.cost_usd, figures.tokens, figures.cost_per_success) == (None, None, None)
    assert found.now.figures.p95_seconds is found.now.cache_savings_usd is found.cost_change is None
    assert found.breakdowns["model"].rows[0].before is None


def test_every_breakdown_adds_up_even_past_its_last_row():
    random = Random(1)
    runs = [
        run(
            random.randrange(-7, 7),
            [call(f"a{n}", random.randrange(9000), random.random(), f"m{n % 3}"), call("lead", cost=None)],
            role=f"r{n % 2}",
            workflow=f"w{n}",
            version=random.choice(["1", "2", None]),
        )
        for n in range(MAX_ROWS + 20)
    ]
    found = trend(runs, WEEK)
    assert (found.breakdowns["workflow"].left_out, found.breakdowns["agent"].left_out) == (20, 21)
    for breakdown in found.breakdowns.values():
        rows = [*breakdown.rows, *filter(None, [breakdown.others])]
        for side in ("now", "before"):
            own = [item for item in runs if (item.start_ns >= WEEK.start_ns) == (side == "now")]
            parts = [getattr(row, side) for row in rows]
            expected = sum(item.totals.cost_usd for item in own)
            assert sum(part.cost_usd or 0 for part in parts) == pytest.approx(expected, abs=1e-7)
            assert sum(part.tokens for part in parts) == sum(item.totals.tokens for item in own)
            assert sum(part.unpriced_calls for part in parts) == len(own)


def test_percentiles_are_those_of_every_call_however_the_calls_fall_into_runs():
    random = Random(3)
    runs = [
        run(n % 7, [call(model=f"m{k % 2}", seconds=random.expovariate(1)) for k in range(n)])
        for n in range(20)
    ]
    cuts = quantiles([item.seconds for own in runs for item in own.calls], n=20, method="inclusive")
    (row,) = trend(runs, WEEK).breakdowns["agent"].rows
    assert (row.now.p50_seconds, row.now.p95_seconds) == (round(cuts[9], 6), round(cuts[18], 6))


def test_ties_go_by_time_in_whatever_order_the_runs_arrive():
    runs = [
        run(
            day,
            edges=[EdgeResult(name, "lead", 1)],
            not_checked=[NotChecked(name, "derailment")],
            score=0.0,
            failed_by="score",
        )
        for day, name in enumerate("bca")
    ]
    for order in (runs, runs[::-1]):
        now = trend(iter(order), WEEK).now
        assert [edge.sender for edge in now.edges] == [gap.reason for gap in now.gaps] == list("bca")
        assert now.outcomes.latest_unexplained == runs[-1].id


def test_an_agent_is_counted_under_the_role_that_it_had_in_each_run():
    runs = [run(calls=[call(cost=1)], role="worker"), run(calls=[call(cost=2)], role="judge")]
    rows = trend(runs, WEEK).breakdowns["role"].rows
    assert [(row.name, row.now.cost_usd) for row in rows] == [("judge", 2), ("worker", 1)]


@pytest.mark.parametrize(
    ("runs", "tokens", "cost", "expected"),
    [
        (20, 1000, 1.0, (10, 0, 0)),
        (10, 3000, 3.0, (0, 20, 0)),
        (10, 1000, 0.5, (0, 0, -5)),
        (20, 500, 1.5, (10, -10, 20)),
    ],
)
def test_a_change_in_cost_goes_to_its_cause(runs, tokens, cost, expected):
    before = [run(-3, [call(cost=1.0)]) for _ in range(10)]
    change = trend(
        [*before, *(run(3, [call(tokens=tokens, cost=cost)]) for _ in range(runs))], WEEK
    ).cost_change
    assert (change.volume_usd, change.tokens_per_run_usd, change.price_usd) == expected
    assert change.total_usd == sum(expected) == runs * cost - 10


def test_unpriced_tokens_do_not_pass_for_a_lower_price():
    local = call(tokens=90_000, cost=None)
    change = trend([run(-3), run(3, [call(), local]), run(3, [local])], WEEK).cost_change
    assert (change.volume_usd, change.tokens_per_run_usd, change.price_usd) == (0, 0, 0)


def test_problems_are_ranked_by_runs_and_dollars():
    runs = [
        run(findings=[alarm("common"), alarm("common"), alarm("noise", severity="info")]) for _ in range(4)
    ]
    runs += [run(calls=[call(cost=1.0)], findings=[alarm("dear", 0.9), alarm("dear", 0.8)])]
    runs += [run(findings=[alarm("rare", severity="error")]), run(-2, findings=[alarm("rare")])]
    runs += [run(failed_by="error"), run(failed_by="error"), run(), run()]
    assert [(p.rule, p.runs, p.runs_before, p.wasted_usd) for p in trend(runs, WEEK).problems] == [
        ("dear", 1, 0, 0.9),
        ("common", 4, 0, None),
        ("run-error", 2, 0, 0.02),
        ("rare", 1, 1, None),
    ]


def test_the_examples_are_the_runs_that_wasted_most():
    runs = [run(findings=[alarm(wasted=n / 1000, message=str(n))]) for n in range(6)]
    (problem,) = trend(runs, WEEK).problems
    assert problem.examples == [item.id for item in runs[:2:-1]]
    assert problem.finding.message == "5"


def test_mast_shares_are_of_the_alarms_that_have_a_mode():
    findings = [alarm(mast="2.4")] * 3 + [alarm(mast="1.3"), alarm(), alarm(mast="3.1", severity="info")]
    modes = trend([run(findings=findings), run(-1, findings=[alarm(mast="1.1")])], WEEK).modes
    assert [(m.mast, m.share, m.runs, m.runs_before) for m in modes] == [
        ("2.4", 0.75, 1, 0),
        ("1.3", 0.25, 1, 0),
        ("1.1", 0, 0, 1),
    ]


def test_a_budget_with_no_count_is_in_neither_sum():
    counted = [call(thinking=Thinking(1000, None, tokens, "reported")) for tokens in (100, 1400)]
    blind = call(thinking=Thinking(8000))
    runs = [run(calls=calls, thinking_budget=3000) for calls in (counted, [counted[0], blind], [])]
    assert [(u.scope, u.budgets, u.unknown, u.over, u.utilisation) for u in trend(runs, WEEK).budgets] == [
        ("run", 3, 2, 0, 0.5),
        ("call", 4, 1, 1, 1600 / 3000),
    ]
    (use,) = trend([run(calls=[blind])], WEEK).budgets
    assert use.utilisation is use.spent_tokens is None


def test_what_each_effort_level_bought():
    spent = [("high", 0), ("high", 0), ("low", 50), ("low", 150), ("low", None), ("max", None)]
    calls = [call(thinking=Thinking(None, effort, tokens)) for effort, tokens in spent]
    efforts = trend([run(calls=calls)], WEEK).efforts
    assert [(use.effort, use.median_tokens, use.unknown, use.bought_nothing) for use in efforts] == [
        ("low", 100, 1, False),
        ("high", 0, 0, True),
        ("max", None, 1, False),
    ]


def traffic(random, runs_a_day):
    """Runs that arrive at random, vary in size, and thin out at weekends."""
    return [
        run(day, [call(tokens=int(random.lognormvariate(7, 0.5)))])
        for day in range(-7, 7)
        for _ in range(4 * runs_a_day)
        if random.random() < (0.25 if day % 7 < 5 else 0.08)
    ]


@pytest.mark.parametrize("runs_a_day", [1, 3, 20])
def test_steady_use_is_never_anomalous(runs_a_day):
    assert not any(trend(traffic(Random(seed), runs_a_day), WEEK).anomalies for seed in range(10))


def test_a_spike_names_its_agent_day_and_heaviest_run():
    runaway = run(2, [call(tokens=150_000), call("lead")])
    (found,) = trend([*traffic(Random(0), 20), runaway], WEEK).anomalies
    assert (found.agent, found.day, found.example) == ("scout", date(2026, 9, 30), runaway.id)


def test_a_weekly_batch_is_a_schedule_and_a_short_history_proves_nothing():
    steady = [run(day) for day in range(-7, 7) for _ in range(5)]
    batch = run(2, [call(tokens=150_000)])
    assert trend([*steady, batch], WEEK).anomalies
    assert trend([*steady, batch, run(-5, batch.calls)], WEEK).anomalies == []
    assert trend([run(0), run(1), batch], WEEK).anomalies is None
