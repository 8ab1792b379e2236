"""OTLP requests to rows. Whatever the plain columns cannot hold exactly stays in the protobuf columns."""

import math
import time
from binascii import hexlify
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson
from google.protobuf.message import Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord, ResourceLogs, ScopeLogs
from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans, ScopeSpans, Span
from xxhash import xxh3_64_intdigest

from agenttrace.otlp.protobuf import attributes_of, event_name, value_of
from agenttrace.store.layout import DAY_NS, LOGS, SPANS, Signal, day_name

Request = ExportTraceServiceRequest | ExportLogsServiceRequest
Row = tuple[Any, ...]
"""In the order of the signal's schema: the trace id first, and size and digest last. Text is UTF-8."""
SIZE = -2
Prepare = Callable[[Span | LogRecord], bytes]

_INT64_LIMIT = 2**63
_SPAN_COLUMNS = (
    "trace_id",
    "span_id",
    "parent_span_id",
    "name",
    "start_time_unix_nano",
    "end_time_unix_nano",
    "status",
)
_SCALARS = ("string_value", "int_value", "double_value", "bool_value")


@dataclass(slots=True)
class Batch:
    """A request, ready to be written."""

    rows: dict[tuple[Signal, str], list[Row]] = field(default_factory=lambda: defaultdict(list))
    """By signal and day."""
    rejected: int = 0
    reason: str = ""
    """Why the last rejected item was."""

    def reject(self, reason: str) -> None:
        self.rejected += 1
        self.reason = reason

    @property
    def size(self) -> int:
        return sum(row[SIZE] for rows in self.rows.values() for row in rows)


def encode(request: Request, prepare: Prepare = lambda record: record.SerializeToString()) -> Batch:
    """Turn a request into rows, emptying its spans or records as it goes.

    `prepare` may change each of them first, and returns it serialised. Redaction and the digest both need
    those bytes, and so share them.
    """
    batch = Batch()
    if isinstance(request, ExportTraceServiceRequest):
        for resource in request.resource_spans:
            for scope in resource.scope_spans:
                _add_spans(batch, resource, scope, prepare)
    else:
        for log_resource in request.resource_logs:
            for log_scope in log_resource.scope_logs:
                _add_logs(batch, log_resource, log_scope, prepare)
    return batch


def _add_spans(batch: Batch, resource: ResourceSpans, scope: ScopeSpans, prepare: Prepare) -> None:
    origin = ResourceSpans(
        resource=resource.resource,
        schema_url=resource.schema_url,
        scope_spans=[ScopeSpans(scope=scope.scope, schema_url=scope.schema_url)],
    ).SerializeToString()
    seed = xxh3_64_intdigest(origin)
    resource_json, scope_name = _json(attributes_of(resource.resource.attributes)), scope.scope.name.encode()
    for span in scope.spans:
        trace_id, span_id = span.trace_id, span.span_id
        start, end = span.start_time_unix_nano, span.end_time_unix_nano
        if fault := _fault(trace_id, span_id, max(start, end)):
            batch.reject(fault)
            continue
        whole, status, links = prepare(span), span.status, span.links
        row = (
            hexlify(trace_id),
            hexlify(span_id),
            hexlify(span.parent_span_id),
            span.name.encode(),
            start,
            end,
            status.code,
            status.message.encode(),
            _json(_take_attributes(span)),
            _take_events(span) if span.events else b"[]",
            _linked_traces(links, trace_id) if links else b"",
            resource_json,
            scope_name,
            _without(span, _SPAN_COLUMNS),
            origin,
            len(whole) + len(origin),
            xxh3_64_intdigest(whole, seed) - _INT64_LIMIT,
        )
        batch.rows[SPANS, _day(start or end)].append(row)


def _add_logs(batch: Batch, resource: ResourceLogs, scope: ScopeLogs, prepare: Prepare) -> None:
    origin = ResourceLogs(
        resource=resource.resource,
        schema_url=resource.schema_url,
        scope_logs=[ScopeLogs(scope=scope.scope, schema_url=scope.schema_url)],
    ).SerializeToString()
    seed = xxh3_64_intdigest(origin)
    resource_json, scope_name = _json(attributes_of(resource.resource.attributes)), scope.scope.name.encode()
    for position, record in enumerate(scope.log_records):
        time_ns = record.time_unix_nano or record.observed_time_unix_nano
        if fault := _fault(record.trace_id, record.span_id, time_ns):
            batch.reject(fault if record.span_id else "only log records that belong to a span are kept")
            continue
        whole, attributes = prepare(record), _take_attributes(record)
        row = (
            hexlify(record.trace_id),
            hexlify(record.span_id),
            event_name(record.event_name, attributes).encode(),
            time_ns,
            position,
            _json(attributes),
            _take_body(record),
            resource_json,
            scope_name,
            _without(record, ("trace_id", "span_id")),
            origin,
            len(whole) + len(origin),
            xxh3_64_intdigest(whole, seed) - _INT64_LIMIT,
        )
        batch.rows[LOGS, _day(time_ns)].append(row)


def _json(value: object) -> bytes:
    # orjson leaves its result in a buffer of ten times the size.
    return bytes(memoryview(orjson.dumps(value)))


def _fault(trace_id: bytes, span_id: bytes, time_ns: int) -> str | None:
    if len(trace_id) != 16 or not any(trace_id):
        return "a trace id must be 16 bytes, not all zero"
    if len(span_id) != 8 or not any(span_id):
        return "a span id must be 8 bytes, not all zero"
    if time_ns >= _INT64_LIMIT:
        return "a time lies after the year 2262"
    return None


def _linked_traces(links: Sequence[Span.Link], own: bytes) -> bytes:
    others = {link.trace_id for link in links if link.trace_id != own and any(link.trace_id)}
    return b" ".join(sorted(map(hexlify, others)))


def _day(time_ns: int) -> str:
    return day_name((time_ns or time.time_ns()) // DAY_NS)


def _without(message: Message, names: Sequence[str]) -> bytes:
    clear = message.ClearField
    for name in names:
        clear(name)
    return message.SerializeToString()


class _Inexact(Exception):
    """JSON has no way to write bytes, NaN, infinity or a repeated key."""


def _take_attributes(message: Span | LogRecord) -> dict[str, Any]:
    try:
        attributes = _exact_attributes(message.attributes)
    except _Inexact:
        return attributes_of(message.attributes)
    message.ClearField("attributes")
    return attributes


def _take_events(span: Span) -> bytes:
    def as_json(read: Any) -> bytes:
        return _json(
            [
                {"name": e.name, "time_ns": e.time_unix_nano, "attributes": read(e.attributes)}
                for e in span.events
            ]
        )

    try:
        events = as_json(_exact_attributes)
    except _Inexact:
        return as_json(attributes_of)
    if not any(event.dropped_attributes_count for event in span.events):
        span.ClearField("events")
    return events


def _take_body(record: LogRecord) -> bytes:
    try:
        body = _exact_value(record.body)
    except _Inexact:
        return _json(value_of(record.body))
    record.ClearField("body")
    return _json(body)


def _exact_attributes(pairs: Sequence[KeyValue]) -> dict[str, Any]:
    # Slicing first, and trying the commonest kinds before asking, are each much the quicker in protobuf.
    attributes = {
        pair.key: (value := pair.value).string_value or value.int_value or _exact_value(value)
        for pair in pairs[:]
    }
    if len(attributes) != len(pairs):
        raise _Inexact
    return attributes


def _exact_value(value: AnyValue) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [item.string_value or _exact_value(item) for item in value.array_value.values[:]]
    if kind == "kvlist_value":
        return _exact_attributes(value.kvlist_value.values)
    if kind == "bytes_value" or not math.isfinite(value.double_value):
        raise _Inexact
    return getattr(value, kind) if kind in _SCALARS else None
