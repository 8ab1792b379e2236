"""OTLP JSON.

A well-formed request is decoded straight into the types below. Anything else (snake_case keys, nulls, old
field names, a bad span) is parsed first and converted a span at a time.
"""

import re
from functools import lru_cache
from typing import Annotated, Any, TypeVar

import msgspec

from agenttrace.ingest.formats import limits
from agenttrace.ingest.formats.fields import LATEST_NS, as_list, as_object, is_error
from agenttrace.ingest.formats.reading import Reading, Record
from agenttrace.model.spans import Attributes, Event, LogRecord, Span, SpanKey
from agenttrace.otlp.ids import hex_id, optional_id
from agenttrace.otlp.protobuf import event_name

_Id = Annotated[str, msgspec.Meta(min_length=1)]
# Tools that hold every number as a double, such as jq, write times as floats.
_Time = Annotated[int, msgspec.Meta(ge=0, le=LATEST_NS)] | Annotated[float, msgspec.Meta(ge=0, lt=LATEST_NS)]
_Count = Annotated[int, msgspec.Meta(ge=0)]


class _Message(msgspec.Struct, rename="camel", frozen=True, gc=False):
    pass


class _Value(_Message, frozen=True):
    string_value: str | None = None
    int_value: int | None = None
    double_value: float | None = None
    bool_value: bool | None = None
    bytes_value: str | None = None
    array_value: "_Array | None" = None
    kvlist_value: "_Map | None" = None


class _Pair(_Message, frozen=True):
    key: str = ""
    value: _Value = _Value()


class _Array(_Message, frozen=True):
    values: tuple[_Value, ...] = ()


class _Map(_Message, frozen=True):
    values: tuple[_Pair, ...] = ()


class _Event(_Message, frozen=True):
    name: str = ""
    time_unix_nano: _Time = 0
    attributes: tuple[_Pair, ...] = ()


class _Link(_Message, frozen=True):
    trace_id: str = ""
    span_id: str = ""


class _Status(_Message, frozen=True):
    code: int | str = 0
    message: str = ""


class _Span(_Message, frozen=True):
    trace_id: _Id
    span_id: _Id
    parent_span_id: str = ""
    name: str = ""
    start_time_unix_nano: _Time = 0
    end_time_unix_nano: _Time = 0
    attributes: tuple[_Pair, ...] = ()
    status: _Status = _Status()
    events: tuple[_Event, ...] = ()
    links: tuple[_Link, ...] = ()
    trace_state: str = ""
    dropped_attributes_count: _Count = 0
    dropped_events_count: _Count = 0


class _Log(_Link, frozen=True):
    event_name: str = ""
    time_unix_nano: _Time = 0
    observed_time_unix_nano: _Time = 0
    attributes: tuple[_Pair, ...] = ()
    body: _Value = _Value()


class _Origin(_Message, frozen=True):
    """A resource or a scope."""

    name: str = ""
    attributes: tuple[_Pair, ...] = ()


class _Group(_Message, frozen=True, forbid_unknown_fields=True):
    scope: _Origin = _Origin()
    spans: tuple[_Span, ...] = ()
    schema_url: str = ""


class _Batch(_Message, frozen=True, forbid_unknown_fields=True):
    resource: _Origin = _Origin()
    scope_spans: tuple[_Group, ...] = ()
    schema_url: str = ""


class _Request(_Message, frozen=True, forbid_unknown_fields=True):
    resource_spans: tuple[_Batch, ...]


_Converted = TypeVar("_Converted", bound=_Message)
_requests = msgspec.json.Decoder(
    _Request | Annotated[list[_Request], msgspec.Meta(min_length=1)], strict=False
)


def read_directly(data: bytes, reading: Reading) -> bool:
    """False, with nothing read, unless the data is a well-formed request or a list of them."""
    spans = []
    try:
        decoded = _requests.decode(data)
        for request in decoded if isinstance(decoded, list) else [decoded]:
            for batch in request.resource_spans:
                resource = _attributes(batch.resource.attributes)
                for group in batch.scope_spans:
                    spans += [_span(span, resource, group.scope.name, reading.source) for span in group.spans]
    except (ValueError, RecursionError):
        return False
    reading.recognised = True
    reading.found.spans += spans
    return True


def read_request(record: Record, reading: Reading) -> None:
    keys = ("resourceSpans", "resource_spans", "batches"), ("resourceLogs", "resource_logs")
    batches = [batch for names in keys for batch in as_list(record, *names)]
    reading.each("resource", batches, lambda batch: _read_batch(as_object(batch), reading))


def lone_span(record: Record, source: str) -> Span:
    return _span(_convert(record, _Span), {}, "", source)


def _read_batch(batch: Record, reading: Reading) -> None:
    resource = _attributes(_convert(batch.get("resource") or {}, _Origin).attributes)
    groups = as_list(batch, "scopeSpans", "scope_spans", "instrumentationLibrarySpans")
    groups = groups + as_list(batch, "scopeLogs", "scope_logs")
    reading.each("scope", groups, lambda group: _read_group(as_object(group), resource, reading))


def _read_group(group: Record, resource: Attributes, reading: Reading) -> None:
    scope = _convert(group.get("scope") or group.get("instrumentationLibrary") or {}, _Origin).name
    spans = reading.found.spans
    reading.each(
        "span",
        as_list(group, "spans"),
        lambda span: spans.append(_span(_convert(span, _Span), resource, scope, reading.source)),
    )
    logs = as_list(group, "logRecords", "log_records")
    reading.each("log record", logs, lambda log: _read_log(_convert(log, _Log), reading))


def _read_log(log: _Log, reading: Reading) -> None:
    if (trace_id := optional_id(log.trace_id)) and (span_id := optional_id(log.span_id)):
        attributes = _attributes(log.attributes)
        time_ns = int(log.time_unix_nano or log.observed_time_unix_nano)
        name = event_name(log.event_name, attributes)
        reading.found.logs.append(
            LogRecord(trace_id, span_id, name, time_ns, attributes, _value(log.body, 0))
        )


def _convert(node: Any, kind: type[_Converted]) -> _Converted:
    return msgspec.convert(_canonical(node), kind, strict=False)


def _canonical(node: Any) -> Any:
    """With camelCase keys and no nulls. Every key is OTLP's own, since users' keys are values here."""
    if isinstance(node, dict):
        return {_camel(key): _canonical(value) for key, value in node.items() if value is not None}
    return [_canonical(item) for item in node] if isinstance(node, list) else node


@lru_cache(maxsize=256)
def _camel(key: str) -> str:
    return re.sub("_(.)", lambda match: match[1].upper(), key)


def _span(span: _Span, resource: Attributes, scope: str, source: str) -> Span:
    events, links = span.events, span.links
    return Span(
        hex_id(span.trace_id),
        hex_id(span.span_id),
        optional_id(span.parent_span_id),
        span.name,
        int(span.start_time_unix_nano),
        int(span.end_time_unix_nano),
        _attributes(span.attributes),
        is_error(span.status.code),
        span.status.message,
        [Event(e.name, int(e.time_unix_nano), _attributes(e.attributes)) for e in events] if events else (),
        [SpanKey(hex_id(link.trace_id), hex_id(link.span_id)) for link in links] if links else (),
        resource,
        scope,
        span.trace_state,
        span.dropped_attributes_count + span.dropped_events_count,
        source,
    )


def _attributes(pairs: tuple[_Pair, ...], depth: int = 0) -> dict[str, Any]:
    return {pair.key: pair.value.string_value or _value(pair.value, depth) for pair in pairs}


def _value(value: _Value, depth: int) -> Any:
    if value.int_value is not None:
        return value.int_value
    if value.array_value is None and value.kvlist_value is None:
        for scalar in (value.string_value, value.double_value, value.bool_value):
            if scalar is not None:
                return scalar
        return value.bytes_value
    if depth >= limits.DEEPEST_VALUE:
        raise ValueError(limits.TOO_DEEP)
    if value.kvlist_value is not None:
        return _attributes(value.kvlist_value.values, depth + 1)
    return [_value(item, depth + 1) for item in value.array_value.values] if value.array_value else []
