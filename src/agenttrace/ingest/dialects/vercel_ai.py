"""The Vercel AI SDK's own `ai.*` spans. A `generateText` or `streamText` with a `functionId` is an agent."""

from collections.abc import Mapping
from typing import Any

from agenttrace.ingest.accounts import complete_usage
from agenttrace.ingest.dialects.genai import read_result
from agenttrace.ingest.messages import MessageReader
from agenttrace.ingest.nodes import CallRecord, Node, ToolRecord
from agenttrace.ingest.values import count, first, listed, text, word
from agenttrace.model.steps import Usage

_REASONING = "ai.usage.outputTokenDetails.reasoningTokens"


def read(node: Node, reader: MessageReader) -> None:
    values = node.span.attributes
    if "ai.operationId" not in values:
        # From version 7 the spans follow the GenAI conventions, and only the reasoning count is its own.
        if node.call and _REASONING in values:
            complete_usage(node.call.usage, _usage(values))
        return
    operation = text(values["ai.operationId"])
    if operation == "ai.toolCall":
        node.kind = "tool"
        node.tool = ToolRecord(
            name=word(values, "ai.toolCall.name") or "tool",
            call_id=word(values, "ai.toolCall.id"),
            arguments=text(first(values, "ai.toolCall.args", "ai.toolCall.input")),
            result=read_result(first(values, "ai.toolCall.result", "ai.toolCall.output")),
        )
    elif operation.endswith((".doGenerate", ".doStream", ".doEmbed")):
        node.kind, node.call = "model", node.call or CallRecord()
        node.call.is_embedding = operation.endswith(".doEmbed")
        _read_call(node.call, values, reader)
    elif operation.startswith(("ai.generate", "ai.stream")):
        node.agent = word(values, "ai.telemetry.functionId") or node.agent
        node.kind = "agent" if node.agent else "other"
        node.call = CallRecord(model=word(values, "ai.model.id"), usage=_usage(values))


def _read_call(call: CallRecord, values: Mapping[str, Any], reader: MessageReader) -> None:
    call.model = call.model or word(values, "ai.response.model", "ai.model.id")
    call.provider = call.provider or word(values, "ai.model.provider")
    call.total_tokens = call.total_tokens or count(values, "ai.usage.totalTokens")
    complete_usage(call.usage, _usage(values))
    if not call.inputs:
        call.read_inputs(reader, values.get("ai.prompt.messages"))
    said = first(values, "ai.response.text", "ai.response.object")
    requests = listed(values.get("ai.response.toolCalls"))
    if not call.outputs and (said or requests):
        call.read_outputs(reader, {"content": text(said), "tool_calls": requests})


def _usage(values: Mapping[str, Any]) -> Usage:
    return Usage(
        input_tokens=count(values, "ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"),
        output_tokens=count(values, "ai.usage.outputTokens", "ai.usage.completionTokens"),
        cached_tokens=count(
            values, "ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"
        ),
        cache_write_tokens=count(values, "ai.usage.inputTokenDetails.cacheWriteTokens"),
        reasoning_tokens=count(values, _REASONING, "ai.usage.reasoningTokens"),
    )
