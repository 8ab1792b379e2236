import json
import re
import subprocess
import sys
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

from agenttrace.lab.demo import pages, record, story
from agenttrace.model.errors import AgentTraceError
from agenttrace.otlp import trace_request_from_json
from agenttrace.store import open_store

from support.commands import agenttrace
from support.traces import Trace, otlp_json

FOUND_BY = {
    "omits": {"handoff-loss", "aggregator-drop"},
    "misreads": {"handoff-distortion"},
    "drops": {"aggregator-drop"},
    "loops": {"step-repetition"},
    "invents": {"unsupported-claim"},
    "cut off": {"output-truncated"},
    "overthinks": {"budget-overrun"},
}
DEMO_WITHOUT_LITELLM = (
    "import sys; sys.modules['litellm'] = None; from agenttrace.cli import main; main(['demo'])"
)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    done = subprocess.run(
        [sys.executable, "-c", DEMO_WITHOUT_LITELLM], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return folder, done.stdout, pages.audit_of(str(folder / ".agenttrace")).runs


@pytest.fixture
def short_story(monkeypatch):
    monkeypatch.setattr(story, "WORKFLOWS", ())
    monkeypatch.setattr(story, "EVAL_TASKS", 1)


def test_it_says_that_it_is_scripted_and_writes_its_reports(demo):
    folder, output, runs = demo
    assert "scripted" in output.splitlines()[0]
    assert all(call.model.endswith("-scripted") and call.cost_usd for run in runs for call in run.calls)
    written = {path.name: path.read_text(encoding="utf-8") for path in (folder / "agenttrace-demo").iterdir()}
    assert set(written) == {"audit.html", "incident.html", "weekly.html", "compare.html"}
    assert "handoff-loss" in written["incident.html"]
    assert all("The model is scripted" in page for page in written.values())


def test_the_analyzers_find_each_planted_fault_and_are_silent_on_the_rest(demo):
    runs = demo[2]
    scenes = story.scenes(datetime.now(UTC).date())
    assert {scene.fault for scene in scenes} >= set(FOUND_BY)
    for scene, run in zip(scenes, runs, strict=True):
        rules = {finding.rule for finding in run.alarms}
        assert rules & FOUND_BY[scene.fault] if scene.fault in FOUND_BY else not rules, (scene, run.alarms)


def test_the_support_desk_costs_more_after_the_release(demo):
    runs = [run for run in demo[2] if run.workflow == "support-desk"]
    before, after = (
        [run.totals.cost_usd for run in runs if run.version == version] for version in story.VERSIONS
    )
    assert min(after) > max(before)


@pytest.mark.parametrize("today", [date(2027, 1, 4), date(2027, 1, 10)])
def test_it_covers_every_day_of_the_last_two_full_iso_weeks(today):
    days = {tuple(scene.start.date().isocalendar()) for scene in story.scenes(today)}
    assert days == {(2026, week, day) for week in (52, 53) for day in range(1, 8)}


def test_a_later_demo_replaces_an_earlier_one(short_story):
    record.record("store", date(2026, 3, 4))
    first = open_store("store").index()
    for today in (date(2026, 3, 4), date(2026, 6, 3)):
        record.record("store", today)
        assert open_store("store").index()["spans"] == first["spans"]
    assert open_store("store").days() == ["2026-05-18"]


def test_a_proxy_in_the_environment_is_not_used(short_story, server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url)
    monkeypatch.setenv("no_proxy", "")
    record.record("store", date(2026, 3, 4))
    assert len(open_store("store").index()) == 6


def test_an_audit_says_when_the_demo_is_mixed_with_real_runs_and_how_to_undo_it(short_story):
    record.record(".agenttrace", date(2026, 3, 4))
    assert "the demo" not in agenttrace("audit").stdout
    assert "the demo" not in agenttrace("report", "--since", "2026-02-16").stdout
    trace = Trace(start=datetime(2026, 3, 4, tzinfo=UTC).timestamp())
    with trace.agent("mine", "Hello?") as agent:
        agent.say("Hello.")
    open_store(".agenttrace").write(trace_request_from_json(json.dumps(otlp_json(trace.spans)).encode()))

    assert "mix your runs with the demo's" in agenttrace("report", "--since", "2026-02-16").stdout
    said = " ".join(agenttrace("audit").stdout.split())
    assert "mix your runs with 6 that the demo made up" in said
    assert agenttrace(*re.search(r"prune --older-than \S+", said)[0].split()).exit_code == 0
    assert [run["id"] for run in json.loads(agenttrace("audit", "--json", "-").stdout)["runs"]] == [trace.id]


def test_a_store_with_real_runs_is_left_alone(short_story):
    trace = Trace(start=1_700_000_000)
    with trace.agent("mine", "Hello?") as agent:
        agent.say("Hello.")
    store = open_store(".agenttrace", create=True)
    store.write(encode_spans(record.play(story.scenes(date(2026, 3, 4))[:1])))
    store.write(trace_request_from_json(json.dumps(otlp_json(trace.spans)).encode()))
    before = sorted(Path(".agenttrace").rglob("*"))

    done = agenttrace("demo")
    assert "agenttrace report --store agenttrace-demo/store" in done.stdout
    assert len(open_store("agenttrace-demo/store").index()) == 6
    with pytest.raises(AgentTraceError, match="not the demo's"):
        record.record(".agenttrace", date(2026, 3, 4))
    assert sorted(Path(".agenttrace").rglob("*")) == before
