"""The OpenInference conventions."""

from collections.abc import Mapping
from typing import Any

from agenttrace.ingest.accounts import complete_usage
from agenttrace.ingest.dialects import genai
from agenttrace.ingest.dialects.provider import (
    read_parameters,
    read_usage,
    read_usage_details,
    tool_definitions,
)
from agenttrace.ingest.messages import MessageReader, tool_result
from agenttrace.ingest.nodes import CallRecord, Node, ToolRecord
from agenttrace.ingest.values import count, first, listed, mapping, text, unflatten, word
from agenttrace.model.steps import Usage

# What the instrumentors write in place of content that the user asked them to hide.
_HIDDEN = "__REDACTED__"
_COUNTS = {"llm.token_count.prompt", "llm.token_count.completion"}


def read(node: Node, reader: MessageReader) -> None:
    kind = node.span.attributes.get("openinference.span.kind")
    if kind is None and node.span.attributes.keys() >= _COUNTS:
        # The limit on attributes can cost a long prompt's span its kind.
        kind = "LLM" if "gen_ai.operation.name" not in node.span.attributes else None
    if not isinstance(kind, str):
        return
    values = {key: value for key, value in node.span.attributes.items() if value != _HIDDEN}
    kind = kind.upper()
    if kind in ("LLM", "EMBEDDING"):
        node.kind = "model"
        node.call = _call(node, values, reader, is_embedding=kind == "EMBEDDING")
    elif kind in ("TOOL", "RETRIEVER"):
        node.kind = "tool"
        node.tool = ToolRecord(
            name=word(values, "tool.name", "gen_ai.tool.name") or node.span.name,
            call_id=word(values, "tool.id", "tool_call.id", "gen_ai.tool.call.id"),
            arguments=text(first(values, "input.value", "gen_ai.tool.call.arguments")),
            result=_documents(values)
            or tool_result(first(values, "output.value", "gen_ai.tool.call.result")),
        )
    elif kind == "AGENT":
        node.kind = "agent"
        node.agent = word(values, "agent.name", "gen_ai.agent.name", "graph.node.id") or node.span.name
        node.brief, node.reply = text(values.get("input.value")), text(values.get("output.value"))
        node.call = CallRecord(model=word(values, "llm.model_name"), usage=_usage(values))
    else:
        node.kind = "other"


def _call(node: Node, values: Mapping[str, Any], reader: MessageReader, is_embedding: bool) -> CallRecord:
    # Some spans carry both conventions, each with part of the story.
    call = genai.read_call(node.span, values, reader)
    if (usage := _usage(values)).total_tokens is not None:
        complete_usage(usage, call.usage)
        call.usage, call.total_tokens = usage, None
    call.total_tokens = count(values, "llm.token_count.total") or call.total_tokens
    read_parameters(call, mapping(values.get("llm.invocation_parameters")))
    call.model = word(values, "llm.model_name", "embedding.model_name") or call.model or call.request.model
    call.provider = word(values, "llm.provider", "llm.system") or call.provider
    call.finish_reason = word(values, "llm.finish_reason") or call.finish_reason
    if is_embedding:
        call.is_embedding = True
        return call

    offered = [
        mapping(mapping(item).get("tool")).get("json_schema") for item in unflatten(values, "llm.tools.")
    ]
    call.request.tools = tool_definitions(offered or values.get("llm.tools")) or call.request.tools
    inputs = unflatten(values, "llm.input_messages.")
    if inputs or not call.inputs:
        call.read_inputs(reader, inputs or first(values, "llm.prompts", "input.value"))
    outputs = unflatten(values, "llm.output_messages.")
    if outputs or not call.outputs:
        call.read_outputs(reader, outputs or _raw_output(values.get("output.value")))

    response = mapping(values.get("output.value"))
    if response.get("object") in ("chat.completion", "response") or response.get("type") == "message":
        _read_response(call, response)
    elif "generations" in response:
        _read_generation(call, response["generations"])
    return call


def _read_response(call: CallRecord, response: Mapping[str, Any]) -> None:
    call.response_id = call.response_id or word(response, "id")
    call.service_tier = call.service_tier or word(response, "service_tier")
    call.model = call.model or word(response, "model")
    read_usage(call, mapping(response.get("usage")))
    read_parameters(call, {key: response.get(key) for key in ("previous_response_id", "reasoning")})
    choice = mapping((listed(response.get("choices")) or [None])[0])
    cut = word(mapping(response.get("incomplete_details")), "reason")
    call.finish_reason = (
        cut or call.finish_reason or word({**response, **choice}, "finish_reason", "stop_reason")
    )


def _read_generation(call: CallRecord, generations: Any) -> None:
    """LangChain's result holds the provider's metadata in its first message."""
    while isinstance(generations, list) and generations:
        generations = generations[0]
    message = mapping(mapping(mapping(generations).get("message")).get("kwargs"))
    metadata = mapping(message.get("response_metadata"))
    call.response_id = call.response_id or word(metadata, "id")
    call.service_tier = call.service_tier or word(metadata, "service_tier")
    read_usage_details(call, mapping(metadata.get("token_usage")))


def _raw_output(value: Any) -> Any:
    items = listed(value)
    if items and all(isinstance(item, dict) and "function" in item for item in items):
        return {"role": "assistant", "tool_calls": items}
    return value


def _usage(values: Mapping[str, Any]) -> Usage:
    return Usage(
        input_tokens=count(values, "llm.token_count.prompt"),
        output_tokens=count(values, "llm.token_count.completion"),
        cached_tokens=count(values, "llm.token_count.prompt_details.cache_read"),
        cache_write_tokens=count(values, "llm.token_count.prompt_details.cache_write"),
        reasoning_tokens=count(values, "llm.token_count.completion_details.reasoning"),
    )


def _documents(values: Mapping[str, Any]) -> str:
    documents = (mapping(mapping(item).get("document")) for item in unflatten(values, "retrieval.documents."))
    return "\n\n".join(text(document.get("content")) for document in documents)
