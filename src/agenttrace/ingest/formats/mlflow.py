"""MLflow's traces: `Trace.to_json()`, the rows of `search_traces()`, and the `traces.json` artifact."""

from contextlib import suppress
from typing import Any

from agenttrace.ingest.formats import fields
from agenttrace.ingest.formats.libraries import library_of
from agenttrace.ingest.formats.reading import Reading, Record
from agenttrace.ingest.values import first, mapping, text, word
from agenttrace.model.spans import Span, SpanKey
from agenttrace.otlp.ids import optional_id
from agenttrace.otlp.text import parse_json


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
        scope=library_of(name, attributes),
        source=reading.source,
    )
    reading.found.spans.append(span)


def _key(record: Record) -> SpanKey:
    trace_id = fields.required_id(record, "trace_id")
    return SpanKey(trace_id.removeprefix("tr-") or trace_id, fields.required_id(record, "span_id"))


def _value(value: Any) -> Any:
    """The value as OTLP would carry it: MLflow stores JSON text, and gives a data frame parsed values."""
    with suppress(ValueError):
        value = fields.plain(parse_json(value)) if isinstance(value, str) else value
    return text(value) if isinstance(value, dict) else value
