"""CrewAI. A coworker that is delegated to has no span of its own: it works inside the tool's span."""

from agenttrace.ingest.messages import MessageReader
from agenttrace.ingest.nodes import Node
from agenttrace.ingest.values import mapping, word


def read(node: Node, reader: MessageReader) -> None:
    if node.tool and node.tool.name.lower().endswith("coworker"):
        node.tool.runs_agent = word(mapping(node.tool.arguments), "coworker", "co_worker")
    elif node.kind == "agent" and "crewai" in node.span.scope:
        # Its input and output are dumps of the whole agent and task.
        output = mapping(node.reply)
        node.brief = word(node.span.attributes, "task_description") or word(output, "description") or ""
        node.reply = word(output, "raw") or node.reply
