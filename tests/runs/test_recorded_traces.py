"""Exact numbers on real frameworks' traces, and on known faults of other tracers."""

import json
import random
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

import agenttrace
from agenttrace.ingest.formats import read_paths
from agenttrace.model.results import known_sum

from support.traces import otlp_json

DATA = Path(__file__).parent / "data"
COUNTS = (
    "spans",
    "llm_calls",
    "errors",
    "input_tokens",
    "output_tokens",
    "cached_tokens",
    "reasoning_tokens",
)


def labels(suite):
    return json.loads((DATA / f"{suite}.json").read_text(encoding="utf-8"))


FRAMEWORKS, WIRINGS, DESKS = labels("frameworks"), labels("wirings"), labels("desk")
LABELS = FRAMEWORKS | WIRINGS | DESKS | labels("quirks")
TEAMS = [name for name, label in FRAMEWORKS.items() if "delegations" in label]


def files(name):
    return sorted(DATA.glob(f"*/{name}.*"))


@cache
def audited(name):
    return agenttrace.audit(files(name))


@pytest.mark.parametrize("name", LABELS)
def test_totals_are_exact(name):
    audit, label = audited(name), LABELS[name]
    totals = audit.totals
    got = {key: getattr(totals, key) for key in COUNTS}
    got |= {"runs": len(audit.runs), "priced": not totals.unpriced_calls}
    assert {key: got[key] for key in got if key in label} == {key: label[key] for key in got if key in label}
    if "cost_usd" in label:
        assert totals.cost_usd == pytest.approx(label["cost_usd"])
    assert audit.skipped == []


@pytest.mark.parametrize("name", TEAMS)
def test_the_team_is_rebuilt(name):
    label = FRAMEWORKS[name]
    (run,) = audited(name).runs
    lead = label["delegations"][0][0]
    assert {agent.name: agent.input_tokens for agent in run.agents} == label["input_tokens_by_agent"]
    assert {agent.name: agent.role for agent in run.agents if agent.role != "worker"} == {lead: "planner"}
    assert run.shape == "orchestrator"
    assert sorted((h.sender, h.receiver, h.kind) for h in run.handoffs) == sorted(
        handoff
        for _, worker in label["delegations"]
        for handoff in [(lead, worker, "brief"), (worker, lead, "reply")]
    )
    assert known_sum(agent.cost_usd for agent in run.agents) == pytest.approx(run.totals.cost_usd)


@pytest.mark.parametrize("name", [name for name in TEAMS if FRAMEWORKS[name].get("faults")])
def test_a_reply_is_what_the_lead_read_and_not_what_the_span_claims(name):
    (fault,) = FRAMEWORKS[name]["faults"]
    audit = audited(name)
    run = audit.load(audit.runs[0].id)
    (reply,) = [h for h in run.handoffs if h.sender.agent == fault["agent"]]
    assert any(fault["fact"].rstrip("%") in tool.text for tool in reply.sender.tool_calls if tool.is_work)
    assert reply.text.strip() in reply.received
    assert fault["fact"] not in reply.received
    assert reply.gap is None
    assert run.answer_step.agent == reply.receiver.agent


@pytest.mark.parametrize("name", [name for name, label in WIRINGS.items() if "shape" in label])
def test_every_wiring_of_one_team_tells_the_same_story(name):
    audit, label = audited(name), WIRINGS[name]
    (result,) = audit.runs
    assert {agent.name: agent.input_tokens for agent in result.agents} == label["input_tokens_by_agent"]
    assert result.shape == label["shape"]
    assert [f.agent for f in result.findings if f.rule == "handoff-loss"] == label["lost_by"]
    run = audit.load(result.id)
    assert "the ferry Solvei leave" in run.question
    assert run.answer.startswith("Solvei leaves Bergen on Saturday")
    assert {t.agent for t in run.tool_calls if t.name == "look_up_fare"} == {"fare_clerk"}
    (reply,) = [h for h in run.handoffs if (h.sender.agent, h.receiver.agent) == ("fare_clerk", "trip_lead")]
    assert (reply.kind, reply.gap) == ("reply", None)
    assert "NOK 1,280" in reply.text
    assert "NOK 1,280" in reply.received


@pytest.mark.parametrize("name", DESKS)
def test_every_recording_of_the_support_desk_tells_the_same_story(name):
    audit = audited(name)
    (result,) = audit.runs
    assert {a.name: a.role for a in result.agents} == {
        "desk": "planner",
        "billing": "worker",
        "shipping": "worker",
    }
    assert [(f.rule, f.agent) for f in result.findings] == [("handoff-loss", "billing")]
    # MLflow's LangChain tracer records no finish reason.
    assert [item.rule for item in result.not_checked] == ["output-truncated"] * (name == "mlflow_langgraph")
    run = audit.load(result.id)
    reply = "The refund for INV-2291 is approved and will be paid on 14 January 2027."
    assert run.question.startswith("For invoice INV-2291, how much is my refund")
    assert run.answer.startswith(reply)
    assert len(run.handoffs) == len(run.tool_calls) == 4
    assert [call.text for call in run.tool_calls if call.name == "ask_billing"] == [reply]


def stories(audit):
    return [story(audit, result) for result in audit.runs]


def story(audit, result):
    run = audit.load(result.id)
    return {
        "totals": [getattr(result.totals, key) for key in COUNTS],
        "ends": (run.question, run.answer),
        "agents": {agent.name: (agent.role, agent.input_tokens) for agent in result.agents},
        "handoffs": sorted((h.sender.agent, h.receiver.agent, h.kind, h.text) for h in run.handoffs),
        "tools": sorted(call.name for call in run.tool_calls),
        "findings": sorted((finding.rule, finding.agent) for finding in result.findings),
        "not checked": result.not_checked,
    }


@pytest.mark.parametrize("path", sorted(DATA.glob("reexported/*")), ids=lambda path: path.name)
def test_a_stay_in_another_back_end_changes_nothing(path):
    assert stories(agenttrace.audit(path)) == stories(audited(path.name.split(".")[1]))


def test_a_history_that_stayed_on_the_server_is_put_back():
    audit = audited("ms_agent_framework_responses-loss")
    last = audit.load(audit.runs[0].id).model_calls[-1]
    assert [message.role for message in last.inputs] == ["system", "user", "assistant", "tool", "tool"]
    assert [message.role for message in last.new_inputs] == ["tool", "tool"]


@pytest.mark.parametrize(
    ("name", "effort", "max_tokens", "budget"),
    [
        ("autogen-loss", "high", 8192, None),
        ("google_adk_legacy-loss", None, 8192, 6144),
        ("langgraph_openinference-loss", "high", 8192, None),
        ("litellm-loss", "high", 8192, None),
        ("openai_agents-loss", "high", 8192, None),
        ("langgraph_openinference_subagents-loss", "high", 8192, None),
        ("ms_agent_framework-loss", None, 8192, None),
        ("openai_agents_responses-loss", "high", 8192, None),
        ("pydantic_ai_thinking-loss", "high", 8192, None),
        ("strands-loss", None, None, None),
    ],
)
def test_what_was_requested(name, effort, max_tokens, budget):
    call = audited(name).runs[0].calls[0]
    assert (call.thinking.effort, call.max_tokens, call.thinking.budget) == (effort, max_tokens, budget)


def test_a_run_without_content_is_unchecked_and_not_healthy():
    (run,) = agenttrace.audit(files("google_adk_no_content-loss")).runs
    assert "handoff-loss" in {item.rule for item in run.not_checked}
    assert any("LiteLlm adapter" in note for note in run.notes)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "name",
    [
        "autogen_swarm-loss",
        "pydantic_ai-loss",
        "smolagents-loss",
        "strands-loss",
        "langgraph_two_instrumentors-loss",
        "parent-cycle",
        "two-instrumentors",
    ],
)
def test_shuffling_splitting_and_resending_change_nothing(name, seed, tmp_path):
    chance = random.Random(seed)
    spans = read_paths(files(name)).spans
    spans += chance.choices(spans, k=len(spans) // 2)
    chance.shuffle(spans)
    for part in range(4):
        (tmp_path / f"{part}.json").write_text(json.dumps(otlp_json(spans[part::4])))

    def results(paths):
        return [replace(run, source="") for run in agenttrace.audit(paths).runs]

    assert results(tmp_path) == results(files(name))
