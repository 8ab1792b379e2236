"""Starting and stopping a collector."""

import asyncio
import logging
import random
import socket
import threading
import time
from concurrent.futures import Future
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Self

import uvicorn
from starlette.types import ASGIApp

from agenttrace.collector.http import HttpApp
from agenttrace.collector.intake import Intake, OnStored
from agenttrace.collector.listen import Listen
from agenttrace.model.errors import AgentTraceError
from agenttrace.redaction import Redactor
from agenttrace.store import Store, open_store
from agenttrace.store.compaction import ABANDONED_SECONDS

COMPACT_SECONDS = 10.0
_GRACE_SECONDS = 10
_HEADERS = [
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
]

_log = logging.getLogger("agenttrace.collector")


class Collector:
    """Runs on threads of its own inside a `with` block. Leaving the block finishes the requests under way."""

    endpoint: str
    """The value for OTEL_EXPORTER_OTLP_ENDPOINT, over HTTP."""
    grpc_endpoint: str | None = None

    def __init__(
        self,
        store: Store,
        listen: Listen,
        redactor: Redactor,
        pages: ASGIApp | None = None,
        on_stored: OnStored | None = None,
    ) -> None:
        self.store = store
        self._listen = listen
        self._intake = Intake(store, redactor, listen.max_request_bytes, on_stored)
        self._http = uvicorn.Server(
            uvicorn.Config(
                HttpApp(self._intake, listen.token, pages),
                interface="asgi3",
                # httptools, which uvicorn prefers, drops the body of a request that offers HTTP/2.
                http="h11",
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                headers=_HEADERS,
                # Longer than exporters wait between batches, so that none finds its connection just closed.
                timeout_keep_alive=75,
                timeout_graceful_shutdown=_GRACE_SECONDS,
                ssl_certfile=listen.tls_cert,
                ssl_keyfile=listen.tls_key,
            )
        )
        self._listening: Future[None] = Future()
        self._stopping = threading.Event()
        self._server = threading.Thread(target=self._run, name="agenttrace-collector", daemon=True)
        self._compactor = threading.Thread(target=self._compact, name="agenttrace-compact", daemon=True)

    def __enter__(self) -> Self:
        self._server.start()
        self._listening.result()
        self._compactor.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self._http.should_exit = True
        self._server.join()
        self._compactor.join()

    @property
    def running(self) -> bool:
        return self._server.is_alive()

    def _run(self) -> None:
        try:
            asyncio.run(self._serve())
        except Exception as error:
            if self._listening.done():
                raise
            self._listening.set_exception(error)
        finally:
            self._intake.close()

    async def _serve(self) -> None:
        listen = self._listen
        async with AsyncExitStack() as stack:
            listener = stack.enter_context(_bind(listen))
            self.endpoint = listen.url(listener.getsockname()[1])
            if listen.grpc_port is not None:
                # Loaded only here, because gRPC complains in a process that starts others.
                from agenttrace.collector.grpc import serving_grpc

                port = await stack.enter_async_context(serving_grpc(self._intake, listen, _GRACE_SECONDS))
                self.grpc_endpoint = listen.url(port)
            self._listening.set_result(None)
            await self._http.serve([listener])

    def _compact(self) -> None:
        """Usually only the days just written. Now and then the whole store, for what other writers left."""
        next_full_pass = 0.0
        while True:
            full = time.monotonic() >= next_full_pass
            if full:
                next_full_pass = time.monotonic() + ABANDONED_SECONDS
            try:
                self.store.compact(recent_only=not full, stop=self._stopping)
            except OSError as error:
                _log.warning("cannot compact %s: %s", self.store.location, error)
            # Collectors that were started together should not reach for the same files together.
            if self._stopping.wait(COMPACT_SECONDS * random.uniform(0.5, 1)):
                return


def private_collector(
    store: Store | str | Path,
    redactor: Redactor | None = None,
    grpc: bool = False,
    on_stored: OnStored | None = None,
) -> Collector:
    """A collector on a free loopback port, for one command's own use. The store is created if need be.

    with private_collector(".agenttrace") as collector:
        subprocess.run(command, env={**os.environ, "OTEL_EXPORTER_OTLP_ENDPOINT": collector.endpoint})
    """
    opened = store if isinstance(store, Store) else open_store(store, create=True)
    listen = Listen(grpc_port=0 if grpc else None)
    return Collector(opened, listen, redactor or Redactor.from_env(), on_stored=on_stored)


def _bind(listen: Listen) -> socket.socket:
    family = socket.AF_INET6 if ":" in listen.host else socket.AF_INET
    try:
        listener = socket.create_server((listen.host, listen.port), family=family, backlog=1024)
    except OSError as error:
        raise AgentTraceError(
            f"cannot listen on {listen.address(listen.port)}: {error.strerror}. Choose another --port."
        ) from error
    # Connections inherit it. Without it, an answer's body waits 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
