"""Langfuse's observations: a trace downloaded from its UI, its API's responses and its table exports."""

from contextlib import suppress
from typing import Any

from agenttrace.ingest.dialects import conventions
from agenttrace.ingest.formats import fields
from agenttrace.ingest.formats.langfuse_usage import usage_of
from agenttrace.ingest.formats.reading import Reading, Record
from agenttrace.ingest.formats.transcripts import is_messages
from agenttrace.ingest.values import first, listed, mapping, structured, text, word
from agenttrace.model.spans import Span
from agenttrace.otlp.ids import optional_id
from agenttrace.otlp.text import parse_json

_OPERATIONS = {"GENERATION": "chat", "EMBEDDING": "embeddings"}


def read_trace(record: Record, reading: Reading) -> None:
    trace = mapping(record.get("trace")) or record
    observations = fields.as_list(record, "observations")
    if observations and all(isinstance(item, str) for item in observations):
        raise ValueError("the trace lists only the ids of its observations; export the observations")
    shared = {"traceId": trace.get("id"), "traceName": trace.get("name"), "sessionId": trace.get("sessionId")}

    def read(item: Any) -> None:
        own = {key: value for key, value in fields.as_object(item).items() if value is not None}
        read_observation(shared | own, reading)

    reading.each("observation", observations, read)


def read_observation(record: Record, reading: Reading) -> None:
    if (word(record, "id") or "").startswith('"'):
        # A CSV export whose every cell is JSON.
        record = {key: _content(cell) for key, cell in record.items()}
    # The API's keys are camelCase and the exports' are snake_case.
    row = {key.replace("_", "").lower(): value for key, value in record.items()}
    trace_id = fields.required_id(record, "traceId", "trace_id")
    parent_id = optional_id(word(row, "parentobservationid"))
    span_id = fields.required_id(row, "id")
    start_ns, end_ns = fields.times(row.get("starttime"), row.get("endtime"))

    metadata = fields.table(row.get("metadata"))
    original, resource, scope = (
        _take(metadata, key) for key in ("attributes", "resourceAttributes", "scope")
    )
    attributes = original | _described(row, original, is_root=parent_id is None)
    attributes |= {key: value for key, value in metadata.items() if key.startswith("agenttrace.")}
    if "openinference.span.kind" in original:
        # Langfuse moves these two out of the attributes.
        moved = {f"{side}.value": _content(row.get(side)) for side in ("input", "output")}
        attributes = {key: text(value) for key, value in moved.items() if value is not None} | attributes
    if metadata:
        attributes.setdefault("metadata", text(metadata))
    if session := word(row, "sessionid"):
        attributes.setdefault("session.id", session)

    span = Span(
        trace_id=trace_id,
        span_id=span_id,
        parent_id=parent_id,
        name=word(row, "name") or "",
        start_ns=start_ns,
        end_ns=end_ns,
        attributes=attributes,
        failed=fields.is_error(row.get("level")),
        status_message=word(row, "statusmessage") or "",
        resource=resource,
        scope=word(scope, "name") or "",
        source=reading.source,
    )
    reading.found.spans.append(span)


def _take(metadata: dict[str, Any], name: str) -> dict[str, Any]:
    """What Langfuse kept of an OpenTelemetry span, nested or under dotted keys."""
    dotted = [key for key in metadata if key.startswith(f"{name}.")]
    return fields.table(metadata.pop(name, None)) | {
        key[len(name) + 1 :]: metadata.pop(key) for key in dotted
    }


def _described(row: Record, original: Record, is_root: bool) -> dict[str, Any]:
    kind, name = (word(row, "type") or "").upper(), word(row, "name") or ""
    given, returned = _content(row.get("input")), _content(row.get("output"))
    model, usage = word(row, "providedmodelname", "model"), usage_of(row, original)
    # A function that only wraps model calls is often typed as a generation too, with none of these.
    if kind in _OPERATIONS and (model or usage.total_tokens or is_messages(structured(given))):
        parameters = fields.table(row.get("modelparameters"))
        request, response = _without_tool_definitions(given), _with_tool_calls(returned, original)
        described = conventions.model_call(_OPERATIONS[kind], model, parameters, request, response, usage)
        # The span's own attributes are the more exact, except where Langfuse has worked out the usage.
        return {k: v for k, v in described.items() if k not in original or k.startswith("gen_ai.usage.")}
    if kind in ("TOOL", "RETRIEVER") or "ai.toolCall.name" in original:
        name = word(original, "gen_ai.tool.name", "tool.name", "ai.toolCall.name") or name
        return conventions.tool_call(name, given, returned, word(original, "ai.toolCall.id"))
    if kind == "AGENT":
        name = word(original, "gen_ai.agent.name") or name.removeprefix("invoke_agent ")
        return conventions.invocation("agent", name, given, returned)
    if is_root and conventions.OPERATION not in original:
        return conventions.invocation("workflow", word(row, "tracename") or name, given, returned)
    return {}


def _content(value: Any) -> Any:
    """Plain text is sometimes encoded as a JSON string."""
    if isinstance(value, str) and value.startswith('"'):
        with suppress(ValueError):
            return parse_json(value)
    return None if value in ("", "null") else fields.plain(value)


def _without_tool_definitions(request: Any) -> Any:
    """The LangChain integration lists the tools on offer as messages, where they would pass for results."""
    messages = structured(request)
    if not is_messages(messages):
        return request
    offered = [item for item in messages if _is_definition(mapping(item))]
    if not offered:
        return request
    return {
        "messages": [item for item in messages if not _is_definition(mapping(item))],
        "tools": [mapping(item)["content"] for item in offered],
    }


def _is_definition(message: Record) -> bool:
    content = message.get("content")
    is_schema = isinstance(content, dict) and first(content, "function", "input_schema") is not None
    return is_schema and message.get("role") == "tool" and "tool_call_id" not in message


def _with_tool_calls(response: Any, original: Record) -> Any:
    """For the Vercel AI SDK, Langfuse may show a reply's text alone."""
    calls = listed(original.get("ai.response.toolCalls"))
    if not calls:
        return response
    return {"role": "assistant", "content": text(original.get("ai.response.text")), "tool_calls": calls}
