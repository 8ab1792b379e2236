import json
import os
import subprocess
import sys
from textwrap import dedent

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import agenttrace
from agenttrace.store import open_store

from support.model_server import ModelServer


class Captured:
    """What a host's own exporter sees, and what reached the store."""

    def __init__(self, store):
        self.store, self.provider = store, TracerProvider(shutdown_on_exit=False)
        self._exporter = InMemorySpanExporter()
        self.provider.add_span_processor(SimpleSpanProcessor(self._exporter))
        self.recording = agenttrace.init(store=store, tracer_provider=self.provider)

    @property
    def spans(self):
        return self._exporter.get_finished_spans()

    def one(self, prefix):
        (span,) = (span for span in self.spans if span.name.startswith(prefix))
        return span

    def parts(self, prefix, direction):
        messages = json.loads(self.one(prefix).attributes[f"gen_ai.{direction}.messages"])
        return [part for message in messages for part in message["parts"]]

    def parents(self):
        names = {span.context.span_id: span.name for span in self.spans}
        return {span.name: span.parent and names[span.parent.span_id] for span in self.spans}

    def audit(self):
        assert self.recording.flush()
        return agenttrace.audit(store=self.store)


@pytest.fixture
def captured(tmp_path):
    captured = Captured(str(tmp_path / "store"))
    with captured.recording:
        yield captured


@pytest.fixture
def server(monkeypatch):
    with ModelServer() as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def python(tmp_path):
    """Runs a program in a fresh interpreter, where the global provider and exit handlers are its own."""

    def run(source, **variables):
        (tmp_path / "app.py").write_text(dedent(source))
        done = subprocess.run(
            [sys.executable, "app.py"],
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture
def stored():
    def spans(location=".agenttrace"):
        store = open_store(location)
        return store.read(store.index()["trace_id"].to_pylist()).spans

    return spans
