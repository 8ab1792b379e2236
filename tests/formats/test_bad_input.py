import gzip
import io
import json
import os
import sys
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from agenttrace.ingest.formats import limits, read_paths
from agenttrace.model.errors import AgentTraceError

from support.exports import framed, lines, otlp_request, otlp_span, read, requests, samples, zstd

GOOD = [lines([otlp_request(otlp_span(number))]) for number in (1, 2, 3)]


def faults(telemetry):
    return [(skipped.line, skipped.reason) for skipped in telemetry.skipped]


def names(telemetry):
    return [span.name for span in telemetry.spans]


def folder(files):
    for name, data in files.items():
        path = Path("traces", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return read_paths(["traces"])


@pytest.mark.parametrize(
    ("bad", "line", "reason"),
    [
        (b'{"resourceSpans": [{"scopeSp\n', 3, "the JSON is cut short"),
        (b'{"resourceSpans": [\n', 3, "the JSON is cut short"),
        (b'{"resourceSpans": [oops]}\n', 3, "not valid JSON at column 20: Expecting value"),
        (b"Killed\n", 3, "not JSON: 'Killed'"),
        (b'{"level": "info"}\n', 3, "JSON, but not a known trace format; its keys are level"),
        (b'{"resourceSpans": 7}\n', 3, "resourceSpans is not a list"),
        (b"[" * 100_000 + b"\n", 3, limits.TOO_DEEP),
    ],
)
def test_a_bad_line_is_named_and_the_others_are_read(bad, line, reason):
    telemetry = read(GOOD[0] + b"\n" + bad + GOOD[1])
    assert names(telemetry) == ["span 1", "span 2"]
    assert faults(telemetry) == [(line, reason)]


@pytest.mark.parametrize("ending", [b"", b"\n"])
def test_a_last_line_cut_anywhere(ending):
    last = json.dumps(otlp_request(otlp_span(2, name='€ "😀"', other=[True, None, -1.5e-9]))).encode()
    for length in range(1, len(last)):
        telemetry = read(GOOD[0] + last[:length] + ending)
        assert (names(telemetry), faults(telemetry)) == (["span 1"], [(2, "the JSON is cut short")])


def test_a_file_that_begins_inside_a_line():
    telemetry = read(b"".join(GOOD)[25:])
    assert names(telemetry) == ["span 2", "span 3"]
    assert [line for line, _ in faults(telemetry)] == [1]


@pytest.mark.parametrize("joint", [b"", b" ", b"\n\xef\xbb\xbf", b"\r"])
def test_files_joined_end_to_end(joint):
    telemetry = read(joint.join(line.strip() for line in GOOD))
    assert (names(telemetry), faults(telemetry)) == (["span 1", "span 2", "span 3"], [])


def test_a_fault_in_an_indented_document_has_its_own_line():
    assert faults(read(b'{\n "resourceSpans": [\n  {}\n  {}\n ]\n}\n')) == [
        (4, "not valid JSON at column 3: Expecting ',' delimiter")
    ]


@pytest.mark.parametrize(
    "bad",
    [
        7,
        {"name": "no ids"},
        otlp_span(2, startTimeUnixNano="noon"),
        otlp_span(2, startTimeUnixNano=-1),
        otlp_span(2, attributes={"a": 1}),
    ],
)
def test_a_bad_span_does_not_lose_its_neighbours(bad):
    telemetry = read(otlp_request(otlp_span(1), bad, otlp_span(3)))
    assert names(telemetry) == ["span 1", "span 3"]
    assert [reason[:8] for _, reason in faults(telemetry)] == ["span 2: "]


def test_a_protobuf_span_that_is_not_utf8_does_not_lose_its_neighbours():
    telemetry = read(samples()["otlp.pb"].replace(b"no forecast", b"no for\xffcast"))
    assert len(telemetry.spans) == 6
    assert "not UTF-8" in telemetry.skipped[0].reason


def test_a_protobuf_span_without_an_id():
    first, second = requests()[:2]
    second.resource_spans[0].scope_spans[0].spans[0].span_id = b""
    telemetry = read(first.SerializeToString() + second.SerializeToString())
    assert (len(telemetry.spans), faults(telemetry)) == (1, [(None, "1 of 2 spans have no valid id")])


@pytest.mark.parametrize("broken", [rb"\ud83d", b"\xff"])
def test_a_broken_character_is_replaced(broken):
    telemetry = read(GOOD[0].replace(b"span 1", b"cut " + broken) + GOOD[1])
    assert (names(telemetry), faults(telemetry)) == (["cut \ufffd", "span 2"], [])


def test_a_failed_checksum_is_reported():
    packed = gzip.compress(GOOD[0])
    assert "gzip stream is damaged" in read(packed[:-8] + b"\0" * 8).skipped[0].reason


def test_zeros_left_by_a_crash_end_the_collectors_file():
    telemetry = read(samples()["collector.pb"] + bytes(100_000))
    assert len(telemetry.spans) == 7
    assert "only zeros" in telemetry.skipped[0].reason


def test_only_so_many_faults_are_listed():
    telemetry = read(GOOD[0] + b"{oops\n" * 1000)
    assert faults(telemetry)[limits.LISTED_FAULTS :] == [(None, "980 more parts could not be read")]


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "is empty"),
        (b"[]\n", "is empty"),
        (b"<html></html>", "not a known trace format"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not a known trace format"),
        (b"PK\x03\x04...", "a zip or tar archive; unpack it first"),
        (b'{"schema": 1, "runs": []}', "holds an agenttrace report, not traces"),
        (b'{"resourceMetrics": []}', "holds metrics, not traces"),
    ],
)
def test_a_named_file_without_traces_says_why(data, reason):
    assert faults(read(data)) == [(None, reason)]


def test_a_folder_is_read_in_order_and_its_other_files_are_passed_over():
    telemetry = folder(
        {
            "b.json": GOOD[2],
            "a/2.json": GOOD[1],
            "a/1.json": GOOD[0],
            "README.md": b"# Traces\n\nhistory\n\n```json\n" + GOOD[0] + b"```\n",
            ".DS_Store": b"\0\0\0\1Bud1",
            "._b.json": b"\0\5\x16\7",
            ".git/old.json": GOOD[0],
            "report.html": b'<!doctype html>\n{"a": 1}',
            "audit.json": b'{"schema": 1, "totals": {}, "runs": []}',
            "agenttrace.toml": b"[rules]\noff = []\n",
            "scores.csv": b"trace_id,task_id,variant,score\n1,a,b,1\n",
            "notebook.ipynb": b'{"cells": []}',
            "rotated.jsonl": b"",
            "scores/langfuse.jsonl": b'{"id": "1", "timestamp": "2026-01-01", "project_id": "p"}\n',
        }
    )
    assert (names(telemetry), faults(telemetry)) == (["span 1", "span 2", "span 3"], [])


def test_a_file_in_a_folder_that_should_have_been_data_is_named():
    telemetry = folder({"a.json": b"502 Bad Gateway", "b.json": b'[{"zipkin": 1}]', "c.log": GOOD[0][:40]})
    assert [Path(skipped.source).name for skipped in telemetry.skipped] == ["a.json", "b.json", "c.log"]


def test_a_file_given_twice_is_read_once_with_progress():
    folder({"a.json": GOOD[0], "b.json": GOOD[1]})
    told = []
    telemetry = read_paths(["traces/../traces/a.json", Path("traces")], lambda *done: told.append(done))
    assert (names(telemetry), told) == (["span 1", "span 2"], [(1, 2), (2, 2)])


@pytest.mark.skipif(sys.platform != "linux", reason="needs pipes, links and free-form names")
def test_odd_entries_in_a_folder():
    folder({os.fsdecode(b"caf\xe9.json"): GOOD[0]})
    os.mkfifo("traces/pipe.json")
    Path("traces/loop").symlink_to(".")
    assert [span.source for span in read_paths(["traces"]).spans] == ["traces/caf\ufffd.json"]


@pytest.mark.parametrize("path", ["missing.json", "", "x" * 5000])
def test_a_path_that_does_not_exist(path):
    with pytest.raises(AgentTraceError, match="no such file or folder"):
        read_paths([path])


class TestLimits:
    @pytest.fixture(autouse=True)
    def _smaller(self, monkeypatch):
        monkeypatch.setattr(limits, "ALWAYS_UNPACKED", 2 * limits.MIB)
        monkeypatch.setattr(limits, "LARGEST_FILE", 8 * limits.MIB)

    @pytest.mark.parametrize(
        "pack",
        [
            lambda data: gzip.compress(data) * 5,
            lambda data: zstd.compress(data) * 5,
            lambda data: framed([zstd.compress(data)] * 5),
            lambda data: gzip.compress(gzip.compress(data) * 5),
        ],
    )
    def test_a_bomb_is_refused(self, pack):
        telemetry = read(pack(GOOD[0] + b" " * limits.MIB))
        assert not telemetry.spans
        assert faults(telemetry) == [(None, "unpacks to more than 250 times its size")]

    def test_a_large_bomb_is_refused_by_its_beginning(self, monkeypatch):
        # Newer Pythons read some hundred KiB ahead. Held against the whole file, the limit would be 250 MiB.
        monkeypatch.setattr(limits, "LARGEST_FILE", 150 * limits.MIB)
        telemetry = read(gzip.compress(bytes(limits.MIB)) * 1000)
        assert faults(telemetry) == [(None, "unpacks to more than 250 times its size")]

    def test_a_parquet_bomb_is_refused(self):
        row = {"id": "1", "trace_id": "2", "type": "SPAN", "start_time": "2026-01-01", "input": "x" * 10_000}
        file = io.BytesIO()
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row] * 1000), file)
        assert "unpacks to more than" in read(file.getvalue()).skipped[0].reason

    def test_endless_packing_is_refused(self):
        data = GOOD[0]
        for _ in range(6):
            data = gzip.compress(data)
        assert faults(read(data)) == [(None, "packed more than 4 times over")]

    @pytest.mark.parametrize("path", ["input", "-"])
    def test_a_file_that_is_too_large_is_refused(self, path, monkeypatch):
        data = GOOD[0] + b" " * limits.LARGEST_FILE
        Path("input").write_bytes(data)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        assert faults(read_paths([path])) == [(None, "larger than 8 MiB; split it")]

    @pytest.mark.parametrize(("depth", "count"), [(100, 2), (101, 1)])
    def test_nesting(self, depth, count):
        value = json.loads('{"arrayValue": {"values": [' * depth + "]}}" * depth)
        telemetry = read(otlp_request(otlp_span(1), otlp_span(2, attributes=[{"key": "a", "value": value}])))
        assert len(telemetry.spans) == count
        assert faults(telemetry) == [(None, f"span 2: {limits.TOO_DEEP}")] * (2 - count)
