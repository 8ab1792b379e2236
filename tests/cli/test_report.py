import json
import shlex
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from agenttrace.otlp import trace_request_from_json
from agenttrace.pipeline.executors import in_process
from agenttrace.store import open_store

from support.commands import agenttrace, audit_json
from support.traces import Trace

MONDAY = datetime(2026, 9, 28, tzinfo=UTC)
W40 = ("--week", "2026-W40")
FILES = ("r.html", "r.md", "r.csv", "r.json")


@pytest.fixture(autouse=True)
def _one_process(monkeypatch):
    """Starting workers for four runs would take most of each test's time."""
    monkeypatch.setattr("agenttrace.cli.common.in_processes", lambda _: in_process)


def record(start, lossy=False):
    """One run, in ./traces and in the store."""
    trace = Trace(
        start=int(start.timestamp()), resource={"service.name": "ferries", "service.version": "1.2"}
    )
    with trace.agent("lead", "What time does vehicle check-in close?") as lead:
        with lead.delegate("scout", "Find the time that vehicle check-in closes.") as scout:
            scout.tool("timetable", {}, "Vehicle check-in closes at 08:55. There is a cafe.")
            scout.say("Vehicles must check in early." if lossy else "Vehicle check-in closes at 08:55.")
        lead.say("Arrive early." if lossy else "At 08:55.")
    Path("traces").mkdir(exist_ok=True)
    file = trace.write(f"traces/{trace.id}.json")
    open_store(".agenttrace", create=True).write(trace_request_from_json(file.read_bytes()))
    return trace


@pytest.fixture
def traces():
    """A lossy run in the last half hour of week 39, then two clean ones and a lossy one in week 40."""
    starts = (-0.5, True), (9, False), (33, False), (57, True)
    return [record(MONDAY + timedelta(hours=hours), lossy) for hours, lossy in starts]


def report_json(*arguments):
    done = agenttrace("report", *arguments, "--json", "-")
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def write_all(*arguments):
    done = agenttrace("report", *W40, *arguments, *(word for name in FILES for word in ("-o", name)))
    assert (done.exit_code, done.stdout) == (0, "")
    return [Path(name).read_text(encoding="utf-8") for name in FILES]


def test_files_and_the_store_agree_with_each_other_and_with_the_audit(traces):
    document = report_json(*W40)
    assert (
        document
        == report_json(*W40, "traces")
        == report_json("--since", "2026-09-28", "--until", "2026-10-05")
    )
    audited = audit_json(*(f"traces/{trace.id}.json" for trace in traces[1:]))["totals"]
    for name in ("runs", "llm_calls", "input_tokens", "output_tokens", "cost_usd"):
        assert document["totals"][name] == pytest.approx(audited[name])
    assert document["totals"]["failed_by"] == {"score": 0, "error": 0, "alarm": 1}
    assert document["previous"]["totals"]["runs"] == 1
    assert [row["name"] for row in document["by"]["version"]] == ["1.2"]


@pytest.mark.parametrize("source", [(), ("traces",)])
def test_the_example_command_shows_the_run(traces, source):
    summary = agenttrace("report", *W40, *source).stdout
    command = next(part for part in summary.split("`") if part.startswith("agenttrace show"))
    assert traces[3].id[:16] in command
    assert "handoff-loss" in agenttrace(*shlex.split(command)[1:]).stdout


def test_the_extension_sets_the_format_and_no_content_reaches_each(traces):
    page, post, table, document = write_all()
    assert page.startswith("<!doctype html>")
    assert post == agenttrace("report", *W40).stdout
    assert table.startswith("\ufeffstart,end,by,name")
    assert json.loads(document) == report_json(*W40)
    assert all("08:55" in text for text in (page, post, document))
    assert not any("08:55" in text or "check-in" in text for text in write_all("--no-content"))


def test_the_zone_moves_a_run_across_midnight(traces):
    document = report_json(*W40, "--tz", "Europe/Berlin")
    assert (document["totals"]["runs"], document["period"]["start"]) == (4, "2026-09-28T00:00:00+02:00")


def test_scores_decide_failure_before_alarms_do(traces):
    Path("scores.csv").write_text(f"trace_id,score\n{traces[1].id},0\n{traces[3].id},1\n")
    assert report_json(*W40, "--scores", "scores.csv")["totals"]["failed_by"] == {
        "score": 1,
        "error": 0,
        "alarm": 0,
    }


def test_the_gate_looks_only_at_the_period_and_trips_after_writing(traces):
    assert agenttrace("report", *W40, "--fail-on", "warning", "-o", "r.md").exit_code == 1
    assert Path("r.md").exists()
    assert (
        agenttrace(
            "report", "--since", "2026-09-28", "--until", "2026-09-30", "--fail-on", "warning"
        ).exit_code
        == 0
    )


def test_the_default_is_the_last_full_week_and_since_alone_reaches_now():
    record(datetime.now(UTC) - timedelta(weeks=1))
    record(datetime.now(UTC))
    assert report_json()["totals"]["runs"] == 1
    assert report_json("--since", "2020-01-01")["totals"]["runs"] == 2


@pytest.mark.parametrize("source", [(), ("traces",)])
def test_an_empty_period_names_the_dates_that_have_data(source):
    record(MONDAY - timedelta(minutes=30))
    done = agenttrace("report", *source, "--week", "2026-W30")
    assert done.exit_code == 0
    assert "There is data for 27 Sep 2026. For the latest, use `--week 2026-W39`." in done.stdout
    for week in ("2026-W30", "2026-W39"):
        document = report_json(*source, "--week", week, "--tz", "Asia/Tokyo")
        assert (document["dates_with_data"], document["totals"]["cost_usd"]) == (["2026-09-28"], None)


def test_the_widest_period_works(traces):
    assert report_json("--since", "1970-01-01", "--until", "2199-12-31")["totals"]["runs"] == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--week 40", "not an ISO week"),
        ("--week 2025-W53", "2025 has no week 53"),
        ("--week 9999-W52", "not between 1970 and 2199"),
        ("--week 2026-W40 --since 2026-10-01", "not both"),
        ("--since yesterday", "not a date or time"),
        ("--since 0001-01-01", "not between 1970 and 2199"),
        ("--since 2026-10-02 --until 2026-10-02", "--since must be before --until"),
        ("--tz Mars/Olympus", "not a time zone"),
        ("--tz Europe", "not a time zone"),
        ("-o report.pdf", "must end in one of .html, .md, .csv, .json"),
        ("-o nowhere/report.md", "there is no folder for nowhere/report.md"),
        ("", "there is no store"),
    ],
)
def test_bad_usage_names_its_cause(arguments, message):
    done = agenttrace("report", *arguments.split())
    assert done.exit_code == 2
    assert message in done.stderr
