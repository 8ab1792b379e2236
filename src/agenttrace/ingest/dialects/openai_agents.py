"""The OpenAI Agents SDK, under OpenInference."""

from agenttrace.ingest.messages import MessageReader
from agenttrace.ingest.nodes import Node, ToolRecord


def read(node: Node, reader: MessageReader) -> None:
    if not node.span.scope.endswith("openai_agents"):
        return
    if node.kind == "agent" and not node.span.attributes.keys() & {"agent.name", "graph.node.id"}:
        node.kind, node.agent = "workflow", None
    elif node.tool and node.tool.name.startswith("handoff to "):
        # Its input and output are the two agents' names, not a brief and a reply.
        node.tool = ToolRecord(node.tool.name)
