"""OTLP JSON."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from agenttrace.model.spans import Event, LogRecord, Span, SpanKey, Telemetry
from agenttrace.otlp.ids import hex_id, parent_id
from agenttrace.otlp.protobuf import event_name


class _Message(msgspec.Struct, rename="camel", gc=False):
    pass


class _Value(_Message):
    string_value: str | None = None
    int_value: int | None = None
    double_value: float | None = None
    bool_value: bool | None = None
    bytes_value: str | None = None
    array_value: "_Array | None" = None
    kvlist_value: "_Map | None" = None


class _Pair(_Message):
    key: str = ""
    value: _Value | None = None


class _Array(_Message):
    values: list[_Value] = []


class _Map(_Message):
    values: list[_Pair] = []


class _Event(_Message):
    name: str = ""
    time_unix_nano: int = 0
    attributes: list[_Pair] = []


class _Link(_Message):
    trace_id: str = ""
    span_id: str = ""


class _Status(_Message):
    code: int | str = 0
    message: str = ""


class _Span(_Message):
    trace_id: str
    span_id: str
    parent_span_id: str = ""
    name: str = ""
    start_time_unix_nano: int = 0
    end_time_unix_nano: int = 0
    attributes: list[_Pair] = []
    status: _Status = msgspec.field(default_factory=_Status)
    events: list[_Event] = []
    links: list[_Link] = []
    trace_state: str = ""
    dropped_attributes_count: int = 0
    dropped_events_count: int = 0


class _Log(_Message):
    trace_id: str = ""
    span_id: str = ""
    event_name: str = ""
    time_unix_nano: int = 0
    observed_time_unix_nano: int = 0
    attributes: list[_Pair] = []
    body: _Value | None = None


def _camel(node: Any) -> Any:
    if isinstance(node, list):
        return [_camel(item) for item in node]
    if isinstance(node, dict):
        return {re.sub("_(.)", lambda m: m[1].upper(), k): _camel(v) for k, v in node.items()}
    return node


def _attributes(pairs: Iterable[_Pair]) -> dict[str, Any]:
    return {pair.key: _value(pair.value) for pair in pairs}


def _value(v: _Value | None) -> Any:
    if v is None:
        return None
    if v.array_value is not None:
        return [_value(item) for item in v.array_value.values]
    if v.kvlist_value is not None:
        return _attributes(v.kvlist_value.values)
    for scalar in (v.string_value, v.int_value, v.double_value, v.bool_value):
        if scalar is not None:
            return scalar
    return v.bytes_value


def read(document: Any, source: str, out: Telemetry) -> None:
    if "resource_spans" in document or "resource_logs" in document:
        document = _camel(document)
    for batch in document.get("resourceSpans", ()):
        resource = _attributes(
            msgspec.convert(batch.get("resource", {}).get("attributes", []), list[_Pair], strict=False)
        )
        for group in batch.get("scopeSpans", ()):
            for s in msgspec.convert(group.get("spans", []), list[_Span], strict=False):
                out.spans.append(
                    Span(
                        hex_id(s.trace_id),
                        hex_id(s.span_id),
                        parent_id(s.parent_span_id),
                        s.name,
                        s.start_time_unix_nano,
                        s.end_time_unix_nano,
                        _attributes(s.attributes),
                        s.status.code in (2, "STATUS_CODE_ERROR"),
                        s.status.message,
                        [Event(e.name, e.time_unix_nano, _attributes(e.attributes)) for e in s.events],
                        [SpanKey(hex_id(k.trace_id), hex_id(k.span_id)) for k in s.links],
                        resource,
                        group.get("scope", {}).get("name", ""),
                        s.trace_state,
                        s.dropped_attributes_count + s.dropped_events_count,
                        source,
                    )
                )
    for batch in document.get("resourceLogs", ()):
        for group in batch.get("scopeLogs", ()):
            for r in msgspec.convert(group.get("logRecords", []), list[_Log], strict=False):
                attributes = _attributes(r.attributes)
                out.logs.append(
                    LogRecord(
                        hex_id(r.trace_id),
                        hex_id(r.span_id),
                        event_name(r.event_name, attributes),
                        r.time_unix_nano or r.observed_time_unix_nano,
                        attributes,
                        _value(r.body),
                    )
                )
