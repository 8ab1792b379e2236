"""smolagents, under OpenInference. An agent's name is only in its span's name."""

import re

from agenttrace.ingest.messages import MessageReader
from agenttrace.ingest.nodes import Node
from agenttrace.ingest.values import listed, mapping, text, unflatten, word
from agenttrace.model.steps import Message

_HEADING = re.compile(r"Call id: (\S+)\n(?:Observation:\n)?|Observation:\n")
_CLASS_NAMES = ("CodeAgent", "ToolCallingAgent")


def read(node: Node, reader: MessageReader) -> None:
    values = node.span.attributes
    if node.kind == "model" and node.call and "llm.input_messages.0.message.role" in values:
        node.call.inputs = [_observation(m, reader) if m.role == "tool" else m for m in node.call.inputs]
    elif node.tool and "sanitize_inputs_outputs" in node.tool.arguments:
        call = mapping(node.tool.arguments)
        positional = listed(call.get("args"))
        node.tool.arguments = text(
            call.get("kwargs") or (positional[0] if len(positional) == 1 else positional)
        )
    elif node.kind == "agent" and ("smolagents.max_steps" in values or "smolagents" in node.span.scope):
        node.brief = word(mapping(node.brief), "task") or node.brief
        node.agent = node.span.name.removesuffix(".run")
        if node.agent in _CLASS_NAMES:
            node.agent = _managed_name(node) or node.agent
        # A managed agent's task comes fenced in the framework's own instructions.
        _, fenced, task = node.brief.partition("\n---\nTask:\n")
        node.brief = task.rpartition("\n---\n")[0] if fenced else node.brief


def _observation(message: Message, reader: MessageReader) -> Message:
    """A tool's result, without the heading that the framework gives it."""
    heading = _HEADING.match(message.text)
    if message.tool_call_id or not heading:
        return message
    return reader.intern([Message("tool", message.text[heading.end() :], tool_call_id=heading[1])])[0]


def _managed_name(node: Node) -> str | None:
    """Older releases name the span after the class. The manager's span lists the names that it knows."""
    manager = node.parent
    while manager and manager.kind != "agent":
        manager = manager.parent
    if manager is None:
        return None
    managed = unflatten(manager.span.attributes, "smolagents.managed_agents.")
    names = (word(mapping(agent), "name") for agent in managed)
    return next((name for name in names if name and f"'{name}'" in node.brief[:200]), None)
