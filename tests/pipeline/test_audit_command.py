import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import agenttrace as library
from agenttrace.analyzers.analysis import Analyzer
from agenttrace.settings import Settings

from support.commands import agenttrace, audit_json
from support.traces import otlp_json


def alarms(run):
    return [(f["rule"], f["agent"]) for f in run["findings"] if f["severity"] != "info"]


def test_json_keeps_the_contract(ferry):
    trace = ferry(lossy=True)
    document = audit_json(trace.write("run.json"))
    (run,) = document["runs"]
    assert (document["schema"], document["totals"]) == (1, {"runs": 1, **run["totals"]})
    assert (run["id"], run["source"], run["complete"], run["shape"]) == (
        trace.id,
        "run.json",
        True,
        "orchestrator",
    )
    assert (run["totals"]["llm_calls"], run["totals"]["tool_calls"], run["totals"]["cached_tokens"]) == (
        4,
        2,
        None,
    )
    assert [(h["from"], h["to"]) for h in run["handoffs"]] == [("lead", "scout"), ("scout", "lead")]
    assert alarms(run) == [("handoff-loss", "scout")]
    finding = run["findings"][0]
    assert finding.keys() >= {
        "rule",
        "mast",
        "severity",
        "agent",
        "span_id",
        "step",
        "message",
        "fix",
        "evidence",
    }
    assert "08:55" in finding["evidence"][0]["quote"]
    assert run["suspects"][0].keys() == {"agent", "span_id", "step", "why"}
    assert run["agents"][0].keys() >= {"name", "role", "input_tokens", "output_tokens", "cost_usd"}


def test_a_fault_that_a_rule_and_the_judge_both_find_is_listed_once(ferry):
    judged = [
        library.Finding(rule="handoff-loss", agent=agent, message="Lost.", origin="judge")
        for agent in ("scout", "lead")
    ]
    result = Analyzer(Settings()).analyze(ferry(lossy=True).run(), (judged, [], []))
    assert {(f.agent, f.origin) for f in result.alarms} == {("scout", "rule"), ("lead", "judge")}


def test_all_three_outputs_at_once(ferry):
    done = agenttrace("audit", ferry(lossy=True).write("run.json"), "--json", "out.json", "-o", "out.html")
    assert "handoff-loss" in done.stdout
    assert json.loads(Path("out.json").read_text())["totals"]["runs"] == 1
    assert "08:55" in Path("out.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("lossy", "status"), [(True, 1), (False, 0)])
def test_the_gate(ferry, lossy, status):
    assert agenttrace("audit", ferry(lossy).write("run.json"), "--fail-on", "warning").exit_code == status


def test_standard_input(ferry):
    done = agenttrace("audit", "-", "--json", "-", input=json.dumps(otlp_json(ferry().spans)))
    assert json.loads(done.stdout)["totals"]["runs"] == 1


def test_a_cut_line_is_named_and_the_rest_is_audited(ferry):
    line = json.dumps(otlp_json(ferry().spans))
    Path("runs.jsonl").write_text(f"{line}\n{line[:200]}")
    document = audit_json("runs.jsonl")
    assert document["totals"]["runs"] == 1
    assert [(item["source"], item["line"]) for item in document["skipped"]] == [("runs.jsonl", 2)]
    assert agenttrace("audit", "runs.jsonl").output.count("runs.jsonl, line 2") == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["junk.json"], "found no spans or transcripts in junk.json"),
        (["absent.json"], "absent.json"),
        ([], "there is no store at .agenttrace"),
        (["run.json", "-o", "absent/out.html"], "absent/out.html"),
        (["run.json", "--json", "absent/out.json"], "absent/out.json"),
        (["run.json", "--max-cost", "1"], "--judge"),
        (["run.json", "--scheduler", "tcp://127.0.0.1:1"], "give no PATH"),
    ],
)
def test_bad_usage_exits_2_with_its_cause(ferry, arguments, cause):
    ferry().write("run.json")
    Path("junk.json").write_text("{not json")
    done = agenttrace("audit", *arguments)
    assert (done.exit_code, cause in done.stderr) == (2, True)


def test_a_scores_table_decides_failure_and_names_rows_that_match_nothing(ferry):
    trace = ferry()
    Path("scores.csv").write_text(f"trace_id,score,gold\n{trace.id},0,08:55\n{'a' * 32},1,\n")
    done = agenttrace("audit", trace.write("run.json"), "--scores", "scores.csv", "--json", "-")
    (run,) = json.loads(done.stdout)["runs"]
    assert (run["failed_by"], run["gold"]["fate"]) == ("score", "delivered")
    assert "1 of the 2 rows" in done.stderr


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("agenttrace.toml", "[rules.handoff-loss]\nenabled = false", []),
        ("agenttrace.toml", '\ufeff[rules.handoff-loss]\r\nseverity = "info"\r\n', ["info"]),
        ("pyproject.toml", '[tool.agenttrace.rules]\nhandoff-loss.severity = "error"', ["error"]),
    ],
)
def test_settings_switch_off_or_tune_a_rule(ferry, name, text, expected):
    Path(name).write_text(text, encoding="utf-8")
    (run,) = audit_json(ferry(lossy=True).write("run.json"))["runs"]
    assert [f["severity"] for f in run["findings"] if f["rule"] == "handoff-loss"] == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("runkey = 'a'", "runkey"),
        ("[rules.handoff-los]", "no rule is named handoff-los"),
        ("[rules.handoff-loss]\nloudness = 3", "loudness is not an option"),
        ("[prices.mine]\ninput = -1\noutput = 1", "prices.mine.input"),
        ("[rules", "agenttrace.toml"),
    ],
)
def test_a_mistake_in_the_settings_is_named(ferry, text, cause):
    Path("agenttrace.toml").write_text(text)
    done = agenttrace("audit", ferry().write("run.json"))
    assert (done.exit_code, cause in done.stderr) == (2, True)


OWN_RULES = """
from agenttrace import Evidence, Finding

def too_many_calls(run, *, limit: int = 10):
    if len(run.model_calls) > limit:
        last = run.model_calls[-1]
        yield Finding.at(last, "Too many calls.", evidence=[Evidence.of(last, last.text)])

def broken(run):
    raise KeyError("oops")
"""


def test_a_users_own_rules_load_from_an_entry_point_and_a_broken_one_is_unchecked(ferry, tmp_path):
    Path("house.py").write_text(OWN_RULES)
    Path("house-1.dist-info").mkdir()
    Path("house-1.dist-info/METADATA").write_text("Name: house\nVersion: 1\n")
    Path("house-1.dist-info/entry_points.txt").write_text(
        "[agenttrace.rules]\ntoo-many-calls = house:too_many_calls\nbroken = house:broken\n"
    )
    Path("agenttrace.toml").write_text("[rules.too-many-calls]\nlimit = 3")
    command = [sys.executable, "-m", "agenttrace", "audit", ferry().write("run.json"), "--json", "-"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "AGENTTRACE_DEBUG": ""}
    (run,) = json.loads(subprocess.check_output(command, env=environment))["runs"]
    assert alarms(run) == [("too-many-calls", "lead")]
    assert {"rule": "broken", "reason": "the rule failed: KeyError: 'oops'"} in run["not_checked"]


def test_help_loads_nothing_heavy():
    code = "import sys, agenttrace.cli as c; c.main(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "Usage:" in loaded
    assert not loaded & {"rich", "pydantic", "pyarrow", "msgspec", "opentelemetry"}


def test_the_python_call_gives_frames_in_which_unknown_stays_unknown(ferry):
    trace = ferry(lossy=True)
    audit = library.audit(trace.write("run.json"))
    runs, calls, findings = audit.runs_frame(), audit.calls_frame(), audit.findings_frame()
    assert runs.loc[0, ["id", "alarms", "llm_calls"]].tolist() == [trace.id, 1, 4]
    assert runs["start"][0].year == 2026
    assert calls["input_tokens"].sum() == audit.totals.input_tokens
    assert calls["cached_tokens"].isna().all()
    assert findings.loc[0, ["run_id", "rule"]].tolist() == [trace.id, "handoff-loss"]
    with pytest.raises(library.AgentTraceError):
        library.audit("absent.json")
