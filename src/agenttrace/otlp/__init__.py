"""The OpenTelemetry protocol: its two encodings, and the spans and log records in them."""

from agenttrace.otlp.ids import hex_id
from agenttrace.otlp.protobuf import logs_from_request, spans_from_request
from agenttrace.otlp.requests import logs_request_from_json, trace_request_from_json
from agenttrace.otlp.text import parse_json

__all__ = [
    "hex_id",
    "logs_from_request",
    "logs_request_from_json",
    "parse_json",
    "spans_from_request",
    "trace_request_from_json",
]
