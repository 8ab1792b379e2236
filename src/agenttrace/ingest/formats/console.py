"""What the OpenTelemetry Python SDK's console exporters print."""

from agenttrace.ingest.formats import fields
from agenttrace.ingest.formats.libraries import library_of
from agenttrace.ingest.formats.reading import Reading, Record
from agenttrace.ingest.values import first, mapping, text, word
from agenttrace.model.spans import LogRecord, Span, SpanKey
from agenttrace.otlp.ids import optional_id
from agenttrace.otlp.protobuf import event_name


def within(data: bytes) -> bool:
    return b'"kind": "SpanKind.' in data


def read_span(record: Record, reading: Reading) -> None:
    start_ns, end_ns = fields.times(record.get("start_time"), record.get("end_time"))
    status, resource = mapping(record.get("status")), fields.table(record.get("resource"))
    name, attributes = word(record, "name") or "", fields.table(record.get("attributes"))
    span = Span(
        *_key(record),
        parent_id=optional_id(word(record, "parent_id")),
        name=name,
        start_ns=start_ns,
        end_ns=end_ns,
        attributes=attributes,
        failed=fields.is_error(status.get("status_code")),
        status_message=word(status, "description") or "",
        events=fields.events(record.get("events"), start_ns),
        links=[_key(mapping(link)) for link in fields.as_list(record, "links")],
        resource=fields.table(resource.get("attributes", resource)),
        scope=library_of(name, attributes),
        source=reading.source,
    )
    reading.found.spans.append(span)


def read_log(record: Record, reading: Reading) -> None:
    if (trace := optional_id(word(record, "trace_id"))) and (span := optional_id(word(record, "span_id"))):
        attributes = fields.table(record.get("attributes"))
        name = event_name(text(fields.plain(record.get("event_name"))), attributes)
        time_ns = fields.time_ns(first(record, "timestamp", "observed_timestamp"))
        body = fields.plain(record.get("body"))
        reading.found.logs.append(LogRecord(trace, span, name, time_ns, attributes, body))


def _key(record: Record) -> SpanKey:
    context = mapping(record.get("context"))
    return SpanKey(fields.required_id(context, "trace_id"), fields.required_id(context, "span_id"))
