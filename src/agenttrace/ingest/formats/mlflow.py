"""MLflow's traces: `Trace.to_json()`, the rows of `search_traces()`, and the `traces.json` artifact."""

from typing import Any

from agenttrace.ingest.formats import conventions, fields
from agenttrace.ingest.formats.reading import Reading, Record
from agenttrace.ingest.values import count, first, mapping, text, word
from agenttrace.model.spans import Span, SpanKey
from agenttrace.model.steps import Usage
from agenttrace.otlp.ids import optional_id
from agenttrace.otlp.text import parse_json

_OPERATIONS = {"CHAT_MODEL": "chat", "LLM": "chat", "EMBEDDING": "embeddings"}


def read_row(record: Record, reading: Reading) -> None:
    trace = mapping(record.get("trace"))
    read_trace(trace or {"data": {"spans": fields.decoded(record.get("spans"))}}, reading)


def read_trace(record: Record, reading: Reading) -> None:
    spans = fields.as_list(mapping(record.get("data")), "spans")
    if not spans:
        raise ValueError("the MLflow trace has no spans")
    reading.each("span", spans, lambda span: read_span(fields.as_object(span), reading))


def read_span(record: Record, reading: Reading) -> None:
    # Before version 3, the ids were under `context` and the status was not nested.
    ids, status = mapping(record.get("context")) or record, mapping(record.get("status"))
    start_ns, end_ns = fields.times(
        first(record, "start_time_unix_nano", "start_time"), first(record, "end_time_unix_nano", "end_time")
    )
    name, parent_id = word(record, "name") or "", optional_id(word(record, "parent_span_id", "parent_id"))
    attributes = {key: _value(value) for key, value in fields.table(record.get("attributes")).items()}
    if ids is not record and (shown := word(attributes, "mlflow.traceRequestId")):
        # Version 2 shows users this id, and not the one in the span's context.
        ids = {**ids, "trace_id": shown}
    # A span that MLflow received over OTLP still has its own attributes.
    if not attributes.keys() & {conventions.OPERATION, "openinference.span.kind"}:
        attributes |= _described(name, attributes, is_root=parent_id is None)
    span = Span(
        *_key(ids),
        parent_id=parent_id,
        name=name,
        start_ns=start_ns,
        end_ns=end_ns,
        attributes=attributes,
        failed=fields.is_error(status.get("code", record.get("status_code"))),
        status_message=word(status, "message") or word(record, "status_message") or "",
        events=fields.events(record.get("events"), start_ns),
        links=[_key(mapping(link)) for link in fields.as_list(record, "links")],
        source=reading.source,
    )
    reading.found.spans.append(span)


def _key(record: Record) -> SpanKey:
    trace_id = fields.required_id(record, "trace_id")
    return SpanKey(trace_id.removeprefix("tr-") or trace_id, fields.required_id(record, "span_id"))


def _value(value: Any) -> Any:
    """Each value is JSON text, except in a data frame's `spans` column or where it was cut."""
    try:
        return fields.plain(parse_json(value)) if isinstance(value, str) else value
    except ValueError:
        return value


def _described(name: str, attributes: dict[str, Any], is_root: bool) -> dict[str, Any]:
    kind = word(attributes, "mlflow.spanType")
    given, returned = attributes.get("mlflow.spanInputs"), attributes.get("mlflow.spanOutputs")
    described: dict[str, Any] = {}
    if kind in _OPERATIONS:
        model = word(attributes, "mlflow.llm.model") or word(mapping(returned), "model")
        parameters = {**mapping(attributes.get("invocation_params"))}
        if tools := attributes.get("mlflow.chat.tools"):
            parameters["tools"] = tools
        usage = _usage(
            mapping(attributes.get("mlflow.chat.tokenUsage")), mapping(mapping(returned).get("usage"))
        )
        described = conventions.model_call(_OPERATIONS[kind], model, parameters, given, returned, usage)
        if provider := word(attributes, "mlflow.llm.provider"):
            described["gen_ai.provider.name"] = provider
    elif kind in ("TOOL", "RETRIEVER"):
        described = conventions.tool_call(name, given, returned)
    elif kind == "AGENT" or (is_root and kind):
        described = conventions.invocation("agent" if kind == "AGENT" else "workflow", name, given, returned)
    if isinstance(attributes.get("metadata"), dict):
        described["metadata"] = text(attributes["metadata"])
    return described


def _usage(recorded: Record, providers: Record) -> Usage:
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
