"""LangChain and LangGraph, under OpenInference or OpenLLMetry.

Span kinds mislead here: any runnable with "agent" in its name is called an agent, and the real agents are
plain chains. The graph's checkpoint namespace says whose work a span is.
"""

from agenttrace.ingest.messages import MessageReader
from agenttrace.ingest.nodes import Node
from agenttrace.ingest.values import listed, mapping, word

_PROPERTIES = "traceloop.association.properties."
# The nodes inside one agent's own loop.
_INNER_NODES = {
    "__start__",
    "agent",
    "call_model",
    "generate_structured_response",
    "llm_call",
    "model",
    "post_model_hook",
    "pre_model_hook",
    "tool_node",
    "tools",
}


def read(node: Node, reader: MessageReader) -> None:
    values = node.span.attributes
    if "langchain" not in node.span.scope and f"{_PROPERTIES}langgraph_node" not in values:
        metadata = values.get("metadata")
        if not (isinstance(metadata, str) and "langgraph_node" in metadata):
            return
    if node.kind == "agent" and node.span.name != "AgentExecutor":
        node.kind, node.agent = "other", None

    metadata = mapping(values.get("metadata"))
    name = word(metadata, "lc_agent_name") or word(values, f"{_PROPERTIES}lc_agent_name")
    namespace = word(metadata, "langgraph_checkpoint_ns") or word(
        values, f"{_PROPERTIES}langgraph_checkpoint_ns"
    )
    graph_nodes = [segment.partition(":")[0] for segment in (namespace or "").split("|")]
    # Middleware nodes are named `Class.hook`.
    named = [part for part in graph_nodes if part and part not in _INNER_NODES and "." not in part]
    if node.parent is None and metadata.get("ls_integration") == "langgraph" and not (name or namespace):
        asked, _ = reader.read(listed(mapping(values.get("input.value")).get("messages")))
        node.kind, node.brief = "workflow", next((m.text for m in reversed(asked) if m.role == "user"), "")
    node.agent = name or (named[-1] if named else node.agent)
