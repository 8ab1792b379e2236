"""Rows back to spans and log records, the same as if they were read from their OTLP request."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import msgspec
import pyarrow as pa
from opentelemetry.proto.logs.v1 import logs_pb2
from opentelemetry.proto.trace.v1 import trace_pb2

from agenttrace.model.spans import Attributes, Event, LogRecord, Span
from agenttrace.otlp.protobuf import attributes_of, span_from_message, value_of

_ERROR = trace_pb2.Status.STATUS_CODE_ERROR
_parse = msgspec.json.Decoder().decode
_parse_events = msgspec.json.Decoder(list[Event]).decode


def spans_of(tables: Iterable[pa.Table], source: str) -> list[Span]:
    """One span for each key, by trace and start. Of differing copies, the one that ended last wins."""

    @lru_cache(maxsize=256)
    def resource_of(origin: bytes) -> Attributes:
        return attributes_of(trace_pb2.ResourceSpans.FromString(origin).resource.attributes)

    @lru_cache(maxsize=256)
    def rest_of(rest: bytes) -> Span:
        return span_from_message(trace_pb2.Span.FromString(rest), {}, "")

    best: dict[tuple[str, str], tuple[tuple[int, int], Span]] = {}
    names = "trace_id span_id parent_span_id name start_ns end_ns status_code status_message scope digest"
    for row in _rows(tables, names, "attributes events otlp_rest otlp_origin"):
        trace_id, span_id, parent, name, start, end, code, message, scope, digest = row[:10]
        attributes, events, rest_bytes, origin = row[10:]
        key, rank = (trace_id, span_id), (end, digest)
        if key in best and best[key][0] >= rank:
            continue
        rest = rest_of(rest_bytes)
        span = Span(
            trace_id,
            span_id,
            parent if parent.strip("0") else None,
            name,
            start,
            end,
            rest.attributes or _parse(attributes),
            code == _ERROR,
            message,
            rest.events or (() if events == b"[]" else _parse_events(events)),
            rest.links,
            resource_of(origin),
            scope,
            rest.trace_state,
            rest.dropped,
            source,
        )
        best[key] = rank, span
    return sorted((span for _, span in best.values()), key=lambda s: (s.trace_id, s.start_ns, s.span_id))


def logs_of(tables: Iterable[pa.Table]) -> list[LogRecord]:
    """Each distinct record, by trace and time, and then in the order that they were sent."""
    rows = _rows(tables, "trace_id time_ns position digest span_id name", "attributes body otlp_rest")
    logs: dict[int, LogRecord] = {}
    for trace_id, time_ns, _, digest, span_id, name, attributes, body, rest_bytes in sorted(rows):
        if digest not in logs:
            rest = logs_pb2.LogRecord.FromString(rest_bytes)
            logs[digest] = LogRecord(
                trace_id,
                span_id,
                name,
                time_ns,
                attributes_of(rest.attributes) or _parse(attributes),
                value_of(rest.body) if rest.HasField("body") else _parse(body),
            )
    return list(logs.values())


def _rows(tables: Iterable[pa.Table], plain: str, as_bytes: str) -> Iterator[tuple[Any, ...]]:
    """JSON is read as bytes, which saves decoding it twice."""
    for table in tables:
        columns = [table[name] for name in plain.split()]
        columns += [table[name].cast(pa.binary()) for name in as_bytes.split()]
        yield from zip(*(column.to_pylist() for column in columns), strict=True)
