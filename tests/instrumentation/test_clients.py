"""The real client libraries against the scripted server."""

import asyncio
import gc
import inspect
import json

import anthropic
import openai
import pydantic
import pytest
from google import genai
from opentelemetry.trace import StatusCode

import agenttrace

from support.model_server import Failure, Reply

ASK = [{"role": "user", "content": "When does it leave?"}]
SCHEMA = {"type": "object", "properties": {"train": {"type": "string"}}}
TOOL = {"name": "lookup", "description": "Find a train.", "parameters": SCHEMA}
FULL = Reply(
    "It leaves at 16:45.",
    tool_calls=[("lookup", {"train": "IC 7"})],
    reasoning="Check the board first.",
    input_tokens=300,
    cached_tokens=128,
    output_tokens=90,
    reasoning_tokens=70,
)

CHAT = {
    "model": "gpt-5-mini",
    "messages": ASK,
    "reasoning_effort": "low",
    "max_completion_tokens": 4000,
    "tools": [{"type": "function", "function": TOOL}],
}
RESPONSES = {
    "model": "gpt-5-mini",
    "input": ASK,
    "reasoning": {"effort": "low"},
    "max_output_tokens": 4000,
    "tools": [{"type": "function", **TOOL}],
}
THINKING = {"max_tokens": 4000, "thinking": {"type": "enabled", "budget_tokens": 2048}, "messages": ASK}
CLAUDE = THINKING | {"model": "claude-haiku-4-5", "tools": [{"name": "lookup", "input_schema": SCHEMA}]}
GEMINI = {
    "model": "gemini-2.5-flash",
    "contents": ASK[0]["content"],
    "config": {
        "max_output_tokens": 4000,
        "thinking_config": {"thinking_budget": 2048},
        "tools": [{"function_declarations": [TOOL]}],
    },
}
STREAM = {"stream": True}
COUNTED = {"stream": True, "stream_options": {"include_usage": True}}


def litellm():
    import litellm

    return litellm


def routed(model):
    return THINKING | {"model": model, "tools": CHAT["tools"]}


def router(model="openai/gpt-5-mini", **options):
    return litellm().Router([{"model_name": "gpt-5-mini", "litellm_params": {"model": model}}], **options)


def within(manager, read=list):
    with manager as entered:
        return read(entered)


async def async_within(manager):
    async with manager as entered:
        return [event async for event in entered]


def gemini(method, is_async=False):
    client = genai.Client()
    return finish(getattr((client.aio if is_async else client).models, method)(**GEMINI))


WAYS = {
    "openai": lambda: openai.OpenAI().chat.completions.create(**CHAT),
    "openai stream": lambda: openai.OpenAI().chat.completions.create(**CHAT, **COUNTED),
    "openai async": lambda: openai.AsyncOpenAI().chat.completions.create(**CHAT),
    "openai async stream": lambda: openai.AsyncOpenAI().chat.completions.create(**CHAT, **COUNTED),
    "openai raw": lambda: openai.OpenAI().chat.completions.with_raw_response.create(**CHAT).parse(),
    "openai raw stream": lambda: (
        openai.OpenAI().chat.completions.with_raw_response.create(**CHAT, **COUNTED).parse()
    ),
    "openai lazy body": lambda: within(
        openai.OpenAI().chat.completions.with_streaming_response.create(**CHAT), lambda body: body.parse()
    ),
    "responses": lambda: openai.OpenAI().responses.create(**RESPONSES),
    "responses async stream": lambda: openai.AsyncOpenAI().responses.create(**RESPONSES, **STREAM),
    "responses helper": lambda: within(openai.OpenAI().responses.stream(**RESPONSES)),
    "anthropic": lambda: anthropic.Anthropic().messages.create(**CLAUDE),
    "anthropic beta": lambda: anthropic.Anthropic().beta.messages.create(**CLAUDE),
    "anthropic async": lambda: anthropic.AsyncAnthropic().messages.create(**CLAUDE),
    "anthropic stream": lambda: anthropic.Anthropic().messages.create(**CLAUDE, **STREAM),
    "anthropic helper": lambda: within(anthropic.Anthropic().messages.stream(**CLAUDE)),
    "anthropic async helper": lambda: async_within(anthropic.AsyncAnthropic().messages.stream(**CLAUDE)),
    "gemini": lambda: gemini("generate_content"),
    "gemini stream": lambda: gemini("generate_content_stream"),
    "gemini async": lambda: gemini("generate_content", is_async=True),
    "gemini async stream": lambda: gemini("generate_content_stream", is_async=True),
    "litellm": lambda: litellm().completion(**CHAT),
    "litellm async": lambda: litellm().acompletion(**CHAT),
    "litellm stream": lambda: litellm().completion(**CHAT, **COUNTED),
    "litellm async stream": lambda: litellm().acompletion(**CHAT, **COUNTED),
    "litellm claude": lambda: litellm().completion(**routed("anthropic/claude-haiku-4-5")),
    "litellm claude stream": lambda: litellm().completion(**routed("anthropic/claude-haiku-4-5"), **STREAM),
    "litellm claude async stream": lambda: litellm().acompletion(
        **routed("anthropic/claude-haiku-4-5"), **STREAM
    ),
    "litellm gemini stream": lambda: litellm().completion(**routed("gemini/gemini-2.5-flash"), **STREAM),
    "litellm responses": lambda: litellm().responses(**RESPONSES),
    "litellm responses async": lambda: litellm().aresponses(**RESPONSES),
    "litellm responses stream": lambda: litellm().responses(**RESPONSES, **STREAM),
    "litellm responses async stream": lambda: litellm().aresponses(**RESPONSES, **STREAM),
    "litellm responses of claude": lambda: litellm().responses(
        **RESPONSES | {"model": "anthropic/claude-haiku-4-5"}, **STREAM
    ),
    "router": lambda: router().completion(**CHAT),
    "router async": lambda: router().acompletion(**CHAT),
    "router stream": lambda: router().completion(**CHAT, **COUNTED),
    "router async stream": lambda: router().acompletion(**CHAT, **COUNTED),
    "router responses": lambda: router().aresponses(**RESPONSES),
}


def finish(result):
    """Await it and read it to its end."""

    async def read():
        value = await result
        return [item async for item in value] if hasattr(value, "__anext__") else value

    if inspect.isawaitable(result):
        return asyncio.run(read())
    return list(result) if hasattr(result, "__next__") else result


@pytest.mark.parametrize("way", WAYS)
def test_a_call_is_recorded_once_with_its_budget_usage_and_messages(way, captured, server):
    server.script = lambda request: FULL
    with agenttrace.agent("worker"):
        assert finish(WAYS[way]())

    span = captured.one("chat ")
    found = span.attributes
    assert captured.parents()[span.name] == "invoke_agent worker"
    assert span.status.status_code is StatusCode.UNSET
    assert (
        found.get("gen_ai.request.reasoning.level") == "low"
        or found["agenttrace.budget.thinking_tokens"] == 2048
    )
    assert found["gen_ai.request.max_tokens"] == 4000
    assert found["gen_ai.response.id"]
    assert found["gen_ai.response.finish_reasons"]
    assert found["agenttrace.reasoning.basis"] == "reported"
    names = ("input_tokens", "cache_read.input_tokens", "output_tokens", "reasoning.output_tokens")
    assert [found[f"gen_ai.usage.{name}"] for name in names] == [300, 128, 90, 70]
    assert [tool["name"] for tool in json.loads(found["gen_ai.tool.definitions"])] == ["lookup"]
    assert captured.parts("chat ", "input") == [{"type": "text", "content": "When does it leave?"}]
    said = {part["type"]: part for part in captured.parts("chat ", "output")}
    assert said["text"]["content"] == "It leaves at 16:45."
    assert said["reasoning"]["content"] == "Check the board first."
    assert said["tool_call"]["name"] == "lookup"
    assert said["tool_call"]["arguments"] in ({"train": "IC 7"}, '{"train": "IC 7"}')


@pytest.mark.parametrize(
    "way",
    [
        "openai",
        "anthropic stream",
        "gemini",
        "litellm claude",
        "litellm claude stream",
        "litellm gemini stream",
    ],
)
def test_reasoning_that_no_provider_counted_is_never_called_reported(way, captured, server):
    server.script = lambda request: Reply("Soon.", reasoning="Check the board first, then answer.")
    finish(WAYS[way]())
    found = captured.one("chat ").attributes
    assert found["agenttrace.reasoning.basis"] == "estimated"
    assert 5 <= found["agenttrace.reasoning.estimated_tokens"] <= 10
    assert "gen_ai.usage.reasoning.output_tokens" not in found


@pytest.mark.parametrize(
    "client", [lambda: openai.OpenAI().chat.completions.create, lambda: litellm().completion]
)
def test_a_stream_without_usage_stays_unknown_and_its_request_unchanged(client, captured, server):
    finish(client()(**CHAT, **STREAM))
    found = captured.one("chat ").attributes
    assert "stream_options" not in server.ledger[0].request.body
    assert not [key for key in found if key.startswith("gen_ai.usage.")]
    assert found["agenttrace.reasoning.basis"] == "unknown"


def test_the_audit_of_every_provider_agrees_with_the_ledger(captured, server):
    server.script = lambda request: Reply(
        "It leaves at", reasoning_tokens=70, cached_tokens=64, truncated=True
    )
    with agenttrace.run("all"), agenttrace.agent("worker"):
        for way in ("openai stream", "responses", "anthropic", "gemini stream", "litellm claude"):
            finish(WAYS[way]())
    audit = captured.audit()
    assert {name: getattr(audit.totals, name) for name in server.totals()} == server.totals()
    assert audit.totals.unpriced_calls == 0
    assert {call.finish_reason for call in audit.load(audit.runs[0].id).model_calls} == {"length"}


@pytest.mark.parametrize("stream", [False, True])
def test_anthropics_own_span_is_not_counted_again(stream, captured, server):
    server.script = lambda request: FULL
    client = anthropic.Anthropic(open_telemetry={"tracer_provider": captured.provider})
    finish(client.messages.create(**CLAUDE, stream=stream))

    assert captured.parents()["anthropic.messages.create"] == "chat claude-haiku-4-5"
    assert sum(span.attributes.get("gen_ai.usage.input_tokens", 0) for span in captured.spans) == 300
    audit = captured.audit()
    (call,) = audit.load(audit.runs[0].id).model_calls
    assert (call.usage.input_tokens, call.usage.reasoning_tokens, call.request.thinking_budget) == (
        300,
        70,
        2048,
    )
    assert call.text == "It leaves at 16:45."


def test_another_instrumentor_of_the_same_client_adds_no_call(captured, server):
    from openinference.instrumentation.openai import OpenAIInstrumentor

    OpenAIInstrumentor().instrument(tracer_provider=captured.provider)
    try:
        with agenttrace.agent("worker"):
            for way in ("openai", "openai stream", "responses", "litellm"):
                finish(WAYS[way]())
    finally:
        OpenAIInstrumentor().uninstrument()
    assert len(captured.spans) == 9
    totals = captured.audit().totals
    assert (totals.llm_calls, totals.input_tokens) == (4, server.totals()["input_tokens"])


def test_each_request_of_automatic_function_calling_is_a_call(captured, server):
    def lookup(train: str) -> str:
        return "16:45"

    server.script = lambda request: "At 16:45." if "16:45" in request.text else FULL
    with genai.Client() as client, agenttrace.agent("worker"):
        client.models.generate_content(**GEMINI | {"config": {"tools": [agenttrace.tool(lookup)]}})
    totals = captured.audit().totals
    assert (totals.llm_calls, totals.tool_calls) == (2, 1)
    assert totals.output_tokens == server.totals()["output_tokens"]


@pytest.mark.parametrize(
    ("way", "error"),
    [("openai", openai.BadRequestError), ("anthropic async", anthropic.BadRequestError),
     ("gemini stream", genai.errors.ClientError), ("litellm async", openai.BadRequestError)],
)  # fmt: skip
def test_a_refusal_reaches_the_host_and_the_span(way, error, captured, server):
    server.script = lambda request: Failure(400, "Too long.")
    with pytest.raises(error):
        finish(WAYS[way]())
    assert "Too long." in captured.one("chat ").status.description


def test_a_clients_own_retry_is_one_call_and_a_routers_are_two(captured, server):
    server.script = lambda request: "Fine." if len(server.ledger) % 2 else Failure(429)
    finish(WAYS["openai"]())
    router(num_retries=1).completion(**CHAT)
    assert len(server.ledger) == 4
    assert [span.status.is_ok for span in captured.spans] == [True, False, True]


def test_a_reply_that_fails_to_parse_keeps_its_usage(captured, server):
    class Answer(pydantic.BaseModel):
        time: str

    server.script = lambda request: Reply('{"ti', output_tokens=4000, truncated=True)
    with pytest.raises(openai.LengthFinishReasonError):
        openai.OpenAI().chat.completions.parse(model="m", messages=ASK, response_format=Answer)
    assert captured.one("chat ").attributes["gen_ai.usage.output_tokens"] == 4000


@pytest.mark.parametrize("way", ["openai stream", "openai async stream", "anthropic stream", "gemini stream"])
def test_a_broken_stream_is_an_error_that_keeps_what_arrived(way, captured, server):
    server.script = lambda request: Reply(
        "It leaves at 16:45.", break_after={"chat": 2, "anthropic": 3, "gemini": 1}[request.api]
    )
    with pytest.raises(Exception, match=r"(?i)connection"):
        finish(WAYS[way]())
    assert not captured.one("chat ").status.is_ok
    assert captured.parts("chat ", "output") == [{"type": "text", "content": "It leaves"}]
    assert "gen_ai.usage.output_tokens" not in captured.one("chat ").attributes


@pytest.mark.parametrize("way", ["openai stream", "anthropic stream", "litellm stream"])
@pytest.mark.parametrize("ending", ["close", "drop", "shutdown"])
def test_a_stream_that_is_left_unread_still_ends_its_span(way, ending, captured, server):
    stream = WAYS[way]()
    next(stream)
    assert not captured.spans
    if ending == "close":
        stream.close()
    elif ending == "drop":
        del stream
        gc.collect()
    else:
        captured.recording.shutdown()
    assert captured.one("chat ").status.is_ok


def test_results_are_what_they_are_without_us(captured, server):
    def observe():
        server.ledger.clear()
        stream, routed_stream = WAYS["openai stream"](), WAYS["litellm stream"]()
        assert type(stream) is openai.Stream
        assert isinstance(routed_stream, litellm().CustomStreamWrapper)
        deltas = [[choice.delta for choice in chunk.choices] for chunk in (*stream, *routed_stream)]
        return deltas, [served.request.body for served in server.ledger]

    with_us = observe()
    captured.recording.shutdown()
    assert observe() == with_us
    assert len(captured.spans) == 2


def test_a_cached_answer_is_not_a_model_call(captured, server, monkeypatch):
    monkeypatch.setattr(litellm(), "cache", litellm().Cache())
    with agenttrace.agent("worker"):
        for _ in range(2):
            litellm().completion(**CHAT)
    assert captured.audit().totals.llm_calls == len(server.ledger) == 1


def test_history_keeps_tool_results_and_drops_the_bytes_of_images(captured, server):
    server.script = lambda request: FULL
    client = openai.OpenAI()
    asked = client.chat.completions.create(**CHAT).choices[0].message
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    result = {"role": "tool", "tool_call_id": asked.tool_calls[0].id, "content": "16:45"}
    client.chat.completions.create(
        model="second", messages=[{"role": "user", "content": [image]}, asked, result]
    )
    parts = captured.parts("chat second", "input")
    assert parts[0] == {"type": "blob", "modality": "image", "content": ""}
    assert parts[-1] == {"type": "tool_call_response", "id": parts[-2]["id"], "response": "16:45"}


def test_history_on_the_server_is_marked(captured, server):
    openai.OpenAI().responses.create(**RESPONSES, previous_response_id="earlier")
    audit = captured.audit()
    assert "server" in audit.load(audit.runs[0].id).model_calls[0].input_gap
