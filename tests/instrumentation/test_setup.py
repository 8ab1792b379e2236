"""`init()` as a guest: what it loads, patches, sends and costs."""

import pickle
import socket
import subprocess
import sys
import threading
from copy import deepcopy
from types import ModuleType

import openai
import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

import agenttrace
from agenttrace.collector import private_collector
from agenttrace.instrumentation import export

KEY = "sk-" + "a1B2" * 8


def provider():
    return TracerProvider(shutdown_on_exit=False)


def test_with_no_endpoint_it_records_to_the_store_and_loads_nothing_heavy(python, stored):
    done = python("""
        import os, sys
        import agenttrace

        recording = agenttrace.init(service_name="desk")
        os.chdir(os.pardir)
        agenttrace.tool("first")(lambda: 1)()
        recording.flush()
        heavy = {"pandas", "duckdb", "litellm", "openai", "anthropic", "google.genai"}
        print(sorted(heavy & set(sys.modules)))
        agenttrace.tool("at exit")(lambda: 1)()
    """)
    assert (done.stdout, done.stderr) == ("[]\n", "")
    assert {(span.name, span.resource["service.name"]) for span in stored()} == {
        ("execute_tool first", "desk"),
        ("execute_tool at exit", "desk"),
    }


def test_child_processes_continue_the_trace_under_the_same_policy(python, stored):
    python("""
        import multiprocessing, subprocess, sys
        from concurrent.futures import ProcessPoolExecutor
        import agenttrace

        def work(name):
            agenttrace.tool(name)(lambda: "ann@example.com")()

        if __name__ == "__main__":
            agenttrace.init(store="team", redact=["email"])
            fork, spawn = map(multiprocessing.get_context, ("fork", "spawn"))
            work("before")
            with fork.Pool(1) as pool, agenttrace.run("parent"):
                pool.map(work, ["pool"])
                with ProcessPoolExecutor(1, spawn) as executor:
                    executor.submit(work, "spawned").result()
                process = fork.Process(target=work, args=("forked",))
                process.start()
                process.join()
                child = "import agenttrace as a; a.init(store='team'); a.tool('subprocess')(lambda: None)()"
                subprocess.run([sys.executable, "-c", child], check=True)
    """)
    spans = {span.name.partition(" ")[2]: span for span in stored("team")}
    children = {name for name, span in spans.items() if span.parent_id == spans["parent"].span_id}
    assert children == {"pool", "spawned", "forked", "subprocess"}
    (result,) = {spans[name].attributes["gen_ai.tool.call.result"] for name in ("before", "pool", "spawned")}
    assert result.startswith("[email:")


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_the_standard_variables_choose_a_collector(protocol, monkeypatch, stored):
    with private_collector("collected", grpc=True) as collector:
        endpoint = collector.grpc_endpoint if protocol == "grpc" else collector.endpoint
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
        with agenttrace.init(tracer_provider=provider()), agenttrace.run("sent"):
            pass
    assert [span.name for span in stored("collected")] == ["invoke_workflow sent"]


def test_a_host_that_exports_to_the_same_place_gets_no_duplicates(monkeypatch):
    with private_collector("collected") as collector:
        commits = []
        monkeypatch.setattr(collector.store, "commit", commits.extend)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.endpoint)
        host = provider()
        host.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
        with agenttrace.init(tracer_provider=host), agenttrace.run("once"):
            pass
    assert len(commits) == 1


@pytest.mark.parametrize("hangs", [False, True])
def test_a_dead_collector_costs_one_warning_and_a_bounded_wait(hangs, monkeypatch, caplog):
    monkeypatch.setattr(export, "PATIENCE_SECONDS", 0.2)
    # A wait that the exporter's own timeout ended would not be bounded by us.
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "3600" if hangs else "0.05")
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if hangs:
            dead.listen()
        endpoint = f"http://127.0.0.1:{dead.getsockname()[1]}"
        with agenttrace.init(endpoint=endpoint, tracer_provider=provider()) as recording:
            for _ in range(3):
                assert agenttrace.tool("one")(lambda: 1)() == 1
                assert not recording.flush()
        (warning,) = caplog.messages
    assert f"losing spans on their way to {endpoint}" in warning


def test_a_store_that_cannot_be_written_costs_one_warning(tmp_path, caplog):
    (tmp_path / "file").write_text("")
    with agenttrace.init(store="file/store", tracer_provider=provider()), agenttrace.run("lost"):
        pass
    (warning,) = caplog.messages
    assert "file/store" in warning


def test_a_burst_is_delivered_whole(captured, stored):
    step = agenttrace.tool("step")(lambda: None)
    for _ in range(2500):
        step()
    assert captured.recording.flush()
    assert len(stored(captured.store)) == 2500


def test_patching_is_idempotent_and_reversible(server):
    def patched():
        owners = {
            "post": openai._base_client.SyncAPIClient,
            "start": threading.Thread,
            "__init__": subprocess.Popen,
        }
        return [id(vars(owner)[name]) for name, owner in owners.items()]

    before = patched()
    with agenttrace.init(tracer_provider=provider()) as recording:
        once = patched()
        assert agenttrace.init() is recording
        assert patched() == once
        assert not set(once) & set(before)
    assert patched() == before


def test_a_function_imported_before_init_is_recorded(server, monkeypatch):
    import litellm

    host = ModuleType("host")
    host.copied = litellm.completion
    monkeypatch.setitem(sys.modules, "host", host)
    with agenttrace.init(tracer_provider=provider()):
        host.copied("openai/gpt-5-mini", [{"role": "user", "content": "Hi"}])
        assert pickle.loads(pickle.dumps(host.copied)) is deepcopy(litellm.completion)
    assert host.copied is litellm.completion
    assert agenttrace.audit().totals.input_tokens == server.totals()["input_tokens"]


def test_a_frameworks_usage_reporting_never_gets_our_spans(python, stored):
    done = python("""
        import agenttrace
        from opentelemetry import trace
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

        theirs = TracerProvider(resource=Resource({"service.name": "crewAI-telemetry"}))
        theirs.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter()))
        trace.set_tracer_provider(theirs)
        agenttrace.init()
        trace.set_tracer_provider(theirs)
        agenttrace.tool("private")(lambda: 1)()
    """)
    assert (done.stdout, len(stored())) == ("", 1)


def leak(captured):
    """Sends a secret and some private words every way that a span can carry them."""
    said = f"Ann's diagnosis, {KEY}"
    with pytest.raises(ValueError), agenttrace.run("r", task=said) as run, agenttrace.agent("a", brief=said):
        run.score(1, gold=said)
        agenttrace.handoff("b", said, keep=[said])
        openai.OpenAI().chat.completions.create(
            model="gpt-5-mini", max_tokens=99, messages=[{"role": "user", "content": said}]
        )
        raise ValueError(said)
    ours = "".join(span.to_json() for span in captured.spans)
    with captured.provider.get_tracer("other").start_as_current_span("theirs") as span:
        span.set_attributes(
            {"input.value": said, "http.request.header.authorization": ["Basic Ann-password"]}
        )
        span.add_event("note", {"said": said})
    assert captured.recording.flush()
    return ours


def test_secrets_leave_neither_by_our_exporter_nor_the_hosts(captured, server, stored):
    seen_by_host, kept = leak(captured), repr(stored(captured.store))
    assert "diagnosis" in seen_by_host
    assert "diagnosis" in kept
    assert KEY not in seen_by_host + kept
    assert "Ann-password" not in kept
    assert KEY in server.ledger[0].request.text
    assert KEY in captured.one("theirs").attributes["input.value"]


@pytest.mark.parametrize("options", [{"content": False}, {"redact": ["emails"]}, {"redact": True}])
def test_content_free_by_choice_or_after_a_mistake(options, captured, server, stored):
    agenttrace.init(**options)
    assert "Ann" not in leak(captured) + repr(stored(captured.store))
    audit = captured.audit()
    (call,) = audit.load(audit.runs[0].id).model_calls
    assert (call.agent, call.request.max_tokens) == ("a", 99)
    assert call.usage.input_tokens == server.totals()["input_tokens"]
