import os
import threading
from contextlib import ExitStack

import pytest

from agenttrace.collector import Collector, Listen
from agenttrace.redaction import Redactor
from agenttrace.store import open_store


@pytest.fixture
def start():
    """Starts a collector in this process. Other keywords go to `Listen`."""
    with ExitStack() as stack:

        def started(pages=None, **listen):
            store = open_store("store", create=True)
            return stack.enter_context(Collector(store, Listen(**listen), Redactor(), pages))

        yield started


@pytest.fixture
def collector(start):
    return start()


class SlowDisk:
    def __init__(self):
        self.reached, self.released = threading.Event(), threading.Event()
        self.released.set()
        self._fsync = os.fsync

    def fsync(self, descriptor):
        if not self.released.is_set():
            self.reached.set()
            assert self.released.wait(120)
        self._fsync(descriptor)


@pytest.fixture
def disk(monkeypatch):
    """While `released` is clear, every fsync waits."""
    slow = SlowDisk()
    monkeypatch.setattr(os, "fsync", slow.fsync)
    yield slow
    slow.released.set()
