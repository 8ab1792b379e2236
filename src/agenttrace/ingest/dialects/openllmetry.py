"""What OpenLLMetry (Traceloop) adds to the GenAI conventions, and its names from before them."""

from typing import Any

from agenttrace.ingest.dialects.provider import tool_definitions
from agenttrace.ingest.messages import MessageReader, tool_result
from agenttrace.ingest.nodes import Node, ToolRecord
from agenttrace.ingest.values import count, mapping, text, unflatten, word


def read(node: Node, reader: MessageReader) -> None:
    values = node.span.attributes
    if node.call and "llm.request.type" in values:
        request, usage = node.call.request, node.call.usage
        request.tools = request.tools or tool_definitions(unflatten(values, "llm.request.functions."))
        request.effort = request.effort or word(values, "llm.request.reasoning_effort")
        if usage.reasoning_tokens is None:
            usage.reasoning_tokens = count(values, "llm.usage.reasoning_tokens")
        node.call.is_embedding |= values["llm.request.type"] == "embedding"

    kind = values.get("traceloop.span.kind")
    if kind is None or node.kind == "model":
        return
    name = word(values, "traceloop.entity.name") or node.span.name
    if kind == "tool":
        node.kind = "tool"
        node.tool = tool = node.tool or ToolRecord(name)
        tool.call_id = tool.call_id or word(values, "traceloop.association.properties.lc_tool_call_id")
        tool.arguments = _arguments(tool.arguments or values.get("traceloop.entity.input"))
        tool.result = tool.result or tool_result(values.get("traceloop.entity.output"))
    elif kind == "agent":
        node.kind, node.agent = "agent", word(values, "gen_ai.agent.name") or name
    elif kind == "workflow":
        node.kind, node.agent = "workflow", None


def _arguments(value: Any) -> str:
    wrapped = mapping(value)
    return text((wrapped.get("inputs") or wrapped["input_str"]) if "input_str" in wrapped else value)
