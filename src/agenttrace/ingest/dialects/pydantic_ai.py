"""Pydantic AI, including the 1.x spans that have no operation name."""

from agenttrace.ingest.messages import MessageReader, tool_result
from agenttrace.ingest.nodes import Node
from agenttrace.ingest.values import mapping, text, word


def read(node: Node, reader: MessageReader) -> None:
    if node.span.scope != "pydantic-ai":
        return
    values = node.span.attributes
    if node.tool:
        node.tool.arguments = node.tool.arguments or text(values.get("tool_arguments"))
        node.tool.result = node.tool.result or tool_result(values.get("tool_response"))
    elif node.kind == "model" and node.call:
        thinking = mapping(values.get("model_request_parameters")).get("thinking")
        if isinstance(thinking, str):
            node.call.request.effort = node.call.request.effort or thinking
    elif name := word(values, "agent_name"):
        node.kind, node.agent, node.reply = "agent", name, text(values.get("final_result"))
        # In 1.x this is a running total of the whole run.
        node.call = None
    elif node.kind == "agent" and "gen_ai.operation.name" not in values:
        node.kind = "other"
