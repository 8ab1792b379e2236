"""From a received request to a durable one: bounded memory, and one commit for all that wait together."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from google.protobuf.message import Message

from agenttrace.collector.decoding import Payload, decode
from agenttrace.collector.refusals import Reason, Refusal
from agenttrace.redaction import Redactor
from agenttrace.store import Batch, Store

_UNHEALTHY_SECONDS = 10
"""A failed write is forgotten after this long, or a load balancer would never send the one that succeeds."""

OnStored = Callable[[set[str]], object]
"""Is given the trace ids of each request, once it is durable."""

_log = logging.getLogger("agenttrace.collector")


class Intake:
    """Used from one event loop. Decoding and writing each have a thread, so the loop stays responsive."""

    def __init__(
        self, store: Store, redactor: Redactor, max_request_bytes: int, on_stored: OnStored | None = None
    ) -> None:
        self._on_stored = on_stored
        self.max_request_bytes = max_request_bytes
        self._store = store
        self._redactor = redactor
        self._held_bytes = 0
        self._decoder = ThreadPoolExecutor(1, "agenttrace-decode")
        self._writer = ThreadPoolExecutor(1, "agenttrace-write")
        self._waiting: list[Batch] = []
        self._next_commit: asyncio.Task[bool] | None = None
        self._turn = asyncio.Lock()
        self._failed_at = -math.inf

    @property
    def healthy(self) -> bool:
        return time.monotonic() - self._failed_at > _UNHEALTHY_SECONDS

    @contextmanager
    def admit(self) -> Iterator[Callable[[int], None]]:
        """Gives a function that counts bytes against the memory budget, or refuses if others used it up."""
        own = 0

        def hold(size: int) -> None:
            nonlocal own
            if self._held_bytes - own >= 4 * self.max_request_bytes:
                raise Refusal(Reason.TRY_LATER, "the collector is receiving more than it can store")
            own += size
            self._held_bytes += size

        try:
            yield hold
        finally:
            self._held_bytes -= own

    async def export(self, payload: Payload, hold: Callable[[int], None]) -> Message:
        """Returns the OTLP response once the payload is durable, or raises Refusal."""
        batch = await asyncio.get_running_loop().run_in_executor(
            self._decoder, decode, payload, self._redactor, self.max_request_bytes
        )
        if batch.rows:
            hold(max(batch.size - len(payload.body), 0))
            self._waiting.append(batch)
            self._next_commit = self._next_commit or asyncio.create_task(self._commit())
            # One client that hangs up must not cancel the commit of the others.
            if not await asyncio.shield(self._next_commit):
                raise Refusal(Reason.TRY_LATER, "the store cannot be written; the collector's log says why")
            if self._on_stored:
                self._on_stored({row[0].decode() for rows in batch.rows.values() for row in rows})
        return payload.service.answer(batch)

    async def _commit(self) -> bool:
        async with self._turn:
            batches, self._waiting, self._next_commit = self._waiting, [], None
            try:
                await asyncio.get_running_loop().run_in_executor(self._writer, self._store.commit, batches)
            except OSError as error:
                _log.error("cannot write to %s: %s", self._store.location, error)
                self._failed_at = time.monotonic()
                return False
            self._failed_at = -math.inf
            return True

    def close(self) -> None:
        self._decoder.shutdown(cancel_futures=True)
        self._writer.shutdown()
