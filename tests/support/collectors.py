"""Real `agenttrace serve` processes on loopback, and clients that keep a ledger."""

import http.client
import itertools
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import closing
from typing import NamedTuple
from urllib.parse import urlsplit

from support.requests import MIDNIGHT, SECOND, span, trace_id, traces_request

PROTOBUF = {"content-type": "application/x-protobuf"}
_EAGER = (
    "from agenttrace.collector import server; server.COMPACT_SECONDS = 0.05;"
    "from agenttrace.store import compaction; compaction.FAN_IN = 3; compaction.ABANDONED_SECONDS = 0.2;"
)


class Serve:
    """`eager` makes it merge files many times a second, those of other collectors included."""

    def __init__(self, store, *options, env=None, eager=False):
        program = f"{_EAGER if eager else ''}from agenttrace.cli import main; main()"
        arguments = ["serve", "--store", str(store), "--port", "0", "--grpc-port", "0", *options]
        self.process = subprocess.Popen(
            [sys.executable, "-c", program, *arguments],
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | (env or {}),
        )
        self.banner = ""
        while "Ready" not in self.banner:
            line = self.process.stderr.readline()
            assert line, self.banner
            self.banner += line
        self.endpoint, *grpc = re.findall(r"OTLP/\w+ +(\S+)", self.banner)
        self.grpc_endpoint = grpc[0] if grpc else None

    def kill(self):
        """Returns what it logged."""
        self.process.kill()
        return self.process.communicate()[1]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if not self.process.stderr.closed:
            self.kill()


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes


def call(endpoint, path, body=None, headers=None, method=None):
    with closing(http.client.HTTPConnection(urlsplit(endpoint).netloc, timeout=120)) as connection:
        connection.request(method or ("GET" if body is None else "POST"), path, body, headers or {})
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())


def post(endpoint, request, path="/v1/traces", headers=None):
    return call(endpoint, path, request.SerializeToString(), PROTOBUF | (headers or {}))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


class Load:
    """Clients that send traces across a midnight to `endpoints`, and retry as exporters do."""

    SPANS = 10
    AHEAD = 50
    """How far the clients run on past what was waited for, so that a slow machine gets no more to check."""

    def __init__(self, endpoints, clients=3):
        self.endpoints = endpoints
        self.sent, self.acknowledged = [], []
        self._numbers = itertools.count(1)
        self._target = 0
        self._stop = threading.Event()
        self._threads = [threading.Thread(target=self._send) for _ in range(clients)]

    def _send(self):
        while not self._stop.is_set():
            if len(self.acknowledged) >= self._target + self.AHEAD:
                self._stop.wait(0.02)
                continue
            trace = next(self._numbers)
            spans = [
                span(trace, n, MIDNIGHT + (n - 5) * SECOND, {"text": f"{trace}/{n} " * 40})
                for n in range(1, self.SPANS + 1)
            ]
            self.sent.append(trace_id(trace))
            for attempt in itertools.count(trace):
                if self._stop.wait(0.02):
                    return
                # A killed collector's port may go to another program, so its place holds None.
                if endpoint := self.endpoints[attempt % len(self.endpoints)]:
                    try:
                        if post(endpoint, traces_request(*spans)).status == 200:
                            self.acknowledged.append(trace_id(trace))
                            break
                    except (OSError, http.client.HTTPException):
                        continue

    def wait_for_more(self, count):
        self._target = len(self.acknowledged) + count
        wait_until(lambda: len(self.acknowledged) >= self._target)

    def check(self, store):
        """Every span that was acknowledged before this call is in the store, once and whole."""
        ledger = list(self.acknowledged)
        spans = store.read(ledger).spans
        expected = [(trace, f"{n:016x}") for trace in sorted(ledger) for n in range(1, self.SPANS + 1)]
        assert [tuple(each.key) for each in spans] == expected
        for each in spans:
            trace, number = map(int, each.attributes["text"].split()[-1].split("/"))
            assert (trace_id(trace), f"{number:016x}") == each.key
        counts = {row["trace_id"]: row["spans"] for row in store.index().to_pylist()}
        assert {counts.get(trace) for trace in ledger} <= {self.SPANS}
        assert set(counts) <= set(self.sent)

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *exception):
        self._stop.set()
        for thread in self._threads:
            thread.join()
