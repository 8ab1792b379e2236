"""Where spans go: an OTLP endpoint, through the stock exporters, or a store."""

import logging
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

from agenttrace.model.errors import AgentTraceError
from agenttrace.model.locations import default_store

EXPORT_THREAD = "agenttrace-export"


class Destination(Protocol):
    name: str

    def send(self, spans: Sequence[ReadableSpan]) -> None:
        """Raises if the spans did not arrive."""

    def is_served_by(self, exporter: object) -> bool:
        """Whether this exporter of the host's delivers to the same place."""


def configured_endpoint() -> str | None:
    return _otlp_setting("ENDPOINT")


def choose(endpoint: str | None, store: str | None) -> Destination | None:
    if endpoint or (not store and configured_endpoint()):
        silenced = not endpoint and os.environ.get("OTEL_TRACES_EXPORTER", "").strip().lower() == "none"
        return None if silenced else _Endpoint(endpoint)
    return _Store(store or default_store())


def _otlp_setting(name: str) -> str | None:
    return os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}")


class _Complaints(logging.Filter):
    """The stock exporters log every retry. On our thread, keep the first line instead, for one warning."""

    first: str | None = None

    def filter(self, record: logging.LogRecord) -> bool:
        if threading.current_thread().name != EXPORT_THREAD:
            return True
        self.first = self.first or record.getMessage()
        return False


_complaints = _Complaints()


class _Endpoint:
    def __init__(self, endpoint: str | None) -> None:
        self.name = endpoint or configured_endpoint() or ""
        self._endpoint = endpoint
        self._connect()

    def _connect(self) -> None:
        self._exporter: SpanExporter
        if _otlp_setting("PROTOCOL") == "grpc":
            from opentelemetry.exporter.otlp.proto.grpc import exporter, trace_exporter

            self._exporter = trace_exporter.OTLPSpanExporter(self._endpoint)
            logging.getLogger(exporter.__name__).addFilter(_complaints)
        else:
            from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

            url = self._endpoint and self._endpoint.rstrip("/").removesuffix("/v1/traces") + "/v1/traces"
            self._exporter = OTLPSpanExporter(url)
            logging.getLogger(OTLPSpanExporter.__module__).addFilter(_complaints)
        self._pid = os.getpid()

    def send(self, spans: Sequence[ReadableSpan]) -> None:
        if self._pid != os.getpid():  # A forked child must not share its parent's connection.
            self._connect()
        _complaints.first = None
        if self._exporter.export(spans) is not SpanExportResult.SUCCESS:
            raise AgentTraceError(_complaints.first or "the export failed")

    def is_served_by(self, exporter: object) -> bool:
        address = getattr(exporter, "_endpoint", None)
        return address is not None and address == getattr(self._exporter, "_endpoint", None)


class _Store:
    def __init__(self, location: str) -> None:
        # Imported now, since the first write may come when the interpreter is already shutting down.
        from agenttrace.store import Store, open_store

        self.name = location if "://" in location else str(Path(location).expanduser().absolute())
        self._open = open_store
        self._by_process: dict[int, Store] = {}

    def send(self, spans: Sequence[ReadableSpan]) -> None:
        if os.getpid() not in self._by_process:
            self._by_process[os.getpid()] = self._open(self.name, create=True)
        self._by_process[os.getpid()].write(encode_spans(spans))

    def is_served_by(self, exporter: object) -> bool:
        return False
