"""OTLP protobuf requests to spans and log records."""

import base64
from collections.abc import Iterable
from typing import Any

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1 import trace_pb2

from agenttrace.model.spans import Attributes, Event, LogRecord, Span, SpanKey

_ERROR = trace_pb2.Status.STATUS_CODE_ERROR


def spans_from_request(request: ExportTraceServiceRequest, source: str = "") -> list[Span]:
    """Every span of the request. The spans of one resource share its attributes."""
    spans = []
    for batch in request.resource_spans:
        resource = attributes_of(batch.resource.attributes)
        for group in batch.scope_spans:
            scope = group.scope.name
            spans += [span_from_message(span, resource, scope, source) for span in group.spans]
    return spans


def span_from_message(span: trace_pb2.Span, resource: Attributes, scope: str, source: str = "") -> Span:
    parent, status, events, links = span.parent_span_id, span.status, span.events, span.links
    return Span(
        span.trace_id.hex(),
        span.span_id.hex(),
        parent.hex() if any(parent) else None,
        span.name,
        span.start_time_unix_nano,
        span.end_time_unix_nano,
        attributes_of(span.attributes),
        status.code == _ERROR,
        status.message,
        [Event(e.name, e.time_unix_nano, attributes_of(e.attributes)) for e in events] if events else (),
        [SpanKey(link.trace_id.hex(), link.span_id.hex()) for link in links] if links else (),
        resource,
        scope,
        span.trace_state,
        span.dropped_attributes_count + span.dropped_events_count,
        source,
    )


def logs_from_request(request: ExportLogsServiceRequest) -> list[LogRecord]:
    """The log records that belong to a span. The others say nothing of any run."""
    logs = []
    for batch in request.resource_logs:
        for group in batch.scope_logs:
            for record in group.log_records:
                if any(record.trace_id) and any(record.span_id):
                    attributes = attributes_of(record.attributes)
                    logs.append(
                        LogRecord(
                            record.trace_id.hex(),
                            record.span_id.hex(),
                            event_name(record.event_name, attributes),
                            record.time_unix_nano or record.observed_time_unix_nano,
                            attributes,
                            value_of(record.body),
                        )
                    )
    return logs


def event_name(field: str, attributes: Attributes) -> str:
    """Older SDKs put a log record's name in an attribute."""
    return field or str(attributes.get("event.name") or "")


def attributes_of(pairs: Iterable[KeyValue]) -> dict[str, Any]:
    # Most values are text, and reading one is much cheaper than asking which kind it is.
    return {pair.key: (value := pair.value).string_value or value_of(value) for pair in pairs}


def value_of(value: AnyValue) -> Any:
    """Plain Python. Bytes become base64 text, as they are in OTLP JSON."""
    match value.WhichOneof("value"):
        case "int_value":
            return value.int_value
        case "string_value":
            return value.string_value
        case "double_value":
            return value.double_value
        case "bool_value":
            return value.bool_value
        case "array_value":
            return [value_of(item) for item in value.array_value.values]
        case "kvlist_value":
            return attributes_of(value.kvlist_value.values)
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
    return None
