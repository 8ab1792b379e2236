"""Redact OTLP requests in place."""

from collections.abc import Sequence

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, InstrumentationScope, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from agenttrace.redaction.redactor import Redactor
from agenttrace.redaction.shapes import inner_name
from agenttrace.redaction.structure import structural_value

_Request = ExportTraceServiceRequest | ExportLogsServiceRequest
_Attributed = Resource | InstrumentationScope | Span | Span.Event | Span.Link | LogRecord


def redact_request(request: _Request, redactor: Redactor) -> None:
    """Redact a traces or logs request."""
    for records in redact_origins(request, redactor):
        for record in records:
            redact_record(record, redactor)


def redact_origins(request: _Request, redactor: Redactor) -> list[Sequence[Span] | Sequence[LogRecord]]:
    """Redact a request's resources and scopes. Returns each scope's records, which are still to do."""
    if not redactor.content:
        request.DiscardUnknownFields()
    records: list[Sequence[Span] | Sequence[LogRecord]] = []
    if isinstance(request, ExportTraceServiceRequest):
        for resource_spans in request.resource_spans:
            _attributes(resource_spans.resource, redactor)
            for scope_spans in resource_spans.scope_spans:
                _attributes(scope_spans.scope, redactor)
                records.append(scope_spans.spans)
    else:
        for resource_logs in request.resource_logs:
            _attributes(resource_logs.resource, redactor)
            for scope_logs in resource_logs.scope_logs:
                _attributes(scope_logs.scope, redactor)
                records.append(scope_logs.log_records)
    return records


def redact_record(record: Span | LogRecord, redactor: Redactor) -> bytes:
    """Redact a span or log record, and return it serialised. It is walked only if it may need to be."""
    whole = record.SerializeToString()
    if not redactor.may_change(whole):
        return whole
    if isinstance(record, Span):
        _span(record, redactor)
    else:
        _log_record(record, redactor)
    return record.SerializeToString()


def _span(span: Span, redactor: Redactor) -> None:
    span.name = redactor.name(span.name)
    span.trace_state = redactor.text(span.trace_state)
    if span.status.message:
        span.status.message = redactor.status(span.status.message)
    _attributes(span, redactor)
    for event in span.events:
        event.name = redactor.name(event.name)
        _attributes(event, redactor)
    for link in span.links:
        _attributes(link, redactor)


def _log_record(record: LogRecord, redactor: Redactor) -> None:
    record.event_name = redactor.name(record.event_name)
    _attributes(record, redactor)
    if redactor.content:
        _value("", record.body, redactor)
    else:
        record.ClearField("body")


def _attributes(owner: _Attributed, redactor: Redactor) -> None:
    if not redactor.content:
        kept = [attribute for attribute in owner.attributes if _strip_content(attribute)]
        if len(kept) < len(owner.attributes):
            del owner.attributes[:]
            owner.attributes.extend(kept)
    for attribute in owner.attributes:
        _key_value(attribute, redactor)


def _strip_content(attribute: KeyValue) -> bool:
    """Returns whether anything is left."""
    field = attribute.value.WhichOneof("value")
    kept = structural_value(attribute.key, getattr(attribute.value, field)) if field else None
    if isinstance(kept, str):
        attribute.value.string_value = kept
    return kept is not None


def _key_value(pair: KeyValue, redactor: Redactor, outer: str = "") -> None:
    name = inner_name(outer, pair.key) if outer else pair.key
    if name != pair.key or redactor.may_change(pair.SerializeToString()):
        _value(name, pair.value, redactor)
        pair.key = redactor.text(pair.key)


def _value(name: str, value: AnyValue, redactor: Redactor) -> None:
    match value.WhichOneof("value"):
        case "string_value":
            value.string_value = redactor.field(name, value.string_value)
        case "bytes_value":
            value.bytes_value = redactor.binary(value.bytes_value)
        case "array_value":
            for item in value.array_value.values:
                _value(name, item, redactor)
        case "kvlist_value":
            for pair in value.kvlist_value.values:
                _key_value(pair, redactor, name)
