"""Small OTLP protobuf requests, with ids given as numbers."""

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.trace.v1.trace_pb2 import Span

SECOND = 10**9
DAY = 86_400 * SECOND
MIDNIGHT = 1_767_225_600 * SECOND
"""The start of 2026-01-01."""


def trace_id(number):
    """Spread over the range of ids, as real ones are."""
    return f"{number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128:032x}"


def value(content):
    if isinstance(content, list):
        return AnyValue(array_value={"values": map(value, content)})
    if isinstance(content, dict):
        return AnyValue(kvlist_value={"values": pairs(content)})
    kinds = {str: "string", int: "int", float: "double", bool: "bool", bytes: "bytes"}
    return AnyValue() if content is None else AnyValue(**{f"{kinds[type(content)]}_value": content})


def pairs(attributes):
    return [KeyValue(key=key, value=value(content)) for key, content in (attributes or {}).items()]


def span(trace, number=1, start=MIDNIGHT, attributes=None, links=(), **fields):
    defaults = {
        "trace_id": bytes.fromhex(trace_id(trace)),
        "span_id": number.to_bytes(8),
        "name": "work",
        "start_time_unix_nano": start,
        "end_time_unix_nano": start + SECOND,
        "attributes": pairs(attributes),
        "links": [{"trace_id": bytes.fromhex(trace_id(other)), "span_id": b"\1" * 8} for other in links],
    }
    return Span(**defaults | fields)


def log(trace, body, time=MIDNIGHT, **fields):
    defaults = {"trace_id": bytes.fromhex(trace_id(trace)), "span_id": (1).to_bytes(8)}
    return LogRecord(time_unix_nano=time, body=value(body), **defaults | fields)


def traces_request(*spans, resource=None):
    group = {"scope": {"name": "tests", "version": "1"}, "spans": spans}
    return ExportTraceServiceRequest(
        resource_spans=[{"resource": {"attributes": pairs(resource)}, "scope_spans": [group]}]
    )


def logs_request(*records):
    return ExportLogsServiceRequest(resource_logs=[{"scope_logs": [{"log_records": records}]}])


def everything(store):
    return store.read(store.find(""))
