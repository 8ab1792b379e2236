"""MLflow's own spans, from its exports or over OTLP, where each attribute's value is JSON text."""

from collections.abc import Mapping
from typing import Any

from agenttrace.ingest.dialects import conventions, genai
from agenttrace.ingest.messages import MessageReader
from agenttrace.ingest.nodes import Node
from agenttrace.ingest.values import count, mapping, word
from agenttrace.model.steps import Usage
from agenttrace.otlp.text import parse_json

_OPERATIONS = {"CHAT_MODEL": "chat", "LLM": "chat", "EMBEDDING": "embeddings"}


def read(node: Node, reader: MessageReader) -> None:
    span = node.span
    # A span that MLflow received from another instrumentor has been read by that one's convention.
    if node.kind is None and "mlflow.spanType" in span.attributes:
        values = {key: _decoded(value) for key, value in span.attributes.items()}
        if described := _described(span.name, values, is_root=not span.parent_id):
            genai.read_values(node, described, reader)
    if node.kind == "agent" and node.agent and node.agent.startswith("AgentRunner.run"):
        # MLflow's span around an OpenAI Agents run, whose agents have spans of their own.
        node.kind, node.agent = "workflow", None


def _decoded(value: Any) -> Any:
    try:
        return parse_json(value) if isinstance(value, str) else value
    except ValueError:
        return value


def _described(name: str, values: Mapping[str, Any], is_root: bool) -> dict[str, Any]:
    kind = word(values, "mlflow.spanType")
    given, returned = values.get("mlflow.spanInputs"), values.get("mlflow.spanOutputs")
    if kind in _OPERATIONS:
        model = word(values, "mlflow.llm.model") or word(mapping(returned), "model")
        parameters = {**mapping(values.get("invocation_params"))}
        if tools := values.get("mlflow.chat.tools"):
            parameters["tools"] = tools
        counts = mapping(values.get("mlflow.chat.tokenUsage"))
        usage = _usage(counts, mapping(mapping(returned).get("usage")))
        return conventions.model_call(_OPERATIONS[kind], model, parameters, given, returned, usage) | {
            "gen_ai.provider.name": word(values, "mlflow.llm.provider"),
            "gen_ai.usage.total_tokens": count(counts, "total_tokens"),
        }
    if kind in ("TOOL", "RETRIEVER"):
        return conventions.tool_call(name, given, returned, word(values, "tool_call_id"))
    if kind == "AGENT" or is_root:
        return conventions.invocation("agent" if kind == "AGENT" else "workflow", name, given, returned)
    return {}


def _usage(recorded: Mapping[str, Any], providers: Mapping[str, Any]) -> Usage:
    """`providers` is the usage object of the model's own response."""
    both = {**providers, **recorded}
    usage = Usage(
        input_tokens=count(both, "input_tokens", "prompt_tokens"),
        output_tokens=count(both, "output_tokens", "completion_tokens"),
        cached_tokens=count(both, "cache_read_input_tokens"),
        cache_write_tokens=count(both, "cache_creation_input_tokens"),
    )
    # Older versions copied Anthropic's input count, which leaves out the cache.
    is_anthropic = not providers.keys().isdisjoint(("cache_read_input_tokens", "cache_creation_input_tokens"))
    if is_anthropic and (own := count(providers, "input_tokens")) is not None:
        usage.input_tokens = own + (usage.cached_tokens or 0) + (usage.cache_write_tokens or 0)
    return usage
