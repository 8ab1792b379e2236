"""Tells from a record's keys whose format it is in."""

from collections.abc import Callable, Set
from typing import Any

from agenttrace.ingest.formats import console, jaeger, langfuse, mlflow, otlp_json, phoenix, transcripts
from agenttrace.ingest.formats.reading import Reading, Record, cause

Reader = Callable[[Record, Reading], None]


def _read_snake_case_span(record: Record, reading: Reading) -> None:
    """Phoenix's OTLP listing and MLflow's spans have the same keys, and differ in their attributes."""
    is_otlp = isinstance(record.get("attributes"), list)
    (phoenix.read_otlp_span if is_otlp else mlflow.read_span)(record, reading)


_READERS: tuple[tuple[set[str], Reader], ...] = (
    ({"resourceSpans"}, otlp_json.read_request),
    ({"resourceLogs"}, otlp_json.read_request),
    ({"resource_spans"}, otlp_json.read_request),
    ({"resource_logs"}, otlp_json.read_request),
    ({"batches"}, otlp_json.read_request),
    ({"traceID", "spans"}, jaeger.read_trace),
    ({"info", "data"}, mlflow.read_trace),
    ({"trace", "spans", "request"}, mlflow.read_row),
    ({"trace_id", "span_id", "start_time_unix_nano"}, _read_snake_case_span),
    ({"context.trace_id", "start_time"}, phoenix.read_span),
    ({"context", "span_kind", "start_time"}, phoenix.read_span),
    ({"context", "kind", "start_time"}, console.read_span),
    ({"context", "status_code", "start_time"}, mlflow.read_span),
    ({"body", "severity_number", "trace_id"}, console.read_log),
    ({"observations"}, langfuse.read_trace),
    ({"id", "traceId", "type", "startTime"}, langfuse.read_observation),
    ({"id", "trace_id", "type", "start_time"}, langfuse.read_observation),
    ({"messages"}, transcripts.read_object),
    ({"history"}, transcripts.read_object),
    ({"role", "content"}, transcripts.read_lone_message),
    ({"role", "tool_calls"}, transcripts.read_lone_message),
)
"""The keys that mark each kind of record. The first match wins."""

_COMPANIONS = (
    ({"schema", "runs"}, "an agenttrace report"),
    ({"schema", "totals"}, "an agenttrace report"),
    ({"comparisons"}, "an agenttrace report"),
    ({"resourceMetrics"}, "metrics"),
    ({"resource_metrics"}, "metrics"),
    ({"id", "timestamp", "project_id"}, "Langfuse's trace list or scores; export its observations"),
    ({"id", "timestamp", "projectId"}, "Langfuse's trace list or scores; export its observations"),
)
_ENVELOPES = ("data", "traces", "spans", "result", "trace")
"""Where an API's response keeps its records."""


def reader_for(keys: Set[str], reading: Reading) -> Reader | None:
    for marks, reader in _READERS:
        if keys >= marks:
            reading.recognised = True
            return reader
    return None


def is_companion(keys: Set[str], reading: Reading) -> bool:
    """Whether these keys mark something that is often kept beside traces."""
    kind = next((kind for marks, kind in _COMPANIONS if keys >= marks), None)
    reading.companion = kind or reading.companion
    return kind is not None


def apply(reader: Reader, record: Record, reading: Reading, place: str = "") -> None:
    try:
        reader(record, reading)
    except (ValueError, RecursionError) as error:
        reading.skip(place + cause(error))


def read(document: Any, reading: Reading) -> None:
    """Read a JSON document: a record, or records in lists and envelopes."""
    pending = [("", document)]
    foreign = None
    while pending:
        place, item = pending.pop()
        if transcripts.is_messages(item):
            item = {"messages": item}
        if isinstance(item, list):
            pending += reversed([(f"item {number}: ", inner) for number, inner in enumerate(item, 1)])
        elif not isinstance(item, dict):
            foreign = foreign or "JSON, but not a known trace format"
        elif reader := reader_for(item.keys(), reading):
            apply(reader, item, reading, place)
        elif not item or is_companion(item.keys(), reading):
            continue
        elif key := next((key for key in _ENVELOPES if isinstance(item.get(key), list | dict)), None):
            pending.append((place, item[key]))
        else:
            foreign = f"JSON, but not a known trace format; its keys are {', '.join(list(item)[:8])}"
    if foreign:
        reading.skip_foreign(foreign)
