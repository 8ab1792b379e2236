"""A request's bytes to redacted rows."""

import gzip
import io
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces

from agenttrace.collector.refusals import Reason, Refusal
from agenttrace.model.errors import AgentTraceError
from agenttrace.otlp import logs_request_from_json, trace_request_from_json
from agenttrace.redaction import Redactor
from agenttrace.redaction.protobuf import redact_origins, redact_record
from agenttrace.store import Batch, encode
from agenttrace.store.rows import Request

ENCODINGS = ("identity", "gzip", "deflate")
_GREATEST_EXPANSION = 16
"""Each row repeats its resource, so a request can stand for far more than its own size."""


@dataclass(frozen=True)
class Service:
    path: str
    grpc_name: str
    from_protobuf: Callable[[bytes], Request]
    from_json: Callable[[bytes], Request]
    response: Callable[..., Message]
    rejected_field: str

    def answer(self, batch: Batch) -> Message:
        if not batch.rejected:
            return self.response()
        return self.response(
            partial_success={self.rejected_field: batch.rejected, "error_message": batch.reason}
        )


TRACES = Service(
    "/v1/traces",
    "opentelemetry.proto.collector.trace.v1.TraceService",
    traces.ExportTraceServiceRequest.FromString,
    trace_request_from_json,
    traces.ExportTraceServiceResponse,
    "rejected_spans",
)
LOGS = Service(
    "/v1/logs",
    "opentelemetry.proto.collector.logs.v1.LogsService",
    logs.ExportLogsServiceRequest.FromString,
    logs_request_from_json,
    logs.ExportLogsServiceResponse,
    "rejected_log_records",
)
SERVICES = (TRACES, LOGS)


class Payload(NamedTuple):
    service: Service
    body: bytes
    is_json: bool = False
    encoding: str = "identity"


def too_large(limit: int) -> Refusal:
    return Refusal(
        Reason.TOO_LARGE, f"the request unpacks to more than {limit:,} bytes; send smaller batches"
    )


def decode(payload: Payload, redactor: Redactor, limit: int) -> Batch:
    """Raises Refusal for whatever is not a request within the limit."""
    body = _decompress(payload.body, payload.encoding, limit)
    if len(body) > limit:
        raise too_large(limit)
    try:
        request = payload.service.from_json(body) if payload.is_json else payload.service.from_protobuf(body)
    except (DecodeError, AgentTraceError) as error:
        raise Refusal(Reason.BAD_DATA, str(error)) from None
    redact_origins(request, redactor)
    batch = encode(request, lambda record: redact_record(record, redactor))
    if batch.size > limit * _GREATEST_EXPANSION:
        raise too_large(limit)
    return batch


def _decompress(body: bytes, encoding: str, limit: int) -> bytes:
    """At most one byte more than the limit is ever unpacked."""
    try:
        if encoding == "gzip":
            return gzip.GzipFile(fileobj=io.BytesIO(body)).read(limit + 1)
        if encoding == "deflate":
            stream = zlib.decompressobj()
            body = stream.decompress(body, limit + 1)
            if not stream.eof and len(body) <= limit:
                raise EOFError("it is cut short")
    except (OSError, EOFError, zlib.error) as error:
        raise Refusal(Reason.BAD_DATA, f"not valid {encoding}: {error}") from None
    return body
