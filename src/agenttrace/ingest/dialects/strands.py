"""Strands Agents, whose tool spans reuse the message events for arguments and results."""

from agenttrace.ingest.messages import MessageReader, tool_result
from agenttrace.ingest.nodes import Node
from agenttrace.ingest.values import text, word


def read(node: Node, reader: MessageReader) -> None:
    values = node.span.attributes
    if word(values, "gen_ai.system", "gen_ai.provider.name") != "strands-agents":
        return
    if values.get("gen_ai.operation.name") in ("invoke_graph", "invoke_swarm"):
        asked = (event for event in node.span.events if event.name == "gen_ai.user.message")
        node.kind = "workflow"
        node.brief = next((tool_result(event.attributes.get("content")) for event in asked), "")
    if node.call:
        node.call.provider = None
    if tool := node.tool:
        for event in node.span.events:
            if event.name == "gen_ai.tool.message":
                tool.arguments = tool.arguments or text(event.attributes.get("content"))
            elif event.name == "gen_ai.choice":
                tool.result = tool.result or tool_result(event.attributes.get("message"))
        if values.get("gen_ai.tool.status") == "error":
            node.error = node.error or tool.result or "the tool reported an error"
