"""MLflow's own spans, sent over OTLP. Each attribute's value is JSON text."""

from collections.abc import Mapping
from typing import Any

from agenttrace.ingest.dialects.provider import read_parameters, read_usage
from agenttrace.ingest.messages import MessageReader, tool_result
from agenttrace.ingest.nodes import CallRecord, Node, ToolRecord
from agenttrace.ingest.values import count, first, mapping, text, word
from agenttrace.model.steps import Usage
from agenttrace.otlp.text import parse_json


def read(node: Node, reader: MessageReader) -> None:
    if node.kind is not None or "mlflow.spanType" not in node.span.attributes:
        return
    values = {key: _decoded(value) for key, value in node.span.attributes.items()}
    kind = word(values, "mlflow.spanType")
    if kind in ("CHAT_MODEL", "LLM", "EMBEDDING"):
        node.kind, node.call = "model", _call(values, reader, is_embedding=kind == "EMBEDDING")
    elif kind in ("TOOL", "RETRIEVER"):
        arguments, result = values.get("mlflow.spanInputs"), values.get("mlflow.spanOutputs")
        node.kind, node.tool = "tool", ToolRecord(node.span.name, None, text(arguments), tool_result(result))
    elif kind == "AGENT":
        node.kind, node.agent = "agent", node.span.name


def _decoded(value: Any) -> Any:
    try:
        return parse_json(value) if isinstance(value, str) else value
    except ValueError:
        return value


def _call(values: Mapping[str, Any], reader: MessageReader, is_embedding: bool) -> CallRecord:
    given, returned = values.get("mlflow.spanInputs"), values.get("mlflow.spanOutputs")
    request, response = mapping(given), mapping(returned)
    counts = mapping(values.get("mlflow.chat.tokenUsage"))
    call = CallRecord(
        provider=word(values, "mlflow.llm.provider"),
        response_id=word(response, "id") if "usage" in response else None,
        usage=Usage(
            count(counts, "input_tokens"),
            count(counts, "output_tokens"),
            count(counts, "cache_read_input_tokens"),
            count(counts, "cache_creation_input_tokens"),
        ),
        total_tokens=count(counts, "total_tokens"),
        is_embedding=is_embedding,
    )
    read_usage(call, mapping(response.get("usage")))
    read_parameters(call, {**request, **mapping(values.get("invocation_params"))})
    call.model = word(values, "mlflow.llm.model") or word(response, "model") or call.request.model
    if not is_embedding:
        call.read_inputs(reader, first(request, "messages", "input", "contents") or given)
        call.read_outputs(reader, response.get("output") or returned)
    return call
