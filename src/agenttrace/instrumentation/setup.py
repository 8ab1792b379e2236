"""`init()`, and the handle that it returns."""

import atexit
import os
import threading
from collections.abc import Iterable
from functools import partial
from typing import Any, Self

from opentelemetry.trace import TracerProvider

from agenttrace.instrumentation import clients, destinations, parents, propagation, providers, spans
from agenttrace.instrumentation.clients.streams import Watcher
from agenttrace.instrumentation.export import Outbox
from agenttrace.instrumentation.guard import guarded
from agenttrace.instrumentation.patching import Patches
from agenttrace.redaction import Redactor


class Recording:
    """What `init()` switched on. As a context manager, it shuts down at the end of the block."""

    def __init__(self) -> None:
        self._patches = Patches()
        self._outbox: Outbox | None = None
        self._joined: list[TracerProvider] = []
        self._options: dict[str, Any] = {}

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
        Watcher.abandon_all()
        self._send_to(None)
        spans.source.provider = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()

    def _start(self) -> None:
        atexit.register(self.shutdown)
        providers.yield_to_host(self._patches, self._join)
        propagation.install(self._patches, self._for_child)
        parents.install(self._patches)
        clients.install(self._patches)

    def _for_child(self) -> propagation.Resume:
        options = {name: self._options.get(name) for name in ("service_name", "endpoint", "store")}
        return partial(_resume, options, spans.source.redactor)

    def _join(self, provider: TracerProvider) -> None:
        if provider not in self._joined:
            self._joined.append(provider)
            providers.tap(provider, lambda: self._outbox)

    def _configure(self, given: dict[str, Any], is_first: bool) -> None:
        place = given["endpoint"], given["store"]
        self._options |= {name: value for name, value in given.items() if value is not None}
        spans.source.redactor = spans.policy(self._options.get("redact"), self._options.get("content"))
        if is_first or any(place):
            self._options["endpoint"], self._options["store"] = place
            self._send_to(destinations.choose(*place))

    def _send_to(self, destination: destinations.Destination | None) -> None:
        previous, self._outbox = self._outbox, Outbox(destination) if destination else None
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
            given = {"service_name": service_name, "endpoint": endpoint, "redact": redact, "content": content}
            recording._configure(given | {"store": store and os.fspath(store)}, is_first)
        with guarded:
            if is_first:
                recording._start()
            spans.source.provider = tracer_provider or spans.source.provider
            recording._join(spans.source.provider or providers.global_provider(service_name))
    return recording


def _resume(options: dict[str, Any], redactor: Redactor) -> Recording:
    """In a worker process. One that was forked is recording already, and one that was spawned may be."""
    recording = _recording or init(**options)
    spans.source.redactor = redactor
    return recording
