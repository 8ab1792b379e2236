"""`init()`, and the handle that it returns."""

import atexit
import os
import threading
from collections.abc import Iterable
from typing import Self

from opentelemetry.trace import TracerProvider

from agenttrace.instrumentation import destinations, providers, spans
from agenttrace.instrumentation.export import Outbox
from agenttrace.instrumentation.guard import guarded
from agenttrace.instrumentation.patching import Patches


class Recording:
    """What `init()` switched on. As a context manager, it shuts down at the end of the block."""

    def __init__(self) -> None:
        self._patches = Patches()
        self._outbox: Outbox | None = None
        self._joined: list[TracerProvider] = []
        self._content: bool | None = None
        self._kinds: Iterable[str] | None = None

    def flush(self) -> bool:
        """Deliver the spans that have ended. False if any span was lost or is still waiting."""
        return self._outbox is None or self._outbox.flush()

    def shutdown(self) -> None:
        """Deliver what is left, and undo every patch. It runs by itself at exit."""
        global _recording
        with _lock:
            if _recording is not self:
                return
            _recording = None
        atexit.unregister(self.shutdown)
        self._patches.undo()
        self._send_to(None)
        spans.source.provider = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()

    def _start(self) -> None:
        atexit.register(self.shutdown)
        providers.yield_to_host(self._patches, self._join)

    def _join(self, provider: TracerProvider) -> None:
        if provider not in self._joined:
            self._joined.append(provider)
            providers.tap(provider, lambda: self._outbox)

    def _protect(self, kinds: Iterable[str] | None, content: bool | None) -> None:
        self._kinds = self._kinds if kinds is None else kinds
        self._content = self._content if content is None else content
        spans.source.redactor = spans.policy(self._kinds, self._content)

    def _send_to(self, destination: destinations.Destination | None) -> None:
        previous, self._outbox = self._outbox, destination and Outbox(destination)
        if previous:
            previous.close()


_recording: Recording | None = None
_lock = threading.RLock()


def init(
    *,
    service_name: str | None = None,
    endpoint: str | None = None,
    store: str | os.PathLike[str] | None = None,
    redact: Iterable[str] | None = None,
    content: bool | None = None,
    tracer_provider: TracerProvider | None = None,
) -> Recording:
    """Start recording, and patch model clients as they are imported.

    Spans go to `endpoint` or `store`; with neither, to OTEL_EXPORTER_OTLP_ENDPOINT, AGENTTRACE_STORE or
    ./.agenttrace. `redact` names any of "email", "phone" and "card", and `content=False` records no text at
    all. A second call changes only what it names.
    """
    global _recording
    with _lock:
        is_first = _recording is None
        _recording = recording = _recording or Recording()
        with guarded:
            recording._protect(redact, content)
            if is_first or endpoint or store:
                recording._send_to(destinations.choose(endpoint, None if store is None else os.fspath(store)))
            if is_first:
                recording._start()
            spans.source.provider = tracer_provider or spans.source.provider
            recording._join(spans.source.provider or providers.global_provider(service_name))
    return recording
