"""Redacts finished spans and delivers them in the background.

The SDK's batch processor ignores the timeout of a flush, cuts batches by count alone and logs every failure.
A guest needs the opposite of all three.
"""

import math
import os
import threading
from collections import deque
from collections.abc import Mapping
from copy import copy
from typing import Any

from opentelemetry import context
from opentelemetry.attributes import BoundedAttributes
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.sdk.util import BoundedList
from opentelemetry.trace import Link, Status

from agenttrace.instrumentation.destinations import EXPORT_THREAD, Destination
from agenttrace.instrumentation.guard import logger
from agenttrace.instrumentation.spans import source
from agenttrace.redaction import Redactor

PATIENCE_SECONDS = 5.0
MAX_WAITING = 50_000
_INTERVAL_SECONDS = 1.0
_BATCH_SPANS = 512
# gRPC servers refuse more than 4 MiB unless told otherwise.
_BATCH_CHARS = 1_000_000


class Outbox:
    def __init__(self, destination: Destination) -> None:
        self.destination = destination
        self._warned = self._closed = False
        self._reset()

    def _reset(self) -> None:
        self._pid = os.getpid()
        self._waiting: deque[ReadableSpan] = deque()
        self._wake = threading.Event()
        self._progress = threading.Condition()
        self._sending = self._settled = self._lost = 0
        self._failing = False
        threading.Thread(target=self._work, name=EXPORT_THREAD, daemon=True).start()

    def put(self, span: ReadableSpan) -> None:
        if self._pid != os.getpid():  # After a fork, what was waiting is the parent's to send.
            self._reset()
        if len(self._waiting) >= MAX_WAITING:
            self._lost += 1
            self._warn(f"more than {MAX_WAITING:,} are waiting")
            return
        self._waiting.append(span)
        if len(self._waiting) == _BATCH_SPANS:
            self._wake.set()

    def flush(self, limit: float = math.inf, *, final: bool = False) -> bool:
        """Wait for the spans so far, as long as deliveries keep succeeding. True if none was ever lost.

        Only the final flush waits for a destination that is known to be failing.
        """
        if self._pid != os.getpid():
            return True
        patience = min(limit, PATIENCE_SECONDS)
        with self._progress:
            goal, lost = self._settled + self._sending + len(self._waiting), self._lost
            self._wake.set()
            while self._settled < goal:
                if self._lost > lost or (self._failing and not final):
                    return False
                if not self._progress.wait(patience):
                    self._failing = True
                    self._warn(f"no answer in {patience:g} s")
                    return False
            return not self._lost

    def close(self) -> None:
        self.flush(final=True)
        self._closed = True
        self._wake.set()

    def _work(self) -> None:
        # Or an instrumented HTTP client would trace each export, without end.
        context.attach(context.set_value(context._SUPPRESS_INSTRUMENTATION_KEY, True))
        while not self._closed:
            self._wake.wait(_INTERVAL_SECONDS)
            self._wake.clear()
            while not self._closed and (batch := self._take()):
                self._deliver(batch)

    def _take(self) -> list[ReadableSpan]:
        batch: list[ReadableSpan] = []
        size = 0
        with self._progress:
            while self._waiting and len(batch) < _BATCH_SPANS and size < _BATCH_CHARS:
                batch.append(self._waiting.popleft())
                size += _size(batch[-1])
            self._sending = len(batch)
        return batch

    def _deliver(self, batch: list[ReadableSpan]) -> None:
        failed = False
        try:
            self.destination.send(_redacted(batch, source.redactor))
        except Exception as error:
            failed = True
            self._warn(str(error))
        with self._progress:
            self._failing, self._sending = failed, 0
            self._settled += len(batch)
            self._lost += len(batch) * failed
            self._progress.notify_all()

    def _warn(self, reason: str) -> None:
        if not self._warned:
            self._warned = True
            warning = f"agenttrace is losing spans on their way to {self.destination.name}: {reason}"
            logger.warning("%s", source.redactor.text(warning))


def _size(span: ReadableSpan) -> int:
    tables = (span.attributes, *(event.attributes for event in span.events))
    return sum(len(value) for table in tables if table for value in table.values() if isinstance(value, str))


def _redacted(batch: list[ReadableSpan], redactor: Redactor) -> list[ReadableSpan]:
    """Copies, because the host's own exporters hold the same spans."""

    def clean(attributes: Mapping[str, Any] | None, dropped: int = 0) -> Any:
        table = BoundedAttributes(attributes=redactor.attributes(attributes or {}))
        table.dropped = dropped
        return table

    originals = {id(span.resource): span.resource for span in batch}
    resources = {key: Resource(clean(each.attributes), each.schema_url) for key, each in originals.items()}
    copies = []
    for span in batch:
        # A copy keeps what the constructor would lose, and the SDK offers no setters.
        twin = copy(span)
        twin._name = redactor.name(span.name)
        twin._resource = resources[id(span.resource)]
        twin._attributes = clean(span.attributes, span.dropped_attributes)
        if span.status.description:
            twin._status = Status(span.status.status_code, redactor.status(span.status.description))
        if span.events:
            events = (Event(redactor.name(e.name), clean(e.attributes), e.timestamp) for e in span.events)
            twin._events = _like(span._events, events)
        if span.links:
            twin._links = _like(span._links, (Link(k.context, clean(k.attributes)) for k in span.links))
        copies.append(twin)
    return copies


def _like(original: Any, items: Any) -> Any:
    """A list of the items that still knows how many of the original's were dropped."""
    result = BoundedList.from_seq(None, list(items))
    result.dropped = getattr(original, "dropped", 0)
    return result
