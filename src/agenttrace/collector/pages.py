"""Serve pages from a process of their own, so that drawing one takes nothing from ingest."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import cache

from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SCOPE_KEYS = (
    "type",
    "asgi",
    "http_version",
    "method",
    "scheme",
    "path",
    "raw_path",
    "query_string",
    "headers",
)

_make_app: Callable[[], ASGIApp]


class PagesProcess:
    """An ASGI application that hands GET requests to another. That one is made on first use, in a child."""

    def __init__(self, make_app: Callable[[], ASGIApp]) -> None:
        """`make_app` must be picklable."""
        self._make_app = make_app
        self._pool: ProcessPoolExecutor | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._pool = self._pool or ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn"), _start, (self._make_app,)
        )
        try:
            messages = await asyncio.wrap_future(
                self._pool.submit(_answer, {k: scope[k] for k in _SCOPE_KEYS})
            )
        except BrokenExecutor:
            self._pool = None
            await PlainTextResponse("The page could not be drawn. Try again.\n", 503)(scope, receive, send)
            return
        for message in messages:
            await send(message)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


def _start(make_app: Callable[[], ASGIApp]) -> None:
    global _make_app
    _make_app = make_app
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(10)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


@cache
def _app_and_loop() -> tuple[ASGIApp, asyncio.Runner]:
    return _make_app(), asyncio.Runner()


def _answer(scope: Scope) -> list[Message]:
    app, loop = _app_and_loop()
    incoming: asyncio.Queue[Message] = asyncio.Queue()
    incoming.put_nowait({"type": "http.request"})
    outgoing: list[Message] = []

    async def send(message: Message) -> None:
        outgoing.append(message)

    async def call() -> None:
        await app(scope, incoming.get, send)

    loop.run(call())
    return outgoing
