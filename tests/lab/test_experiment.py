"""Through real litellm, against a scripted server whose replies depend on the prompt."""

import json
import re
import shutil
import threading
from pathlib import Path

import pytest
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF, ParentBased

from agenttrace.lab import prompts
from agenttrace.lab.teams import TEAMS
from agenttrace.lab.thinking import Dial
from agenttrace.pipeline.api import audit

from support.commands import agenttrace
from support.model_server import Failure, Reply

STORE = "agenttrace-experiment"
CLAUDE, GEMINI, GPT = "anthropic/claude-sonnet-4-5", "gemini/gemini-2.5-flash", "openai/gpt-5-mini"


def write_tasks(count):
    rows = [
        f"p{n},When does the ferry leave pier P{n}?,17:{n:02},"
        f'"Pier P{n} is on the east quay.\nIts ferry leaves at 17:{n:02}."'
        for n in range(1, count + 1)
    ]
    Path("tasks.csv").write_text("\n".join(["id,question,gold,context", *rows]))


def reader(request):
    """Answers with the time that is in its prompt, in the manner of its role."""
    gemini_system = request.body.get("system_instruction", {}).get("parts", [])
    text = "\n".join([request.text, *(part["text"] for part in gemini_system)])
    pier, time = re.search(r"P\d+", text), re.search(r"17:\d\d", text)
    pier, time = pier[0] if pier else "unknown", time[0] if time else "unknown"
    if "JSON list" in text:
        steps = [f"Find on which quay pier {pier} is.", f"Find when the ferry leaves pier {pier}."]
        return f"```json\n{json.dumps(steps)}\n```"
    if request.body.get("tools") and "[1]" not in text:
        return Reply(
            tool_calls=[("search", {"query": f"pier {pier}" if "quay" in text else f"ferry pier {pier}"})]
        )
    said = {
        "Find on which quay": f"Pier {pier} is on the east quay.",
        prompts.WORKER: f"The timetable says that the ferry leaves at {time}.",
        prompts.RESEARCHER: f"Passage 2 says that the ferry leaves at {time}.",
        prompts.EXTRACTOR: f"The facts: the pier is {pier}, and the departure is {time}.",
        prompts.SCEPTIC: f"I doubted the pier, but the facts support {time}.",
        prompts.SECOND_SOLVER: f"My colleagues' notes agree with the context.\nAnswer: {time}",
        prompts.DEBATERS[1]: f"No other departure is listed for this pier.\nAnswer: {time}",
        prompts.REBUTTAL: f"I have read my opponent's case, and keep my answer.\nAnswer: {time}",
        prompts.CITER: f"The ferry leaves at {time} [2].\nAnswer: {time}",
        prompts.REVIEWER: f"APPROVED. The context gives {time}.",
        "Reword": f"At what time is the sailing from pier {pier}?",
    }
    if prompts.EXECUTOR in text:
        said.pop("Find on which quay")
    usual = f"The context gives the ferry's departure as {time}.\nAnswer: {time}"
    return Reply(next((words for cue, words in said.items() if cue in text), usual), reasoning_tokens=20)


@pytest.fixture(autouse=True)
def _reader(server):
    server.script = reader


def experiment(*options, model=GPT, status=0):
    done = agenttrace("experiment", "tasks.csv", "--model", model, *options, "--json", "-")
    assert done.exit_code == status, done.output
    return json.loads(done.stdout or "null"), done.stderr


def test_every_team_is_recognised_as_its_own_shape_and_roles_and_keeps_to_its_budget(server):
    write_tasks(1)
    report, _ = experiment(*(f"--team={name}" for name in TEAMS), "--budget", 12000, model=GEMINI)
    found = audit(store=STORE)
    runs = {run.variant: run for run in found.runs}
    assert {name: (run.shape, [agent.role for agent in run.agents]) for name, run in runs.items()} == {
        "single": ("single", ["worker"]),
        "single-long": ("single", ["worker"]),
        "sequential": ("sequential", ["planner", "worker", "worker", "aggregator"]),
        "parallel": ("parallel", ["planner", "worker", "worker", "aggregator"]),
        "roles": ("sequential", ["worker"] * 4),
        "debate": ("debate", ["worker", "worker", "judge"]),
        "ensemble": ("ensemble", ["worker", "worker", "worker", "judge"]),
        "orchestrator": ("orchestrator", ["planner", "worker", "worker", "aggregator"]),
        "review": ("review loop", ["planner", "worker", "reviewer"]),
    }
    assert {
        name: [c.thinking.budget for c in run.calls if c.thinking.budget] for name, run in runs.items()
    } == {
        "single": [12000],
        "single-long": [12000],
        "sequential": [6000] * 2,
        "parallel": [6000] * 2,
        "roles": [3000] * 4,
        "debate": [3000] * 4,
        "ensemble": [4000] * 3,
        "orchestrator": [6000] * 4,
        "review": [3000] * 2,
    }
    temperatures = [served.request.body["generationConfig"]["temperature"] for served in server.ledger]
    assert [value for value in temperatures if value] == [0.7] * 3
    assert {run.score for run in found.runs} == {1}
    assert runs["orchestrator"].totals.tool_calls == 2
    assert (found.totals.llm_calls, found.totals.input_tokens) == (
        len(server.ledger),
        server.totals()["input_tokens"],
    )
    assert len(report["comparisons"]) == len(TEAMS) - 1


def test_it_ends_in_a_comparison_of_what_the_server_really_served(server):
    server.script = lambda request: "Answer: noon" if prompts.SOLVER in request.text else reader(request)
    write_tasks(10)
    (it,) = experiment("-o", "page.html")[0]["comparisons"]
    tokens = [
        (prompts.SOLVER in s.request.text, s.reply.input_tokens + s.reply.output_tokens)
        for s in server.ledger
    ]
    alone, together = (sum(count for single, count in tokens if single is side) for side in (True, False))
    assert (it["variant"], it["pairs"], it["score_diff"], it["verdict"]) == ("sequential", 10, 1, "better")
    assert it["token_ratio"] == pytest.approx(together / alone)
    assert "extra compute may explain the gain" in Path("page.html").read_text()


def test_trials_run_at_the_same_time(server):
    meeting = threading.Barrier(4, timeout=60)
    server.script = lambda request: (meeting.wait(), reader(request))[1]
    write_tasks(2)
    assert experiment("--team", "single-long", "--concurrency", 4)[0]["comparisons"][0]["pairs"] == 2


def test_a_second_run_does_only_what_is_new_or_failed(server):
    write_tasks(3)
    server.script = lambda request: Failure(400, "Refused.") if "P2" in request.text else reader(request)
    report, stderr = experiment("--team", "single-long", status=2)
    assert report["comparisons"][0]["pairs"] == 2
    assert re.search("2 of the trials did not finish.*task p2.*Refused", report["notes"][-1])

    server.script, server.ledger = reader, []
    write_tasks(4)
    report, stderr = experiment("--team", "single-long")
    assert "4 of 8 trials to run" in stderr
    assert sorted(re.search(r"P\d", s.request.text)[0] for s in server.ledger) == ["P2", "P2", "P4", "P4"]
    assert report["comparisons"][0]["pairs"] == 4

    assert "8 of 8 trials to run" in experiment("--team", "single-long", model=GEMINI)[1]


def test_spend_never_passes_the_cap_and_the_rest_can_be_resumed(server):
    # Each call costs $0.075 and a little, and could cost $0.077.
    server.script = lambda request: Reply(reader(request).text, output_tokens=5000)
    write_tasks(6)
    options = "--team", "single-long", "--budget", 1024, "--max-cost", 0.5
    report, _ = experiment(*options, model=CLAUDE)
    assert len(server.ledger) == 6
    assert audit(store=STORE).totals.cost_usd <= 0.5
    assert "--max-cost" in report["notes"][0]
    assert experiment(*options, model=CLAUDE)[0]["comparisons"][0]["pairs"] == 6
    assert len(server.ledger) == 12


def test_a_budget_below_the_providers_minimum_is_raised_and_said_to_be(server):
    write_tasks(1)
    report, stderr = experiment("--team", "roles", "--budget", 2000, model=CLAUDE)
    assert "no budget under 1,024 tokens" in stderr
    assert "as low as 500" in report["notes"][0]
    sent = sorted(served.request.body["thinking"]["budget_tokens"] for served in server.ledger)
    assert sent == [1024] * 4 + [2000]
    assert sorted(call.thinking.budget for run in audit(store=STORE).runs for call in run.calls) == sent
    assert not any("temperature" in served.request.body for served in server.ledger)


def test_agents_that_are_given_no_thinking_leave_the_teams_thinking_known():
    write_tasks(1)
    for model in (CLAUDE, GEMINI):
        (it,) = experiment("--match", "thinking_tokens", model=model)[0]["comparisons"]
        assert it["spend"]["thinking_tokens"]["variant"] is not None


def test_a_model_that_takes_only_levels_is_sent_levels(server):
    write_tasks(1)
    assert "takes only effort levels" in experiment("--budget", 4096)[1]
    calls = [call for run in audit(store=STORE).runs for call in run.calls]
    sent = sorted(served.request.body["reasoning_effort"] for served in server.ledger)
    assert (
        sent
        == sorted(call.thinking.effort for call in calls)
        == ["high", "medium", "medium", "minimal", "minimal"]
    )
    assert {call.thinking.budget for call in calls} == {None}


@pytest.mark.parametrize(
    ("model", "tokens", "sent"),
    [
        ("anthropic/claude-opus-4-7", 1200, {"reasoning_effort": "low"}),
        (CLAUDE, 0, {"reasoning_effort": "none", "max_tokens": 4096, "temperature": 0}),
        (
            "gemini/gemini-2.5-pro",
            0,
            {"thinking": {"type": "enabled", "budget_tokens": 128}, "max_tokens": 4224, "temperature": 0},
        ),
        (
            "hosted_vllm/qwen",
            500,
            {"extra_body": {"thinking_token_budget": 500}, "max_tokens": 4596, "temperature": 0},
        ),
        ("openai/gpt-4o", 5000, {"temperature": 0}),
    ],
)
def test_each_kind_of_model_is_asked_in_its_own_way(model, tokens, sent):
    assert Dial.of(model).request(tokens, 0) == sent


def test_each_condition_is_compared_on_its_own_and_a_paraphrase_is_made_once(server):
    write_tasks(2)
    options = "--team", "single-long", "--degrade", "mask:1", "--paraphrase"
    report, _ = experiment(*options)
    assert [(it["condition"], it["pairs"], it["variant_score"]) for it in report["comparisons"]] == [
        ("intact", 2, 1),
        ("mask:1", 2, 0),
        ("paraphrase", 2, 1),
    ]
    assert sum("the sailing" in served.request.text for served in server.ledger) == 4
    assert experiment(*options)[0] == report
    assert len(server.ledger) == 14

    shutil.rmtree(f"{STORE}/cache")
    server.script = lambda request: "In other words, when?"
    assert experiment(*options)[0] == report


def test_one_blind_rubric_grades_every_variant_at_no_cost_to_it(server):
    def script(request):
        if "Be lenient." in request.text:
            return "**INCORRECT**" if "P2" in request.text else "Correct."
        return "Answer: just after five"

    server.script = script
    write_tasks(2)
    report, _ = experiment("--team", "single-long", "--judge", "openai/gpt-4o", "--rubric", "Be lenient.")
    assert report["comparisons"][0]["variant_score"] == report["comparisons"][0]["baseline_score"] == 0.5
    graded = [served.request.text for served in server.ledger if served.request.model == "gpt-4o"]
    assert (len(graded), len(set(graded))) == (4, 2)
    assert [run.totals.llm_calls for run in audit(store=STORE).runs if run.variant] == [1] * 4


def test_a_trial_that_sampling_would_drop_is_not_paid_for(server, monkeypatch):
    monkeypatch.setattr(ParentBased, "should_sample", lambda self, *span: ALWAYS_OFF.should_sample(*span))
    write_tasks(1)
    assert "unset OTEL_TRACES_SAMPLER" in experiment(status=2)[1]
    assert not server.ledger


def test_an_unreadable_grade_is_no_score():
    write_tasks(1)
    assert "neither CORRECT nor INCORRECT" in experiment("--judge", GPT, status=2)[1]


def test_the_users_function_is_a_variant_whose_calls_are_recorded_and_paid_for(server, monkeypatch):
    monkeypatch.syspath_prepend("nowhere")  # So that the change to sys.path is undone.
    Path("ferry_app.py").write_text(
        "import litellm\n"
        "def answer(question, context, model, budget):\n"
        "    messages = [{'role': 'user', 'content': f'{budget} {question} {context}'}]\n"
        "    return litellm.completion(model=model, messages=messages).choices[0].message.content\n"
        "async def guess(question, context, model, budget):\n"
        "    return '17:01'\n"
    )
    server.script = lambda request: Reply(reader(request).text, output_tokens=100_000)
    write_tasks(4)
    options = "--baseline", "ferry_app:guess", "--team", "ferry_app:answer", "--concurrency", 1
    report, stderr = experiment(*options, "--max-cost", 0.5)
    (it,) = report["comparisons"]
    assert (it["pairs"], it["variant_score"], it["baseline_score"]) == (2, 1, 0.5)
    assert server.ledger[0].request.text.startswith("4096 When does")
    assert "Spent $0.40" in stderr


def test_a_bad_key_stops_everything_at_once(server):
    server.script = lambda request: Failure(401, "Incorrect API key.")
    write_tasks(10)
    assert "Incorrect API key" in experiment("--concurrency", 1, status=2)[1]
    assert len(server.ledger) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--team", "swarm"], "there is no team 'swarm'"),
        (["--team", "no_such_module:run"], "cannot load no_such_module:run"),
        (["--team", "json:loads"], "must take (question, context, model, budget)"),
        (["--team", "single"], "other than the baseline"),
        (["--model", "openai/homemade", "--max-cost", "1"], "--max-cost needs the price"),
        (["--max-cost", "0.0001"], "--max-cost"),
    ],
)
def test_a_mistake_is_reported_before_anything_is_spent(server, monkeypatch, options, message):
    monkeypatch.syspath_prepend("nowhere")
    write_tasks(1)
    assert message in experiment(*options, status=2)[1]
    assert server.ledger == []
