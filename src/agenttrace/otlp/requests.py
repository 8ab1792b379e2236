"""OTLP JSON to protobuf requests, so that a receiver has one form to redact and store."""

import base64
from typing import Any, TypeVar

from google.protobuf import json_format
from google.protobuf.message import Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from agenttrace.model.errors import AgentTraceError
from agenttrace.otlp.ids import hex_id
from agenttrace.otlp.text import parse_json

_Request = TypeVar("_Request", bound=Message)
_ID_KEYS = frozenset({"traceId", "spanId", "parentSpanId", "trace_id", "span_id", "parent_span_id"})
_VALUE_KEYS = frozenset({"attributes", "body"})


def trace_request_from_json(data: bytes) -> ExportTraceServiceRequest:
    """Raises AgentTraceError, naming the cause, for anything but an OTLP JSON request."""
    return _request(data, ExportTraceServiceRequest())


def logs_request_from_json(data: bytes) -> ExportLogsServiceRequest:
    """Raises AgentTraceError, naming the cause, for anything but an OTLP JSON request."""
    return _request(data, ExportLogsServiceRequest())


def _request(data: bytes, request: _Request) -> _Request:
    try:
        document = parse_json(data)
        if not isinstance(document, dict):
            raise ValueError("expected an object")
        _ids_to_base64(document)
        return json_format.ParseDict(document, request, ignore_unknown_fields=True)
    except (ValueError, TypeError, OverflowError, RecursionError, json_format.ParseError) as error:
        raise AgentTraceError(f"not valid OTLP JSON: {str(error)[:300]}") from None


def _ids_to_base64(node: Any) -> None:
    """OTLP writes ids in hex, which protobuf's own parser would misread as base64."""
    if isinstance(node, list):
        for item in node:
            _ids_to_base64(item)
    elif isinstance(node, dict):
        for key, value in node.items():
            if key in _ID_KEYS and isinstance(value, str):
                try:
                    node[key] = base64.b64encode(bytes.fromhex(hex_id(value))).decode()
                except ValueError:
                    raise ValueError(f"{key} {value[:40]!r} is not hex") from None
            elif key not in _VALUE_KEYS:
                _ids_to_base64(value)
