import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.commands import agenttrace
from support.incidents import ferry

COMMAND = [sys.executable, "-m", "agenttrace"]


@pytest.fixture(autouse=True)
def trace():
    Path("traces").mkdir()
    ferry().write("traces/run.json")
    return Path("traces/run.json")


@pytest.mark.parametrize(
    "arguments",
    [
        "audit traces/run.json -o traces/run.json",
        "audit --json ./traces/run.json traces/run.json",
        "audit traces --json traces/run.json",
        "audit --json scores.csv --scores scores.csv traces",
        "show last traces -o traces/run.json",
        "report . --json traces/run.json",
        "report traces/run.json -o traces/run.json",
        "report traces --scores scores.csv -o scores.csv",
        "compare traces --baseline single --json traces/run.json",
        "experiment --json scores.csv scores.csv --model none",
    ],
)
def test_an_input_is_never_overwritten(arguments, trace):
    Path("scores.csv").write_text("trace_id,score\n")
    before = trace.read_bytes(), Path("scores.csv").read_bytes()
    done = agenttrace(*arguments.split())
    assert done.exit_code == 2
    assert "would be overwritten" in done.stderr
    assert (trace.read_bytes(), Path("scores.csv").read_bytes()) == before


def test_an_earlier_report_among_the_traces_is_replaced():
    for _ in range(2):
        assert agenttrace("audit", ".", "--json", "audit.json", "-o", "audit.html").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("audit traces -o audit.json", "is an HTML file"),
        ("audit traces -o -", "is an HTML file"),
        ("audit traces --json missing/audit.json", "no folder for missing/audit.json"),
        ("show traces/run.json", "RUN comes before any PATH"),
    ],
)
def test_a_mistake_is_named_before_any_work(arguments, cause):
    done = agenttrace(*arguments.split())
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr


def test_a_terminal_that_is_narrow_and_not_utf8_still_gets_the_whole_summary():
    variables = os.environ | {"PYTHONIOENCODING": "ascii", "COLUMNS": "36"}
    done = subprocess.run([*COMMAND, "audit", "traces"], env=variables, capture_output=True, check=True)
    text = done.stdout.decode("ascii")
    assert "scout" in text.partition("Cost by agent")[2]
    assert max(map(len, text.splitlines())) <= 36


def test_a_closed_pipe_loses_no_file_and_is_not_a_tripped_gate():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:  # noqa: PTH123
        done = subprocess.run(
            [*COMMAND, "audit", "traces", "-o", "a.html"], stdout=pipe, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr) == (141, b"")
    assert "handoff-loss" in Path("a.html").read_text(encoding="utf-8")


def test_ctrl_c_is_not_a_tripped_gate(monkeypatch):
    def interrupted(*arguments, **options):
        signal.default_int_handler(signal.SIGINT, None)

    monkeypatch.setattr("agenttrace.cli.common.audit_for", interrupted)
    assert agenttrace("audit", "traces", "--fail-on", "error").exit_code == 130


def test_a_command_is_not_started_if_its_spans_could_not_be_kept(monkeypatch):
    # Permissions alone would not bind a test that runs as root.
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    monkeypatch.setenv("AGENTTRACE_REDACT_KEY", "k")
    done = agenttrace("run", "--store", "traces", "touch", "started")
    assert (done.exit_code, Path("started").exists()) == (2, False)
    assert "read-only" in done.stderr
