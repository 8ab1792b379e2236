"""Redact OTLP requests in place."""

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, InstrumentationScope, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from agenttrace.redaction.redactor import Redactor
from agenttrace.redaction.structure import structural_value

_Attributed = Resource | InstrumentationScope | Span | Span.Event | Span.Link | LogRecord


def redact_request(request: ExportTraceServiceRequest | ExportLogsServiceRequest, redactor: Redactor) -> None:
    """Redact a traces or logs request. Only the records that may need it are walked."""
    if not redactor.content:
        request.DiscardUnknownFields()
    if isinstance(request, ExportTraceServiceRequest):
        for resource_spans in request.resource_spans:
            _attributes(resource_spans.resource, redactor)
            for scope_spans in resource_spans.scope_spans:
                _attributes(scope_spans.scope, redactor)
                for span in scope_spans.spans:
                    _span(span, redactor)
    else:
        for resource_logs in request.resource_logs:
            _attributes(resource_logs.resource, redactor)
            for scope_logs in resource_logs.scope_logs:
                _attributes(scope_logs.scope, redactor)
                for record in scope_logs.log_records:
                    _log_record(record, redactor)


def _span(span: Span, redactor: Redactor) -> None:
    if not redactor.may_change(span.SerializeToString()):
        return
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
    if not redactor.may_change(record.SerializeToString()):
        return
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


def _key_value(pair: KeyValue, redactor: Redactor) -> None:
    if redactor.may_change(pair.SerializeToString()):
        _value(pair.key, pair.value, redactor)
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
                _key_value(pair, redactor)
