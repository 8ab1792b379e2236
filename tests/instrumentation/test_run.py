"""`agenttrace run`, with real processes."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

import agenttrace
from agenttrace.collector import private_collector

from support.model_server import Reply

APPS = Path(__file__).with_name("apps")
RUN = [sys.executable, "-m", "agenttrace", "run"]


def run(*arguments, **variables):
    return subprocess.run(
        [*RUN, *arguments], env=os.environ | variables, capture_output=True, text=True, timeout=300
    )


def program(source):
    Path("app.py").write_text(dedent(source))
    return "--", sys.executable, "app.py"


def team(request):
    usage = {"reasoning_tokens": 40, "cached_tokens": 64}
    if "16:45" in request.text or "You are" not in request.text:
        return Reply("IC 7 leaves at 16:45.", **usage)
    if "You are the lead." in request.text:
        return Reply(tool_calls=[("ask_researcher", {"input": "When does IC 7 leave?"})], **usage)
    return Reply(tool_calls=[("timetable", {"train": "IC 7"})], **usage)


@pytest.mark.parametrize(("app", "runs"), [("langgraph_team.py", 4), ("openai_agents_team.py", 2)])
def test_a_real_framework_is_audited_exactly(app, runs, server):
    server.script = team
    done = run("--", sys.executable, APPS / app)

    assert (done.returncode, done.stdout) == (0, "IC 7 leaves at 16:45.\n"), done.stderr
    assert f"{len(server.ledger)} model calls" in done.stderr
    audit = agenttrace.audit()
    assert len(audit.runs) == runs
    assert {name: getattr(audit.totals, name) for name in server.totals()} == server.totals()
    for result in audit.runs[:2]:
        calls = audit.load(result.id).model_calls
        assert [call.agent for call in calls] == ["lead", "researcher", "researcher", "lead"]
        assert {(call.request.effort, call.request.max_tokens) for call in calls} == {("low", 2048)}
        assert result.complete
        assert not result.alarms


def test_a_root_span_joins_calls_and_the_summary_holds_only_this_commands_runs(server, stored):
    done = run("--root-span", *program("""
        import os, subprocess, sys
        import openai

        for _ in range(2):
            openai.OpenAI().responses.create(model="gpt-5-mini", input="Hi")
        bystander = "import agenttrace; agenttrace.init(); agenttrace.tool(lambda: 1)()"
        subprocess.run(["env", "-i", sys.executable, "-c", bystander], check=True)
        sys.exit(3)
    """))  # fmt: skip
    assert done.returncode == 3
    assert "2 model calls · 0 tool calls" in done.stderr
    ours, bystander = agenttrace.audit().runs
    assert (ours.totals.llm_calls, ours.complete, bystander.totals.tool_calls) == (2, True, 1)
    assert [span.status_message for span in stored() if span.failed] == ["ExitStatus: 3"]


def test_a_host_that_sets_its_provider_later_keeps_its_spans_and_its_sitecustomize(stored):
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("MARK = 'theirs'")
    Path("agents.py").write_text("")
    Path("smolagents.py").write_text("")
    done = run(*program("""
        import sitecustomize, subprocess, sys
        import agents, smolagents
        from opentelemetry import trace
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import SimpleSpanProcessor
        from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

        early, provider, exporter = trace.get_tracer("early"), TracerProvider(), InMemorySpanExporter()
        provider.add_span_processor(SimpleSpanProcessor(exporter))
        trace.set_tracer_provider(provider)
        early.start_span("theirs").end()
        subprocess.run([sys.executable, "-c", "import smolagents"], check=True)
        print(sitecustomize.MARK, trace.get_tracer_provider() is provider, len(exporter.get_finished_spans()))
    """), PYTHONPATH="site")  # fmt: skip
    assert done.stdout == "theirs True 1\n"
    assert [span.name for span in stored()] == ["theirs"]
    assert done.stderr.splitlines() == [
        "agenttrace: to see the agents and tools of smolagents, "
        "install openinference-instrumentation-smolagents",
        "agenttrace: the command's spans hold no model call, tool call or agent.",
    ]


def test_a_program_that_starts_the_instrumentor_itself_keeps_its_own_provider(stored):
    command = program("""
        from langchain_core.runnables import RunnableLambda
        from openinference.instrumentation.langchain import LangChainInstrumentor
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

        provider = TracerProvider()
        provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(formatter=lambda s: s.name)))
        LangChainInstrumentor().instrument(tracer_provider=provider)
        RunnableLambda(str.upper, name="shout").invoke("a")
    """)
    assert run(*command).stdout == "shout"
    assert [span.name for span in stored()] == ["shout"]


def test_a_python_without_agenttrace_still_runs_and_is_told_once():
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "other"], check=True)
    twice = 'for n in 1 2; do other/bin/python -c "print($n)"; done; echo $OTEL_EXPORTER_OTLP_ENDPOINT'
    done = run("sh", "-c", twice)
    assert done.returncode == 0
    assert done.stdout.startswith("1\n2\nhttp://127.0.0.1:")
    assert done.stderr.count("cannot import agenttrace") == 1


def test_a_signal_reaches_the_child_whose_spans_are_kept(stored):
    command = program("""
        import time, agenttrace
        agenttrace.tool("last")(lambda: 1)()
        print("ready", flush=True)
        time.sleep(100)
    """)
    with private_collector("elsewhere") as collector:
        variables = os.environ | {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.endpoint}
        with subprocess.Popen([*RUN, *command], env=variables, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert [span.name for span in stored("elsewhere")] == ["execute_tool last"]
    assert not Path(".agenttrace").exists()


@pytest.mark.parametrize("from_keyboard", [True, False])
def test_an_interrupt_arrives_once(from_keyboard):
    counter = dedent("""
        import os, signal
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGUSR1})
        print("ready", flush=True)
        assert signal.sigtimedwait({signal.SIGINT}, 60)
        os.kill(os.getppid(), signal.SIGUSR1)  # It comes back after anything else that was passed on.
        assert signal.sigtimedwait({signal.SIGUSR1}, 60)
        raise SystemExit(11 + len(signal.sigpending()))
    """)
    command = [*RUN, sys.executable, "-I", "-c", counter]
    keyboard, terminal = pty.openpty()
    # A shell that runs the tests in the background makes them ignore SIGINT, and children inherit that.
    prepare = "signal.signal(signal.SIGINT, signal.SIG_DFL)" + "; os.login_tty(0)" * from_keyboard
    starter = f"import os, signal, sys; {prepare}; os.execv(sys.argv[1], sys.argv[1:])"
    command = [sys.executable, "-c", starter, *command]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, start_new_session=True) as process:
        assert os.read(keyboard, 100).startswith(b"ready")
        os.write(keyboard, b"\x03") if from_keyboard else process.send_signal(signal.SIGINT)
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == 11


@pytest.mark.parametrize(
    ("variables", "said"),
    [({}, "cannot run no-such-program"), ({"AGENTTRACE_REDACT": "mail"}, "Cannot redact mail")],
)
def test_bad_usage_is_named(variables, said):
    done = run("no-such-program", **variables)
    assert done.returncode == 2
    assert said in done.stderr
