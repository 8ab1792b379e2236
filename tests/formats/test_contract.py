"""What every reader promises, whatever its format."""

import codecs
import gzip
import io
import sys
from pathlib import Path

import pytest

from agenttrace.ingest.formats import read_paths
from agenttrace.pipeline.api import audit

from support.exports import check_types, read, samples

NAMES = list(samples())
TEXTS = [name for name in NAMES if name.endswith((".json", ".jsonl", ".csv", ".txt"))]
STREAMS = [name for name in NAMES if ".jsonl" in name or name.endswith((".pb", ".txt", "-json"))]
STREAMS += ["langfuse.csv", "langfuse.json", "phoenix.csv"]


@pytest.mark.parametrize("name", NAMES)
def test_gives_the_same_run(name):
    telemetry = read(samples()[name])
    check_types(telemetry)
    assert telemetry.skipped == []
    assert {(len(span.trace_id), len(span.span_id), span.source) for span in telemetry.spans} == {
        (32, 16, "input")
    }
    assert all(1.79e18 < span.start_ns <= span.end_ns < 1.80e18 for span in telemetry.spans)

    result = audit(["input"])
    totals = result.totals
    assert (totals.spans, totals.llm_calls, totals.tool_calls, totals.errors) == (7, 3, 2, 1)
    assert (totals.input_tokens, totals.cached_tokens) == (600, 192)
    assert (totals.output_tokens, totals.reasoning_tokens) == (90, 28)
    assert totals.cost_usd == pytest.approx((408 * 0.25 + 192 * 0.025 + 90 * 2) / 1e6)

    (run,) = [result.load(summary.id) for summary in result.runs]
    assert run.question == "When does the last ferry to Hvar leave?"
    assert run.answer == "The last ferry leaves at 17:30 – €12."
    assert [(h.sender.agent, h.receiver.agent, h.text) for h in run.handoffs] == [
        ("planner", "researcher", "Find the last ferry to Hvar."),
        ("researcher", "planner", "Last departure: 17:30, €12."),
    ]
    assert [call.name for call in run.tool_calls] == ["timetable", "weather"]
    assert run.tool_calls[0].text == "Hvar: 09:00, 17:30 (€12)"
    assert [len(call.inputs) for call in run.model_calls] == [2, 4, 3]
    assert {(call.request.effort, call.request.max_tokens) for call in run.model_calls} == {("low", 2048)}


@pytest.mark.parametrize("name", [name for name in NAMES if name.startswith(("otlp", "collector"))])
def test_every_encoding_of_otlp_gives_equal_spans(name):
    assert read(samples()[name]) == read(samples()["otlp.pb"])


@pytest.mark.parametrize("name", NAMES)
def test_gzip_changes_nothing(name):
    assert read(gzip.compress(samples()[name])) == read(samples()[name])


@pytest.mark.parametrize("name", NAMES)
def test_reads_standard_input(name, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(samples()[name])))
    assert [span.source for span in read_paths(["-"]).spans] == ["stdin"] * 7


@pytest.mark.parametrize("name", NAMES)
def test_is_found_in_a_folder_under_a_misleading_name(name):
    Path("traces").mkdir()
    Path("traces/notes.html").write_bytes(samples()[name])
    telemetry = read_paths(["traces"])
    assert (len(telemetry.spans), telemetry.skipped) == (7, [])


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize(
    "resave",
    [
        pytest.param(lambda data: codecs.BOM_UTF8 + data, id="bom"),
        pytest.param(lambda data: data.replace(b"\r", b"").replace(b"\n", b"\r\n"), id="crlf"),
        pytest.param(lambda data: b"\n" + data.replace(b"\n", b"\n\n \n") + b"\n\n", id="blank lines"),
        pytest.param(lambda data: data.rstrip(), id="no last newline"),
        pytest.param(lambda data: data.decode().encode("utf-16"), id="utf-16"),
    ],
)
def test_saving_it_differently_changes_nothing(name, resave):
    assert read(resave(samples()[name])) == read(samples()[name])


@pytest.mark.parametrize("name", NAMES)
def test_a_cut_is_reported_and_gives_no_partial_span(name):
    whole, cut = read(samples()[name]), read(samples()[name][:-30])
    assert cut.skipped
    assert all(span in whole.spans for span in cut.spans)
    if name in STREAMS:
        assert len(cut.spans) >= 6
        assert all("cut short" in skipped.reason for skipped in cut.skipped)
