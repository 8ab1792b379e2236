import pytest

from agenttrace.analyzers.analysis import Analyzer
from agenttrace.analyzers.compare.study import compare
from agenttrace.model.errors import AgentTraceError
from agenttrace.settings import Settings

from support.traces import Trace

ANALYZER = Analyzer(Settings())
QUESTION = "What time does the last ferry leave?"


def attempt(variant, task, score, *, budget=None, content=False, **call):
    trace = Trace(
        content=content, variant=variant, task_id=task and f"t{task:02}", score=score, budget=budget
    )
    with trace.agent("solver", QUESTION) as solver:
        solver.say("At 17:30.", **{"input_tokens": 100, "output_tokens": 100, "finish": ["stop"], **call})
    return trace


def many(variant, right, tasks=20, **options):
    return [attempt(variant, task, float(task <= right), **options) for task in range(1, tasks + 1)]


def study(traces, baseline="single", **options):
    runs = {trace.id: trace.run() for trace in traces}
    return compare([ANALYZER.analyze(run) for run in runs.values()], runs.__getitem__, baseline, **options)


def comparison(traces, **options):
    (only,) = study(traces, **options).comparisons
    return only


def test_a_gain_bought_with_more_tokens_is_said_to_be():
    it = comparison(many("single", 8) + many("team", 18, input_tokens=500, seconds=4))
    assert (it.pairs, it.score_diff, it.verdict) == (20, 0.5, "better")
    assert (it.token_ratio, it.time_ratio) == (3, 4)
    assert (it.spend["input_tokens"].ratio, it.spend["output_tokens"].ratio) == (5, 1)
    assert it.spend["cost_usd"].ratio == pytest.approx((500 * 0.15 + 100 * 0.6) / (100 * 0.15 + 100 * 0.6))
    assert it.score_per_1k_tokens == pytest.approx({"variant": 1.5, "baseline": 2})
    assert it.matched == {"thinking_tokens": False, "tokens": False, "tool_calls": True, "time": False}
    assert not it.budget_matched
    assert "3.00× the tokens, so extra compute may explain the gain" in it.summary


def test_another_axis_can_be_the_one_that_must_match():
    traces = many("single", 8, reasoning_tokens=50) + many("team", 18, input_tokens=500, reasoning_tokens=52)
    it = comparison(traces, match="thinking_tokens")
    assert it.budget_matched
    assert "extra compute" not in it.summary


@pytest.mark.parametrize(("tokens", "matched"), [(79, False), (80, True), (120, True), (121, False)])
def test_spend_matches_within_ten_percent(tokens, matched):
    assert (
        comparison(many("single", 1, 2) + many("team", 1, 2, input_tokens=tokens)).budget_matched is matched
    )


def test_a_cheaper_winner_and_a_dearer_loser_are_not_explained_by_compute():
    assert "wins on both" in comparison(many("single", 2, 12) + many("team", 12, 12, input_tokens=10)).summary
    assert "still lost" in comparison(many("single", 12, 12) + many("team", 2, 12, input_tokens=900)).summary


def test_repeats_are_averaged_before_scores_and_spend_are_compared():
    repeats = [attempt("team", 1, score) for score in (1.0, 1.0, 1.0, 0.0)]
    it = comparison([*repeats, attempt("team", 2, 0.0), *many("single", 0, 2)])
    assert (it.pairs, it.score_diff, it.token_ratio) == (2, 0.375, 1)


def test_ratios_are_of_totals_and_only_over_paired_tasks():
    ours = [
        attempt("team", task, 1.0, input_tokens=tokens) for task, tokens in ((1, 300), (2, 700), (3, 9999))
    ]
    theirs = [
        attempt("single", task, 1.0, input_tokens=tokens) for task, tokens in ((1, 100), (2, 700), (4, 1))
    ]
    it = comparison(ours + theirs)
    assert it.token_ratio == 1200 / 1000
    assert it.unpaired == {"variant": ["t03"], "baseline": ["t04"]}
    assert it.verdict == "inconclusive"
    assert "at least 10 pairs are needed" in it.summary


def test_unknown_spend_is_not_zero_and_never_matches():
    it = comparison(many("single", 2, 12) + many("team", 12, 12, input_tokens=None, output_tokens=None))
    assert (it.token_ratio, it.budget_matched, it.spend["tokens"].matched) == (None, False, None)
    assert "do not record enough" in it.summary


def test_a_rate_limited_call_does_not_make_a_runs_spend_unknown():
    retried = Trace(variant="team", task_id="t01", score=1.0)
    with retried.agent("solver", QUESTION) as solver:
        solver.say("", error="429", input_tokens=None, output_tokens=None)
        solver.say("At 17:30.", input_tokens=300, output_tokens=100)
    assert comparison([retried, attempt("single", 1, 1.0)]).token_ratio == 2


def test_a_failed_tool_does_not_make_an_uncounted_call_free():
    trace = Trace(variant="team", task_id="t01", score=1.0)
    with trace.agent("solver", QUESTION) as solver:
        solver.tool("timetable", {}, "", error="Timed out.", input_tokens=100, output_tokens=100)
        solver.say("At 17:30.", input_tokens=None, output_tokens=None)
    it = comparison([trace, attempt("single", 1, 1.0)])
    assert (it.token_ratio, it.budget_matched) == (None, False)


def test_scored_runs_with_no_variant_are_counted():
    (note,) = study([*many("single", 1, 2), *many("team", 1, 2), attempt(None, 3, 1.0)]).notes
    assert note.startswith("Left out 1 run with a task id and a score but no variant")


def test_workflows_that_were_averaged_as_repeats_are_named():
    masked = attempt("team", 1, 0.0)
    masked.root.attributes["gen_ai.workflow.name"] = "masked"
    (note,) = study([*many("single", 1, 2), *many("team", 1, 2), masked]).notes
    assert "'masked' and 'team'" in note


def test_runs_without_a_score_are_counted():
    found = study([*many("single", 1, 2), attempt("team", 1, 1.0), attempt("team", 2, None)])
    assert found.comparisons[0].pairs == 1
    assert "Left out 1 of the 2 runs of team" in found.notes[0]


def test_variants_with_no_task_in_common():
    it = comparison([attempt("single", 1, 1.0), attempt("team", 2, 1.0)])
    assert (it.pairs, it.score_diff, it.ci95, it.verdict) == (0, None, None, "inconclusive")


def test_budgets_give_curves_and_are_paired_like_with_like():
    found = study(
        many("single", 1, 4, budget=1000, reasoning_tokens=40)
        + many("single", 2, 4, budget=4000, reasoning_tokens=60)
        + many("single", 4, 4, budget=9000, reasoning_tokens=90)
        + many("team", 3, 4, budget=1000, reasoning_tokens=80)
        + many("team", 3, 4, budget=4000, reasoning_tokens=100)
    )
    (it,) = found.comparisons
    assert (it.pairs, it.score_diff, it.spend["thinking_tokens"].ratio) == (4, 0.375, 1.8)
    assert [(at.budget, at.score_diff) for at in it.by_budget] == [(1000, 0.5), (4000, 0.25)]
    assert [
        (p.budget, p.spend["thinking_tokens"], p.score) for p in found.curves if p.variant == "single"
    ] == [
        (1000, 40, 0.25),
        (4000, 60, 0.5),
        (9000, 90, 1),
    ]


def test_variants_at_different_budgets_still_pair():
    assert comparison(many("single", 1, 3, budget=1000) + many("team", 1, 3, budget=4000)).pairs == 3


def ferry(variant, task, *, finds=True, keeps=True):
    trace = Trace(variant=variant, task_id=f"t{task:02}", score=float(finds and keeps), gold="17:30")
    record = "The last ferry leaves Oban at 17:30." if finds else "No timetable is available."
    words = record if keeps else "Ferries run until the evening."
    with trace.agent("lead", QUESTION) as lead:
        if variant == "single":
            lead.tool("timetable", {}, record)
            lead.say(words, thinking=record)
            return trace
        with lead.delegate("scout", "Find what time the last ferry leaves.") as scout:
            scout.tool("timetable", {}, record)
            scout.say(words, thinking=record)
        lead.say(words)
    return trace


@pytest.fixture(scope="module")
def ferries():
    alone = [ferry("single", task, finds=task > 4) for task in range(1, 11)]
    return alone + [ferry("team", task, finds=task > 2, keeps=task != 10) for task in range(1, 11)]


def test_the_four_buckets(ferries):
    buckets = comparison(ferries).buckets
    assert {name: [task.task_id for task in bucket.tasks] for name, bucket in buckets.items()} == {
        "only_variant": ["t03", "t04"],
        "only_baseline": ["t10"],
        "both": ["t05", "t06", "t07", "t08", "t09"],
        "neither": ["t01", "t02"],
    }
    lost = buckets["only_baseline"]
    assert lost.tasks[0].variant_runs == [ferries[-1].id]
    assert (lost.variant.gold_dropped, lost.variant.gold_runs, lost.baseline.gold_dropped) == (1, 1, 0)
    assert buckets["neither"].variant.gold_dropped == 0
    # Oban and 17:30. Of last, ferry, leaves and oban, the question has the first two.
    assert (lost.baseline.entities, lost.baseline.question_overlap) == (2, 0.5)
    assert buckets["neither"].baseline.entities == 0


@pytest.mark.parametrize("baseline", ["single", "team"])
def test_the_break_even_loss_stands_beside_the_measured_one(ferries, baseline):
    even = comparison(ferries, baseline=baseline).break_even
    assert (even.s1, even.s2, even.measured_loss, even.facts) == (0.6, 0.8, 1 / 8, 8)
    assert even.break_even_loss == pytest.approx(0.25)


def test_two_prompts_of_one_agent_have_no_break_even():
    assert comparison(many("single", 1, 2) + many("terse", 1, 2)).break_even is None


@pytest.mark.parametrize(
    ("traces", "message"),
    [
        ([attempt(None, 1, 1.0)], "no run has a variant"),
        ([attempt("a", 1, 1.0), attempt("b", 1, 1.0)], "no run has the variant 'single'. There are: a, b"),
        ([attempt("single", 1, 1.0)], "the only variant"),
        ([attempt("single", 1, None), attempt("team", None, 1.0)], "both a task_id and a score"),
    ],
)
def test_what_cannot_be_compared_is_refused(traces, message):
    with pytest.raises(AgentTraceError, match=message):
        study(traces)
