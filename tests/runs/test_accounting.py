"""Tokens, prices and errors."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot

from agenttrace.analyzers.cost import Prices
from agenttrace.model.spans import Event
from agenttrace.model.steps import ModelCall, Usage
from agenttrace.settings import Settings

from support.traces import Trace


def one_call(settings=None, start=1_790_000_000, **attributes):
    trace = Trace(start=start)
    with trace.agent("solo", "Hi") as solo:
        solo.say("Hello", **attributes)
    return trace.run(settings).model_calls[0]


@pytest.mark.parametrize(
    ("model", "provider"),
    [
        ("openai/gpt-4o-mini", None),
        ("gpt-4o-mini", "langchain"),
        ("models/gemini-2.5-flash", "gcp.gen_ai"),
        ("gemini-2.5-flash", "openai"),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", None),
        ("bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0", None),
        ("grok-3", "x_ai"),
        ("anthropic:claude-sonnet-4-5", None),
        ("claude-sonnet-4-5@20250929", "vertex_ai"),
        ("arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-sonnet-4-5-20250929-v1:0", None),
        ("ft:gpt-4o-mini-2024-07-18:acme::a1", None),
        ("text-embedding-3-small", None),
        ("gpt-4o-2024-08-06gpt-4o-2024-08-06", "openai"),
    ],
)
def test_a_known_model_is_priced_however_it_is_spelt(model, provider):
    values = {"gen_ai.provider.name": provider, "gen_ai.response.model": model}
    assert one_call(model=None, **values).cost_usd > 0


@pytest.mark.parametrize(
    "model", ["gpt-4o-zebra", "ollama/gemini-2.5-flash", "deepseek-r1:8b", "deepseek/deepseek-r1:free", None]
)
def test_an_unknown_or_self_hosted_model_is_unpriced(model):
    assert one_call(model=model).cost_usd is None


@pytest.mark.parametrize("input_tokens", [3000, 200_000, 200_001, 900_000])
def test_every_listed_model_costs_what_genai_prices_says(input_tokens):
    moment = datetime(2026, 11, 2, 9, tzinfo=UTC)
    counts = genai_prices.Usage(
        input_tokens=input_tokens,
        output_tokens=700,
        cache_read_tokens=1000,
        cache_write_tokens=500,
        output_reasoning_tokens=300,
    )
    ours, theirs = {}, {}
    for provider in get_snapshot().providers:
        for model in provider.models:
            name, usage = f"{provider.id}/{model.id}", Usage(input_tokens, 700, 1000, 500, 300)
            call = ModelCall(span_id="", agent="", model=name, usage=usage, start_ns=moment.timestamp() * 1e9)
            Prices({}).apply(call)
            if call.cost_usd is not None and provider.find_model(model.id.lower()) is model:
                ours[name] = call.cost_usd
                theirs[name] = float(
                    model.calc_price(counts, provider, genai_request_timestamp=moment).total_price
                )
    assert len(ours) > 1000
    assert ours == pytest.approx(theirs)


def test_prices_are_those_of_the_day():
    def cost(*day):
        start = datetime(*day, tzinfo=UTC).timestamp()
        return one_call(start=start, model="o3", input_tokens=100_000, output_tokens=0).cost_usd

    assert (cost(2025, 5, 1), cost(2025, 7, 1)) == pytest.approx((1.0, 0.2))


def test_the_users_own_price_wins_and_prices_the_cache():
    settings = Settings(prices={"GPT-4o-mini": {"input": 2, "output": 10, "cache_read": 0.5}})
    call = one_call(settings, input_tokens=1_000_000, cached_tokens=400_000, output_tokens=100_000)
    assert (call.cost_usd, call.output_cost_usd, call.cache_savings_usd) == pytest.approx((2.4, 1.0, 0.6))


def test_a_dearer_service_tier_is_priced_as_such():
    usage = {"start": 1_795_000_000, "model": "gpt-4.1", "input_tokens": 1000, "output_tokens": 1000}
    priority = one_call(**usage, **{"openai.response.service_tier": "priority"})
    assert priority.cost_usd == pytest.approx(one_call(**usage).cost_usd * 1.75)


@pytest.mark.parametrize("counts", [(0, 0), (-5, "many"), (None, None), (float("inf"), float("nan"))])
def test_usage_that_cannot_be_true_is_unknown(counts):
    call = one_call(input_tokens=counts[0], output_tokens=counts[1])
    assert (call.usage.total_tokens, call.cost_usd) == (None, None)


def test_cache_and_reasoning_can_both_lie_outside_the_totals():
    counts = {"input_tokens": 500, "cached_tokens": 200, "output_tokens": 90, "reasoning_tokens": 40}
    usage = one_call(**counts, **{"gen_ai.usage.total_tokens": 830}).usage
    assert (usage.input_tokens, usage.output_tokens) == (700, 130)


@pytest.mark.parametrize(
    "reason", ["length", "lengthlength", "MAX_TOKENS", "FinishReason.MAX_TOKENS", "max_output_tokens"]
)
def test_every_word_for_truncation_is_length(reason):
    assert one_call(finish=[reason]).finish_reason == "length"


def test_a_wrapper_around_retries_is_not_a_third_call():
    trace = Trace()
    with trace.agent("solo", "Hi") as solo:
        wrapper = trace.open(
            "chat", "model", solo.span, {"input_tokens": 70, "output_tokens": 7, "effort": "low"}
        )
        solo.span = wrapper
        solo.say("", error="RateLimitError: slow down", input_tokens=None, output_tokens=None)
        solo.say("Hello", input_tokens=70, output_tokens=7)
        trace.close(wrapper)
    result = trace.result()
    assert (result.totals.llm_calls, result.totals.input_tokens, result.totals.errors) == (2, 70, 1)
    assert [call.thinking.effort for call in result.calls] == ["low", "low"]


def test_two_instrumentors_without_response_ids_are_one_call():
    trace = Trace()
    with trace.agent("solo", "Hi") as solo:
        span = solo.say("Hello", input_tokens=70, output_tokens=7)
    trace.spans.append(replace(span, span_id="f" * 16, parent_id=trace.root.span_id, scope="other"))
    result = trace.result()
    assert [(agent.name, agent.input_tokens) for agent in result.agents] == [("solo", 70)]


def test_a_server_that_gives_every_response_one_id_loses_no_calls():
    trace = Trace()
    same = {"input_tokens": 10, "output_tokens": 5, "gen_ai.response.id": "chatcmpl-1"}
    with trace.agent("solo", "Hi") as solo:
        solo.say("Hello", **same)
        solo.hear("And again")
        solo.say("Hello", **same)
    assert trace.result().totals.llm_calls == 2


def test_an_agent_with_usage_and_no_calls_is_the_only_account():
    trace = Trace()
    with trace.agent("remote", "Hi", model="gpt-4o-mini", input_tokens=900, output_tokens=30):
        trace.now += 1
    result = trace.result()
    assert [(agent.name, agent.input_tokens) for agent in result.agents] == [("remote", 900)]
    assert "counted as one call" in result.notes[0]


def test_an_error_that_propagates_counts_once_and_fails_the_run():
    trace = Trace()
    with trace.agent("solo", "Hi") as solo:
        tool = solo.tool("search", {}, "", error="TimeoutError: no answer")
    for span in (solo.span, trace.root):
        span.failed, span.status_message = True, "RuntimeError: the task failed"
    (failure,) = trace.run().failures
    assert (failure.span_id, failure.agent, failure.fatal) == (tool.span_id, "solo", True)
    assert trace.result().failed_by == "error"


def test_a_recovered_error_and_a_later_one_are_two():
    trace = Trace()
    with trace.agent("solo", "Hi") as solo:
        solo.tool("search", {}, "", error="TimeoutError: no answer")
        solo.say("Done")
    solo.span.failed, solo.span.status_message = True, "ValueError: bad output"
    assert [failure.fatal for failure in trace.run().failures] == [False, False]


@pytest.mark.parametrize(
    "raised",
    [
        "langgraph.errors.GraphInterrupt",
        "pydantic_ai.exceptions.ApprovalRequired",
        "asyncio.exceptions.CancelledError",
    ],
)
def test_a_pause_is_not_an_error(raised):
    trace = Trace()
    with trace.agent("solo", "Hi") as solo:
        span = solo.tool("refund", {}, "", error="waiting")
    span.events = [Event("exception", span.end_ns, {"exception.type": raised})]
    assert trace.run().failures == []


@pytest.mark.parametrize(
    ("attributes", "advice"),
    [
        (
            {"gen_ai.input.messages": json.dumps([{"role": "user", "content": "Hi there"}])[:-6]},
            "LENGTH_LIMIT",
        ),
        ({"gen_ai.request.previous_response.id": "resp_1"}, "previous_response_id"),
        ({"gen_ai.input.messages": None}, "CAPTURE_MESSAGE_CONTENT"),
    ],
)
def test_a_prompt_that_proves_no_absence_says_why(attributes, advice):
    assert advice in one_call(**attributes).input_gap
