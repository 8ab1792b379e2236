"""Reads a model's reply from the HTTP response, so that the client's own objects stay untouched."""

import re
import weakref
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, closing, contextmanager, suppress
from functools import partial
from typing import Any

import msgspec

from agenttrace.instrumentation.calls import ModelCall, Reply
from agenttrace.instrumentation.clients.streams import Watcher
from agenttrace.instrumentation.messages import Json
from agenttrace.instrumentation.wire import Format

_EVENT_DATA = re.compile(rb"^data: ?(\{.*)", re.MULTILINE)


def read_body(wire: Format, chunks: list[bytes]) -> Reply:
    """A body of JSON or of server-sent events, whole or cut short."""
    body = b"".join(chunks)
    if body.lstrip().startswith(b"{"):
        return wire.reply(next(_objects([body]), {}))
    return wire.reply(wire.assemble(list(_objects(_EVENT_DATA.findall(body)))))


def _objects(documents: list[bytes]) -> Iterator[Json]:
    for document in documents:
        with suppress(ValueError):
            yield msgspec.json.decode(document)


class BodyTap:
    """Sits on one httpx response, whose every way of reading goes through `iter_bytes` or `aiter_bytes`."""

    def __init__(self, response: Any, call: ModelCall, wire: Format) -> None:
        # Held weakly, so that a response which the host drops is freed when it would have been.
        self._response = weakref.ref(response)
        self._original = type(response)
        self._watcher = Watcher(call, partial(read_body, wire), response)
        self._reading = False
        response.iter_bytes, response.aiter_bytes = self.iter_bytes, self.aiter_bytes
        response.close, response.aclose = self.close, self.aclose

    def iter_bytes(self, *args: Any, **kwargs: Any) -> Iterator[bytes]:
        return self._passed(self._original.iter_bytes(self._response(), *args, **kwargs))

    def aiter_bytes(self, *args: Any, **kwargs: Any) -> AsyncIterator[bytes]:
        return self._apassed(self._original.aiter_bytes(self._response(), *args, **kwargs))

    def close(self) -> None:
        try:
            self._original.close(self._response())
        finally:
            self._closed()

    async def aclose(self) -> None:
        try:
            await self._original.aclose(self._response())
        finally:
            self._closed()

    def _closed(self) -> None:
        # httpx closes the response from within the last read, before its decoder gives up the last bytes.
        if not self._reading:
            self._watcher.finish()

    @contextmanager
    def _one_read(self) -> Iterator[None]:
        self._reading = True
        try:
            yield
        except BaseException as error:
            self._watcher.finish(error)
            raise
        finally:
            self._reading = False

    def _passed(self, chunks: Any) -> Iterator[bytes]:
        with closing(chunks):
            while True:
                with self._one_read():
                    chunk = next(chunks, None)
                if chunk is None:
                    break
                yield self._watcher.saw(chunk)
        self._watcher.finish()

    async def _apassed(self, chunks: Any) -> AsyncIterator[bytes]:
        async with aclosing(chunks):
            while True:
                with self._one_read():
                    chunk = await anext(chunks, None)
                if chunk is None:
                    break
                yield self._watcher.saw(chunk)
        self._watcher.finish()
