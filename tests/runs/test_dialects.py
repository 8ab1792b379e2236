"""Layouts of which there is no recorded trace, written from their documented attributes."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agenttrace.ingest.runs import build_runs
from agenttrace.model.spans import LogRecord, Span, Telemetry
from agenttrace.model.steps import Usage
from agenttrace.pipeline.job import Job
from agenttrace.settings import Settings


def span(span_id, parent, name, start, end, attributes, **fields):
    return Span("t", span_id, parent, name, start * 10**9, end * 10**9, attributes, **fields)


def run_of(*spans, logs=()):
    (run,) = build_runs(Telemetry(list(spans), list(logs)), Settings())
    return run


def input_tokens(run):
    return [(call.agent, call.usage.input_tokens) for call in run.model_calls]


def test_a_claude_code_subagent():
    def request(tokens, **more):
        return {"model": "claude-sonnet-4-5", "input_tokens": tokens, "output_tokens": 5, **more}

    run = run_of(
        span("1", None, "claude_code.interaction", 0, 9, {"user_prompt": "<REDACTED>"}),
        span("2", "1", "claude_code.llm_request", 0, 1, request(10, cache_read_tokens=5, effort="high")),
        span("3", "1", "claude_code.tool", 1, 5, {"tool_name": "Task", "subagent_type": "Explore"}),
        span("4", "3", "claude_code.tool.execution", 1, 5, {"success": True}),
        span("5", "4", "claude_code.llm_request", 2, 3, request(20, agent_id="a1")),
        span("6", "4", "claude_code.tool", 3, 4, {"tool_name": "Bash", "agent_id": "a1"}),
        span("7", "6", "claude_code.tool.execution", 3, 4, {"success": False, "error": "exit 1"}),
        span("8", "1", "claude_code.llm_request", 5, 6, request(30)),
    )
    assert input_tokens(run) == [("claude_code", 15), ("Explore", 20), ("claude_code", 30)]
    assert [(tool.name, tool.error) for tool in run.tool_calls] == [("Task", None), ("Bash", "exit 1")]
    assert (len(run.handoffs), len(run.failures), run.question) == (2, 1, "")


def test_the_ai_sdks_own_spans():
    def ai(operation, **values):
        return {"ai.operationId": f"ai.{operation}"} | {
            f"ai.{k.replace('_', '.')}": v for k, v in values.items()
        }

    asked = json.dumps([{"toolCallId": "c1", "toolName": "clock", "input": "{}"}])
    prompt = json.dumps([{"role": "user", "content": [{"type": "text", "text": "When?"}]}])
    step = {
        "model_id": "gpt-5-mini",
        "prompt_messages": prompt,
        "usage_inputTokens": 90,
        "usage_outputTokens": 9,
    }
    run = run_of(
        span("1", None, "a", 0, 3, ai("streamText", telemetry_functionId="desk", usage_inputTokens=180)),
        span("2", "1", "b", 0, 2, ai("streamText.doStream", **step, response_toolCalls=asked)),
        span("3", "2", "c", 1, 2, ai("toolCall", toolCall_name="clock", toolCall_result="09:40")),
        span(
            "4",
            "1",
            "b",
            2,
            3,
            ai("streamText.doStream", **step, usage_cachedInputTokens=64, response_text="Soon"),
        ),
    )
    assert input_tokens(run) == [("desk", 90), ("desk", 90)]
    assert [(tool.name, tool.text, tool.call_id) for tool in run.tool_calls] == [("clock", "09:40", "c1")]
    assert (run.question, run.answer, run.model_calls[1].usage.cached_tokens) == ("When?", "Soon", 64)


@pytest.mark.parametrize(
    "recorded", [{}, {"prompt": 900, "completion": 7}, {"prompt": 1700, "completion": 7}]
)
def test_anthropics_own_usage_object_proves_what_the_input_was(recorded):
    usage = {
        "input_tokens": 900,
        "output_tokens": 7,
        "cache_read_input_tokens": 500,
        "cache_creation_input_tokens": 300,
    }
    values = {
        "openinference.span.kind": "LLM",
        "output.value": json.dumps({"type": "message", "usage": usage}),
    }
    values |= {f"llm.token_count.{name}": count for name, count in recorded.items()}
    assert run_of(span("1", None, "llm", 0, 1, values)).model_calls[0].usage == Usage(1700, 7, 500, 300)


def test_mlflows_own_spans_repeat_usage_and_leave_anthropics_cache_out():
    def encoded(kind, **values):
        return {f"mlflow.{key}": json.dumps(value) for key, value in {"spanType": kind, **values}.items()}

    counts = {"input_tokens": 900, "output_tokens": 7}
    usage = {"chat.tokenUsage": counts}
    request = {"model": "claude-sonnet-4-5", "messages": [{"role": "user", "content": "When?"}]}
    response = {"role": "assistant", "content": "09:40", "usage": counts | {"cache_read_input_tokens": 500}}
    run = run_of(
        span("1", None, "desk", 0, 2, encoded("AGENT", **usage)),
        span(
            "2", "1", "create", 0, 1, encoded("CHAT_MODEL", spanInputs=request, spanOutputs=response, **usage)
        ),
    )
    assert (run.question, run.answer, input_tokens(run)) == ("When?", "09:40", [("desk", 1400)])
    assert run.model_calls[0].model == "claude-sonnet-4-5"


def test_the_workflows_reply_stands_in_for_an_output_that_was_not_recorded():
    run = run_of(
        span(
            "1",
            None,
            "w",
            0,
            2,
            {"gen_ai.operation.name": "invoke_workflow", "gen_ai.output.messages": "09:40"},
        ),
        span("2", "1", "chat", 0, 1, {"gen_ai.operation.name": "chat", "gen_ai.input.messages": "When?"}),
    )
    assert run.answer == "09:40"


def test_a_span_that_lost_its_kind_to_the_attribute_limit_is_still_a_call():
    values = {"llm.token_count.prompt": 9, "llm.token_count.completion": 1}
    assert input_tokens(run_of(span("1", None, "llm", 0, 1, values))) == [("agent", 9)]


def test_messages_in_old_style_log_records_even_when_resent():
    logs = [
        LogRecord("t", "1", "gen_ai.user.message", 1, {}, {"content": "When?"}),
        LogRecord(
            "t", "1", "gen_ai.choice", 2, {}, {"finish_reason": "stop", "message": {"content": "09:40"}}
        ),
    ]
    values = {"gen_ai.system": "openai", "gen_ai.request.model": "gpt-4o", "gen_ai.usage.prompt_tokens": 9}
    run = run_of(span("1", None, "chat", 0, 1, values), logs=logs * 2)
    assert (run.question, run.answer, input_tokens(run)) == ("When?", "09:40", [("agent", 9)])


@pytest.mark.parametrize(
    ("parameters", "budget", "effort"),
    [
        ({"thinking": {"type": "enabled", "budget_tokens": 2048}}, 2048, None),
        ({"output_config": {"effort": "max"}}, None, "max"),
        ({"config": {"thinking_config": {"thinking_level": "LOW"}}}, None, "low"),
        ({"thinking_config": {"thinking_budget": -1}}, None, None),
    ],
)
def test_each_providers_way_of_asking_for_thinking(parameters, budget, effort):
    values = {"openinference.span.kind": "LLM", "llm.invocation_parameters": json.dumps(parameters)}
    request = run_of(span("1", None, "llm", 0, 1, values)).model_calls[0].request
    assert (request.thinking_budget, request.effort) == (budget, effort)


KEYS = [
    "gen_ai.operation.name",
    "openinference.span.kind",
    "traceloop.span.kind",
    "gen_ai.agent.name",
    "gen_ai.tool.name",
    "gen_ai.request.model",
    "gen_ai.usage.input_tokens",
    "gen_ai.usage.output_tokens",
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.input.messages",
    "gen_ai.output.messages",
    "gen_ai.tool.definitions",
    "gen_ai.tool.call.arguments",
    "metadata",
    "gen_ai.tool.call.result",
    "gen_ai.prompt.0.content",
    "llm.input_messages.0.message",
    "llm.invocation_parameters",
    "llm.tools",
    "input.value",
    "output.value",
    "llm.request.type",
    "gcp.vertex.agent.event_id",
    "gcp.vertex.agent.llm_request",
    "success",
    "metadata.usage_object",
    "agenttrace.score",
    "agenttrace.gold",
    "agenttrace.role",
    "error.type",
    "ai.operationId",
    "mlflow.spanType",
    "gen_ai.response.id",
    "gen_ai.usage.total_tokens",
]
KINDS = [
    "chat",
    "invoke_agent",
    "execute_tool",
    "LLM",
    "AGENT",
    "TOOL",
    "tool",
    "transfer_to_chat",
    "final_answer",
]
VALUES = st.sampled_from(
    [*KINDS, "", "[{", '[{"role": "tool"}]', '{"tools": [1]}', 7, -1, 1e30, None, [], [{}], {}]
)
SPANS = st.lists(
    st.tuples(
        st.integers(0, 6),
        st.integers(0, 5),
        st.integers(0, 5),
        st.sampled_from(KINDS[:3]),
        st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=6),
    ),
    min_size=1,
    max_size=6,
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(SPANS)
def test_any_tangle_of_spans_is_analysed_with_every_span_counted(rows):
    spans = [
        span(
            str(index),
            str(parent) if parent else None,
            "x",
            start,
            end,
            {"gen_ai.operation.name": kind} | values,
        )
        for index, (parent, start, end, kind, values) in enumerate(rows, 1)
    ]
    result = Job(Settings()).result_of(spans)
    assert result is None or result.totals.spans == len(spans) >= result.totals.llm_calls
