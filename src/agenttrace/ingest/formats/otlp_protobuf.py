"""OTLP protobuf: one request, or several appended to one file."""

from collections.abc import Iterator
from typing import Any, TypeVar

from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from agenttrace.ingest.formats.reading import Reading
from agenttrace.model.spans import Span
from agenttrace.otlp import logs_from_request, spans_from_request

_Request = TypeVar("_Request", bound=Message)
_LENGTH_DELIMITED = 2
_PATH_TO_SPANS = ((1, "resource_spans"), (2, "scope_spans"))
"""The number and name of each field that leads from a request to its list of spans."""


def recognises(data: bytes) -> bool:
    """Its first tag is a newline, but the tag of a batch's contents occurs in no text."""
    return data.startswith(b"\n") and b"\x12" in data


def read(data: bytes, reading: Reading) -> None:
    """The three signals share their outer layout, so only decoding tells them apart."""
    traces = _parsed(ExportTraceServiceRequest, data)
    if traces is not None and _add(spans_from_request(traces, reading.source), reading):
        return
    if (logs := _parsed(ExportLogsServiceRequest, data)) is not None and _has_times(logs):
        reading.recognised = True
        reading.found.logs += logs_from_request(logs)
        return
    salvaged, faults = ExportTraceServiceRequest(), list[str]()
    if traces is None:
        _salvage(salvaged, memoryview(data), _PATH_TO_SPANS, faults)
    if _add(spans_from_request(salvaged, reading.source), reading):
        for fault in dict.fromkeys(faults):
            reading.skip(fault)
    elif _parsed(ExportMetricsServiceRequest, data) is not None:
        reading.companion = "metrics"
    else:
        reading.skip_foreign(faults[-1] if faults else "protobuf, but not OTLP traces or logs")


def _parsed(kind: type[_Request], data: bytes) -> _Request | None:
    try:
        return kind.FromString(data)
    except DecodeError:
        return None


def _has_times(request: ExportLogsServiceRequest) -> bool:
    return any(
        record.time_unix_nano or record.observed_time_unix_nano
        for batch in request.resource_logs
        for group in batch.scope_logs
        for record in group.log_records
    )


def _add(spans: list[Span], reading: Reading) -> bool:
    """False if no span has proper ids, as when these bytes were another signal's."""
    proper = [span for span in spans if len(span.trace_id) == 32 and len(span.span_id) == 16]
    if proper:
        reading.recognised = True
        reading.found.spans += proper
        if len(proper) < len(spans):
            reading.skip(f"{len(spans) - len(proper):,} of {len(spans):,} spans have no valid id")
    return bool(proper)


def _salvage(message: Any, data: memoryview, path: tuple[tuple[int, str], ...], faults: list[str]) -> None:
    """Keep each field that decodes, and look for whole spans inside those that do not."""
    for number, field, contents, is_cut in _fields(data, faults):
        if is_cut:
            faults.append("the protobuf is cut short")
        try:
            message.MergeFrom(type(message).FromString(bytes(field)))
        except DecodeError:
            if path and number == path[0][0]:
                _salvage(getattr(message, path[0][1]).add(), contents, path[1:], faults)
            elif not is_cut:
                faults.append("part of the protobuf is damaged, nested too deeply or not UTF-8")


def _fields(data: memoryview, faults: list[str]) -> Iterator[tuple[int, memoryview, memoryview, bool]]:
    """Each field's number, bytes and contents, and whether it is cut. Above the spans, all have a length."""
    end = 0
    while end < len(data):
        begin, start, size = end, end + 1, 0
        if data[begin] & 7 != _LENGTH_DELIMITED:
            faults.append("the protobuf is damaged")
            return
        for shift, byte in enumerate(data[start : start + 5]):
            start, size = start + 1, size | (byte & 0x7F) << 7 * shift
            if byte < 0x80:
                break
        end = start + size
        yield data[begin] >> 3, data[begin:end], data[start:end], end > len(data)
