"""Watches a stream as the host reads it. Nothing here reads ahead."""

import time
import weakref
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any, ClassVar

import wrapt
from opentelemetry import context

from agenttrace.instrumentation.calls import ModelCall, Reply
from agenttrace.instrumentation.guard import guarded


class Watcher:
    """Keeps what passes, and ends the call when the stream ends, fails, is closed or is dropped."""

    _unfinished: ClassVar[set["Watcher"]] = set()

    def __init__(self, call: ModelCall, read: Callable[[list[Any]], Reply], stream: object) -> None:
        self.call = call
        self._read = read
        self._items: list[Any] = []
        self._last_ns = time.time_ns()
        self._unfinished.add(self)
        self._when_dropped = weakref.finalize(stream, self.abandon)
        self._when_dropped.atexit = False

    @classmethod
    def abandon_all(cls) -> None:
        for watcher in list(cls._unfinished):
            watcher.abandon()

    def saw(self, item: Any) -> Any:
        self._items.append(item)
        self._last_ns = time.time_ns()
        return item

    def abandon(self) -> None:
        self.finish(end_ns=self._last_ns)

    def finish(self, error: BaseException | None = None, end_ns: int | None = None) -> None:
        try:
            self._unfinished.remove(self)
        except KeyError:
            return
        self._when_dropped.detach()
        items, self._items = self._items, []
        with guarded:
            self.call.reply = self._read(items)
        self.call.end(None if isinstance(error, StopIteration | StopAsyncIteration) else error, end_ns)


class _Watched(wrapt.ObjectProxy):  # type: ignore[type-arg]
    """Passes for the stream itself, in `isinstance` too."""

    _self_watcher: Watcher
    _self_iterator: Any = None

    def __getattr__(self, name: str) -> Any:
        found = super().__getattr__(name)
        if name not in ("close", "aclose"):
            return found

        def close(*args: Any, **kwargs: Any) -> Any:
            self._self_watcher.finish()
            return found(*args, **kwargs)

        return close


class _WatchedSync(_Watched):
    def __iter__(self) -> Iterator[Any]:
        self._self_iterator = iter(self.__wrapped__)
        return self

    def __next__(self) -> Any:
        token = context.attach(self._self_watcher.call.context())
        try:
            return self._self_watcher.saw(next(self._self_iterator or self.__wrapped__))
        except BaseException as error:
            self._self_watcher.finish(error)
            raise
        finally:
            context.detach(token)


class _WatchedAsync(_Watched):
    def __aiter__(self) -> AsyncIterator[Any]:
        self._self_iterator = aiter(self.__wrapped__)
        return self

    async def __anext__(self) -> Any:
        token = context.attach(self._self_watcher.call.context())
        try:
            return self._self_watcher.saw(await anext(self._self_iterator or self.__wrapped__))
        except BaseException as error:
            self._self_watcher.finish(error)
            raise
        finally:
            context.detach(token)


class _WatchedBoth(_WatchedSync, _WatchedAsync):
    pass


def is_stream(result: object) -> bool:
    return hasattr(result, "__next__") or hasattr(result, "__anext__")


def watched(stream: Any, call: ModelCall, read: Callable[[list[Any]], Reply]) -> Any:
    if not hasattr(stream, "__anext__"):
        proxy: _Watched = _WatchedSync(stream)
    else:
        proxy = _WatchedBoth(stream) if hasattr(stream, "__next__") else _WatchedAsync(stream)
    proxy._self_watcher = Watcher(call, read, proxy)
    return proxy
