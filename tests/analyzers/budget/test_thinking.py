from dataclasses import replace

import pytest

from agenttrace.analyzers import budget
from agenttrace.model.results import Thinking
from agenttrace.model.steps import ModelCall, Request, Usage

from support.traces import Trace

THOUGHT = "abc " * 100


def call(usage, reasoning="", **request):
    return ModelCall(span_id="a", agent="a", usage=usage, reasoning=reasoning, request=Request(**request))


@pytest.mark.parametrize(
    ("usage", "reasoning", "expected"),
    [
        (Usage(reasoning_tokens=900), THOUGHT, (900, "reported", 100)),
        (Usage(reasoning_tokens=0), "", (0, "reported", None)),
        (Usage(reasoning_tokens=0), "\n\n", (0, "reported", None)),
        (Usage(reasoning_tokens=0), THOUGHT, (100, "estimated", 100)),
        (Usage(reasoning_estimate=80), "", (80, "estimated", None)),
        (Usage(output_tokens=60), THOUGHT, (60, "estimated", 100)),
        (Usage(), "思考" * 50, (75, "estimated", 75)),
        (Usage(output_tokens=500), "", (None, "unknown", None)),
    ],
)
def test_each_count_says_where_it_came_from(usage, reasoning, expected):
    item = budget.thinking(call(usage, reasoning))
    assert (item.tokens, item.basis, item.visible_tokens) == expected


def test_requests_are_normalised():
    assert budget.thinking(call(Usage(), thinking_budget=-1, effort="HIGH")) == Thinking(effort="high")
    assert budget.thinking(call(Usage(), thinking_budget=0)).budget == 0


def result(*calls, **run):
    trace = Trace(**run)
    for agent, attributes in calls:
        with trace.agent(agent, "Work it out.") as speaker:
            speaker.say(attributes.pop("text", "Done."), **{"output_tokens": 50_000, **attributes})
    return trace.result()


@pytest.mark.parametrize("text", [f"<think>{THOUGHT}</think>Four.", f"{THOUGHT}</think>Four."])
def test_think_blocks_are_visible_thinking(text):
    (only,) = result(("solver", {"text": text})).calls
    assert (only.thinking.tokens, only.thinking.basis) == (100, "estimated")


def test_utilisation_leaves_out_calls_whose_count_is_unknown():
    run = result(
        ("a", {"budget": 1000, "reasoning_tokens": 300}),
        ("a", {"budget": 1000, "thinking": THOUGHT}),
        ("a", {"budget": 8000}),
        ("b", {"budget": 1000, "model": "other"}),
    )
    a, b = budget.by_agent(run.calls)
    assert (a.requested, a.reported, a.estimated, a.unknown_calls, a.visible) == (10_000, 300, 100, 1, 100)
    assert (a.tokens, a.basis, a.utilisation) == (400, "estimated", 0.2)
    assert (b.tokens, b.basis, b.utilisation) == (None, "unknown", None)
    assert [(use.name, use.calls) for use in budget.by_model(run.calls)] == [("gpt-4o-mini", 3), ("other", 1)]


def test_a_run_is_set_against_its_own_budget_only_if_every_call_is_known():
    counted = [(agent, {"budget": 1000, "reasoning_tokens": 900}) for agent in "ab"]
    use = budget.of_run(result(*counted, budget=1000))
    assert (use.requested, use.utilisation) == (1000, 1.8)
    assert budget.of_run(result(*counted, ("c", {}), budget=1000)).utilisation is None
    assert budget.of_run(replace(result(*counted, budget=1000), complete=False)).utilisation is None
    assert budget.of_run(result(*counted)).utilisation == 0.9


def test_effort_levels_are_listed_in_order_with_their_flags():
    counts = {"xhigh": [None, None, 0], "high": [0, 0], "low": [0], "medium": [200, 250, 300, 350, 9000]}
    calls = [("a", {"effort": effort, "reasoning_tokens": n}) for effort in counts for n in counts[effort]]
    rows = budget.by_effort(result(*calls, ("a", {})).calls)
    assert [(row.effort, row.median_tokens, row.bought_nothing) for row in rows] == [
        ("low", 0, False),
        ("medium", 300, False),
        ("high", 0, True),
        ("xhigh", 0, False),
    ]
    assert [call.thinking.tokens for row in rows for call in row.outliers] == [9000]
