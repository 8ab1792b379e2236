"""The OpenTelemetry GenAI conventions: current, old and vendors' names; attributes, events and logs.

Microsoft Agent Framework follows them closely enough to need no module of its own.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from agenttrace.ingest.dialects.provider import tool_definitions
from agenttrace.ingest.messages import MessageReader, read_message, tool_result
from agenttrace.ingest.nodes import PROMPT_ON_SERVER, CallRecord, Kind, Node, ToolRecord
from agenttrace.ingest.values import count, first, listed, number, structured, text, unflatten, word
from agenttrace.model import attributes as ours
from agenttrace.model.spans import Event, Span
from agenttrace.model.steps import Message, Request, Usage
from agenttrace.otlp.text import parse_json

_KINDS: dict[str, Kind] = {
    "chat": "model",
    "completion": "model",
    "embedding": "model",
    "embeddings": "model",
    "generate_content": "model",
    "text_completion": "model",
    "execute_tool": "tool",
    "retrieval": "tool",
    "invoke_agent": "agent",
    "invoke_workflow": "workflow",
    "count_tokens": "other",
    "create_agent": "other",
    "fetch_response": "other",
}
_DETAILS_EVENT = "gen_ai.client.inference.operation.details"
_MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}


# Under `gen_ai.usage.`, the preferred name first.
_USAGE_NAMES = {
    "input_tokens": "input_tokens prompt_tokens",
    "output_tokens": "output_tokens completion_tokens",
    "cached_tokens": """cache_read.input_tokens cache_read_input_tokens cache_read_tokens cached_tokens
        cached_input_tokens input_cached_tokens input_tokens.cached prompt_cache_hit_tokens
        input_tokens_details.cached_tokens prompt_tokens_details.cached_tokens
        details.cache_read_tokens details.cache_read_input_tokens details.cached_content_tokens""",
    "cache_write_tokens": """cache_write.input_tokens cache_creation.input_tokens cache_creation_input_tokens
        cache_write_input_tokens cache_write_tokens cache_creation_tokens input_tokens.cache_write
        details.cache_write_tokens details.cache_creation_input_tokens""",
    "reasoning_tokens": """reasoning.output_tokens reasoning_tokens output_tokens.reasoning thinking_tokens
        thoughts_tokens output_tokens_details.reasoning_tokens completion_tokens_details.reasoning_tokens
        details.reasoning_tokens details.thoughts_tokens experimental.reasoning_tokens""",
}
_USAGE_KEYS = {
    f"gen_ai.usage.{name}": (rank, field)
    for field, names in _USAGE_NAMES.items()
    for rank, name in enumerate(names.split())
}
# These requests report a count of tokens, and spend none.
_FREE_REQUESTS = ("count_tokens", "countTokens", "input_tokens.count", "responses.retrieve")


def read(node: Node, reader: MessageReader) -> None:
    if node.kind in (None, "other"):
        read_values(node, with_events(node.span), reader)


def read_values(node: Node, values: Mapping[str, Any], reader: MessageReader) -> None:
    span = node.span
    kind = _kind(span, values)
    if node.kind == "other" and kind not in ("model", "tool", "agent", "workflow"):
        return
    node.kind = kind
    if kind == "model":
        node.agent = word(values, "gen_ai.agent.name")
        node.call = read_call(span, values, reader)
    elif kind == "tool":
        node.tool = ToolRecord(
            name=word(values, "gen_ai.tool.name") or _subject(span),
            call_id=word(values, "gen_ai.tool.call.id"),
            arguments=text(first(values, "gen_ai.tool.call.arguments", "gen_ai.retrieval.query.text")),
            result=read_result(first(values, "gen_ai.tool.call.result", "gen_ai.retrieval.documents")),
        )
    elif kind in ("agent", "workflow"):
        node.call = call = read_call(span, values, reader)
        node.brief = next((m.text for m in reversed(call.inputs) if m.role == "user"), "")
        node.reply = next((m.text for m in reversed(call.outputs) if m.role == "assistant"), "")
        if kind == "agent":
            node.agent = word(values, "gen_ai.agent.name") or _subject(span)
    elif kind == "other" and "gen_ai.response.id" in values:
        node.call = read_call(span, values, reader)


def with_events(span: Span) -> Mapping[str, Any]:
    """The span's attributes, and those that its instrumentor put on a details event or log record."""
    if not span.events:
        return span.attributes
    values: dict[str, Any] = {}
    for event in span.events:
        if event.name in (_DETAILS_EVENT, "gen_ai.content.prompt", "gen_ai.content.completion"):
            values |= event.attributes
    return values | dict(span.attributes)


def read_call(span: Span, values: Mapping[str, Any], reader: MessageReader) -> CallRecord:
    requested = word(values, "gen_ai.request.model")
    finish = listed(first(values, "gen_ai.response.finish_reasons", "anthropic.message.stop_reason"))
    call = CallRecord(
        model=word(values, "gen_ai.response.model") or requested,
        provider=word(values, "gen_ai.provider.name", "gen_ai.system"),
        service_tier=word(values, "openai.response.service_tier", "gen_ai.openai.response.service_tier"),
        response_id=word(values, "gen_ai.response.id"),
        finish_reason=text(finish[0]) if finish else word(values, "gen_ai.completion.0.finish_reason"),
        usage=_usage(values),
        total_tokens=count(values, "gen_ai.usage.total_tokens", "llm.usage.total_tokens"),
        is_embedding=values.get("gen_ai.operation.name") in ("embedding", "embeddings"),
        request=Request(
            model=requested,
            thinking_budget=count(values, ours.THINKING_BUDGET, "anthropic.thinking.budget_tokens"),
            effort=word(values, "gen_ai.request.reasoning.level", "gen_ai.request.reasoning_effort"),
            max_tokens=count(values, "gen_ai.request.max_tokens"),
            temperature=number(values.get("gen_ai.request.temperature")),
            tools=tool_definitions(values.get("gen_ai.tool.definitions")),
        ),
    )
    if first(values, "gen_ai.request.previous_response.id", "gen_ai.request.previous_response_id"):
        call.gap = PROMPT_ON_SERVER
    _read_content(call, span, values, reader)
    return call


def read_result(value: Any) -> str:
    """Some instrumentors write every result as JSON, which quotes and escapes a plain string."""
    if isinstance(value, str) and value.startswith('"'):
        with suppress(ValueError):
            value = parse_json(value)
    return tool_result(value)


def _kind(span: Span, values: Mapping[str, Any]) -> Kind | None:
    operation = word(values, "gen_ai.operation.name")
    kind = _KINDS.get(operation.lower()) if operation else None
    if kind in (None, "model") and span.name.endswith(_FREE_REQUESTS) and "gen_ai.tool.name" not in values:
        return "other"
    if kind:
        return kind
    if operation is None and "gen_ai.tool.name" in values:
        return "tool"
    counted = "gen_ai.usage.input_tokens" in values or "gen_ai.usage.prompt_tokens" in values
    if "gen_ai.request.model" in values or "gen_ai.response.model" in values:
        return "model" if counted or operation is None else None
    if operation is None and "gen_ai.agent.name" in values:
        return "agent"
    return "model" if counted and operation is None and not span.name.endswith(".workflow") else None


def _subject(span: Span) -> str:
    """A span is named by its operation, a space, and what it acted on."""
    operation, _, subject = span.name.partition(" ")
    return subject if subject and operation in _KINDS else span.name


def _usage(values: Mapping[str, Any]) -> Usage:
    usage = Usage(reasoning_estimate=count(values, ours.REASONING_ESTIMATE))
    for key in sorted(values.keys() & _USAGE_KEYS.keys(), key=_USAGE_KEYS.__getitem__):
        # One of a count's two names may have been left at zero.
        field = _USAGE_KEYS[key][1]
        if not getattr(usage, field) and (stated := count(values, key)) is not None:
            setattr(usage, field, stated)
    if usage.input_tokens is not None and usage.output_tokens is not None:
        # Anthropic bills server-side compaction, and reports it outside the call's own usage.
        usage.input_tokens += count(values, "anthropic.usage.compaction.input_tokens") or 0
        usage.output_tokens += count(values, "anthropic.usage.compaction.output_tokens") or 0
    return usage


def _read_content(call: CallRecord, span: Span, values: Mapping[str, Any], reader: MessageReader) -> None:
    if (inputs := first(values, "gen_ai.input.messages", "gen_ai.prompt")) is not None:
        call.read_inputs(reader, inputs)
    elif "gen_ai.prompt.0.role" in values or "gen_ai.prompt.0.content" in values:
        call.read_inputs(reader, _indexed(values, "gen_ai.prompt."))
    else:
        said = (_from_event(e, _MESSAGE_EVENTS[e.name]) for e in span.events if e.name in _MESSAGE_EVENTS)
        call.inputs = reader.intern(message for messages in said for message in messages)

    if (outputs := first(values, "gen_ai.output.messages", "gen_ai.completion")) is not None:
        call.read_outputs(reader, outputs)
    if not any(message.text or message.tool_requests or message.reasoning for message in call.outputs):
        call.read_outputs(reader, _indexed(values, "gen_ai.completion."))
    if not call.outputs and (choice := next((e for e in span.events if e.name == "gen_ai.choice"), None)):
        call.outputs = reader.intern(_from_event(choice, "assistant"))
        call.finish_reason = call.finish_reason or word(choice.attributes, "finish_reason")

    instructions = values.get("gen_ai.system_instructions")
    if instructions and call.inputs and call.inputs[0].role != "system":
        call.inputs = reader.read(instructions, "system")[0] + call.inputs


def _indexed(values: Mapping[str, Any], prefix: str) -> list[Any]:
    messages = [message for message in unflatten(values, prefix) if isinstance(message, dict)]
    for message in messages:
        content = message.get("content")
        message["content"] = "" if content in ('""', "null") else _blocks(content)
    return messages


def _from_event(event: Event, role: str) -> list[Message]:
    fields = event.attributes
    content = _blocks(first(fields, "message", "content"))
    if isinstance(content, dict) and content.keys() & {"content", "parts", "tool_calls"}:
        return read_message(content, role)
    return read_message({**fields, "content": content}, role)


def _blocks(content: Any) -> Any:
    """Content blocks that were recorded as JSON text. Other JSON is what the message said."""
    parsed = structured(content)
    block_keys = {"text", "type", "toolUse", "toolResult", "reasoningContent"}
    is_blocks = isinstance(parsed, list) and all(
        isinstance(b, dict) and b.keys() & block_keys for b in parsed
    )
    return parsed if is_blocks else content
