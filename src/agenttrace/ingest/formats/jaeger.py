"""Jaeger's JSON, as its UI downloads it and its query API returns it."""

from typing import Any

from agenttrace.ingest.formats import fields
from agenttrace.ingest.formats.reading import Reading, Record
from agenttrace.ingest.values import count, mapping, number, word
from agenttrace.model.spans import Event, Span, SpanKey
from agenttrace.otlp.ids import optional_id

_SCOPE_TAGS = ("otel.scope.name", "otel.library.name")
_DROPPED_TAGS = ("otel.dropped_attributes_count", "otel.dropped_events_count")


def read_trace(record: Record, reading: Reading) -> None:
    resources = {key: _resource(mapping(value)) for key, value in mapping(record.get("processes")).items()}

    def read(item: Any) -> None:
        span = fields.as_object(item)
        resource = resources.get(word(span, "processID") or "") or _resource(mapping(span.get("process")))
        reading.found.spans.append(_span(span, resource, reading.source))

    reading.each("span", fields.as_list(record, "spans"), read)


def _span(record: Record, resource: Record, source: str) -> Span:
    key, tags = _key(record), _tags(record, "tags")
    start_ns = _nanoseconds(record.get("startTime"))
    references = sorted(map(mapping, fields.as_list(record, "references")), key=_follows)
    links = [_key(reference) for reference in references]
    # As in Jaeger itself, a span that is nobody's child belongs under one that it follows in its own trace.
    parent = next((link for link in links if link.trace_id == key.trace_id), None)
    return Span(
        *key,
        parent_id=optional_id(parent.span_id if parent else word(record, "parentSpanID")),
        name=word(record, "operationName") or "",
        start_ns=start_ns,
        end_ns=min(start_ns + _nanoseconds(record.get("duration") or 0), fields.LATEST_NS),
        attributes=tags,
        failed=tags.get("error") in (True, "true") or fields.is_error(tags.get("otel.status_code")),
        status_message=word(tags, "otel.status_description") or "",
        events=[_event(mapping(log)) for log in fields.as_list(record, "logs")],
        links=[link for link in links if link != parent],
        resource=resource,
        scope=word(tags, *_SCOPE_TAGS) or "",
        trace_state=word(tags, "w3c.tracestate") or "",
        dropped=sum(count(tags, tag) or 0 for tag in _DROPPED_TAGS),
        source=source,
    )


def _follows(reference: Record) -> bool:
    return reference.get("refType") != "CHILD_OF"


def _key(record: Record) -> SpanKey:
    """Jaeger leaves out leading zeros."""
    trace_id, span_id = fields.required_id(record, "traceID"), fields.required_id(record, "spanID")
    return SpanKey(trace_id.zfill(32), span_id.zfill(16))


def _nanoseconds(microseconds: Any) -> int:
    value = number(microseconds)
    if value is None or not 0 <= value < fields.LATEST_NS // 1000:
        raise ValueError(f"{str(microseconds)[:40]!r} is not a time in microseconds")
    return int(value) * 1000


def _event(log: Record) -> Event:
    attributes = _tags(log, "fields")
    name = word(attributes, "event", "message") or ""
    attributes.pop("event" if "event" in attributes else "message", None)
    return Event(name, _nanoseconds(log.get("timestamp")), attributes)


def _resource(process: Record) -> Record:
    service = word(process, "serviceName")
    return _tags(process, "tags") | ({"service.name": service} if service else {})


def _tags(record: Record, key: str) -> dict[str, Any]:
    tags = map(mapping, fields.as_list(record, key))
    return {name: fields.plain(tag.get("value")) for tag in tags if (name := word(tag, "key"))}
