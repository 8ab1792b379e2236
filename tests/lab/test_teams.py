"""How the teams cope with replies that go off script. test_experiment.py runs them through litellm."""

import pytest

from agenttrace.lab import prompts, teams
from agenttrace.lab.model import MAX_TOOL_ROUNDS, Limits, Model, Reply, Task, assistant_message
from agenttrace.lab.search import search_tool
from agenttrace.model.steps import ToolRequest


class Scripted(Model):
    def __init__(self, replies):
        self.replies, self.calls = replies, []

    def reply(self, messages, thinking, temperature, tools):
        self.calls.append((messages[0]["content"], messages[-1]["content"], thinking))
        said = self.replies.get(messages[0]["content"], "Done.")
        text, requests = ("", [said]) if isinstance(said, ToolRequest) else (said, [])
        return Reply(text, assistant_message(text, requests), requests, thinking_tokens=400)

    def heard_by(self, instructions):
        return [(words, thinking) for system, words, thinking in self.calls if system == instructions]


@pytest.mark.parametrize(
    ("plan", "briefs"),
    [
        ("I cannot plan this.", [("Why?", 1200)]),
        ("[]", [("Why?", 1200)]),
        ('Here: [{"step": "a"}]', [('{"step": "a"}', 1200)]),
        ('["a", "b", "c", "d"]', [("a", 400), ("b", 400), ("c d", 400)]),
    ],
)
def test_any_plan_leads_to_work_within_the_limits(plan, briefs):
    model = Scripted({prompts.PARALLEL_PLANNER: plan})
    teams.parallel(Task("Why?"), model, Limits(1200))
    assert sorted(model.heard_by(prompts.WORKER)) == briefs


def test_review_stops_at_its_cap_and_the_executor_hears_the_review():
    model = Scripted({prompts.REVIEWER: "NOT APPROVED: show the sum."})
    assert teams.review(Task("Why?"), model, Limits(1200, rounds=3)) == "Done."
    turns = model.heard_by(prompts.EXECUTOR)
    assert ["show the sum" in words for words, _ in turns] == [False, True, True]
    assert sum(thinking for *_, thinking in model.calls) == 1200


@pytest.mark.parametrize(
    ("request_", "result"),
    [
        (ToolRequest("search", '{"query": "ferry"}'), "[2] The ferry is at 17:30."),
        (ToolRequest("search", '{"query": "zebra"}'), "No passage matches."),
        (ToolRequest("search", "{not json"), "Error: JSONDecodeError"),
        (ToolRequest("browse", '{"query": "ferry"}'), "Error: KeyError"),
    ],
)
def test_a_model_that_never_stops_asking_for_tools_is_cut_off_and_its_thinking_runs_down(request_, result):
    model = Scripted({prompts.SOLVER: request_})
    task = Task("When?", tools=[search_tool("The bus is at noon. The ferry is at 17:30.")])
    teams.single(task, model, Limits(1000))
    assert len(model.calls) == MAX_TOOL_ROUNDS + 1
    assert model.calls[1][1].startswith(result)
    assert [thinking for *_, thinking in model.calls[:5]] == [1000, 600, 200, 1, 1]
