"""The promises of docs/store.md: lossless, open to other tools, and readable by later releases."""

import json
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.proto.common.v1.common_pb2 import KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans, Span

from agenttrace.model.errors import AgentTraceError
from agenttrace.otlp import (
    logs_from_request,
    logs_request_from_json,
    spans_from_request,
    trace_request_from_json,
)
from agenttrace.store import encode, open_store, parquet
from agenttrace.store.layout import SPANS

from support.requests import DAY, MIDNIGHT, everything, log, logs_request, pairs, span, traces_request, value

FROZEN = Path(__file__).parent / "format-1"

values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats() | st.text() | st.binary(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)
attributes = st.lists(
    st.builds(KeyValue, key=st.sampled_from(["", "a", "b", "世"]), value=values.map(value)), max_size=3
)
events = st.builds(
    Span.Event,
    name=st.text(),
    time_unix_nano=st.integers(0, 2**64 - 1),
    attributes=attributes,
    dropped_attributes_count=st.integers(0, 1),
)


def only_row(store, folder):
    [row] = pq.read_table(f"{store.location}/{folder}").to_pylist()
    return row


def span_of(row):
    """The recipe in the docs."""
    restored = Span.FromString(row["otlp_rest"])
    for name in ("trace_id", "span_id", "parent_span_id"):
        setattr(restored, name, bytes.fromhex(row[name]))
    restored.name, restored.start_time_unix_nano, restored.end_time_unix_nano = (
        row[name] for name in ("name", "start_ns", "end_ns")
    )
    restored.status.code, restored.status.message = row["status_code"], row["status_message"]
    if not restored.attributes:
        restored.attributes.extend(pairs(json.loads(row["attributes"])))
    if not restored.events:
        for event in json.loads(row["events"]):
            restored.events.add(
                name=event["name"], time_unix_nano=event["time_ns"], attributes=pairs(event["attributes"])
            )
    return restored


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(attributes, attributes, st.lists(events, max_size=2), st.text(), st.binary(max_size=9))
def test_any_span_is_kept_exactly(own, inherited, its_events, text, parent):
    sent = span(1, name=text, parent_span_id=parent, events=its_events, links=[2], kind=3, flags=257)
    sent.status.code, sent.status.message = 1, text
    sent.attributes.extend(own)
    sent.MergeFromString(b"\xa2\x06\x06future")  # A field that this release does not know.
    request = traces_request(sent)
    request.resource_spans[0].resource.attributes.extend(inherited)
    with tempfile.TemporaryDirectory() as folder:
        store = open_store(folder, create=True)
        store.write(request)
        row = only_row(store, "spans")
        # As text, because NaN differs from itself and 1 does not differ from 1.0.
        assert repr(everything(store).spans) == repr(spans_from_request(request, folder))
    origin = ResourceSpans.FromString(row["otlp_origin"])
    origin.scope_spans[0].spans.append(span_of(row))
    assert origin.SerializeToString() == request.resource_spans[0].SerializeToString()


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(attributes, values)
def test_any_log_record_is_kept_exactly(own, body):
    sent = log(1, body, attributes=own, severity_text="INFO", observed_time_unix_nano=7, event_name="e")
    with tempfile.TemporaryDirectory() as folder:
        store = open_store(folder, create=True)
        store.write(logs_request(sent))
        row = only_row(store, "logs")
        assert repr(store.read([row["trace_id"]]).logs) == repr(logs_from_request(logs_request(sent)))
    restored = LogRecord.FromString(row["otlp_rest"])
    restored.trace_id, restored.span_id = bytes.fromhex(row["trace_id"]), bytes.fromhex(row["span_id"])
    if not restored.attributes:
        restored.attributes.extend(pairs(json.loads(row["attributes"])))
    if not restored.HasField("body"):
        restored.body.CopyFrom(value(json.loads(row["body"])))
    assert restored.SerializeToString() == sent.SerializeToString()


def test_pandas_and_duckdb_open_the_files():
    store = open_store("store", create=True)
    store.write(traces_request(*(span(n, 1, MIDNIGHT + n * DAY, {"usage.tokens": n}) for n in (1, 2))))
    frame = pd.read_parquet("store/spans")
    assert list(frame["day"]) == ["2026-01-02", "2026-01-03"]
    query = """select sum((attributes->>'$."usage.tokens"')::int) from 'store/spans/*/*.parquet'"""
    assert duckdb.connect().sql(query).fetchall() == [(3,)]
    file = next(Path("store/spans").rglob("*.parquet"))
    assert pq.read_metadata(file).row_group(0).column(8).compression == "ZSTD"


def test_a_store_written_by_the_first_release_still_opens_and_takes_writes():
    """Never rewrite format-1/. A later format gets a folder of its own beside it."""
    store = open_store(shutil.copytree(FROZEN / "store", "store"))
    traces = trace_request_from_json((FROZEN / "traces.json").read_bytes())
    logs = logs_request_from_json((FROZEN / "logs.json").read_bytes())
    before = everything(store), store.index(key="session.id")
    assert before[0].spans == sorted(
        spans_from_request(traces, "store"), key=lambda s: (s.trace_id, s.start_ns)
    )
    assert before[0].logs == logs_from_request(logs)
    assert before[1].to_pylist() == json.loads((FROZEN / "index.json").read_text())
    store.write(traces)
    store.write(logs)
    assert store.compact(everything=True) > 0
    assert (everything(store), store.index(key="session.id")) == before


def test_writing_merging_and_reading_load_neither_pandas_nor_duckdb():
    program = """
import sys
from agenttrace.store import open_store
from support.requests import *
store = open_store("store", create=True)
for number in range(1, 20):
    store.write(traces_request(span(number, links=[1])))
    store.write(logs_request(log(number, "text")))
store.compact(everything=True)
print(len(everything(store).spans), len(store.linking_to([trace_id(1)])), len(list(store.latest())))
print({"pandas", "duckdb"} & set(sys.modules))
"""
    tests = str(Path(__file__).parents[1])
    command = [sys.executable, "-c", f"import sys; sys.path.insert(0, {tests!r})\n{program}"]
    assert subprocess.check_output(command, text=True).splitlines() == ["19 18 19", "set()"]


def test_a_folder_that_is_deleted_in_use_becomes_a_store_again():
    store = open_store("store", create=True)
    shutil.rmtree("store")
    store.write(traces_request(span(1)))
    assert len(everything(open_store("store")).spans) == 1


def test_only_a_folder_that_the_store_made_is_hidden_from_git():
    Path("mine").mkdir()
    open_store("mine", create=True)
    open_store("made", create=True)
    assert [path.parent.name for path in Path().glob("*/.gitignore")] == ["made"]


def test_a_relative_store_is_found_from_another_working_directory(monkeypatch):
    store = open_store("store", create=True)
    store.write(traces_request(span(1)))
    pickled = pickle.dumps(store)
    monkeypatch.chdir("store")
    assert everything(pickle.loads(pickled)).spans[0].source == "store"


@pytest.mark.parametrize(
    ("location", "message"),
    [
        ("gs://bucket", "a folder or s3://"),
        ("s3://", "a folder or s3://"),
        ("", "a folder or s3://"),
        ("file", "cannot open"),
    ],
)
def test_an_impossible_location_is_a_clear_error(location, message):
    Path("file").touch()
    with pytest.raises(AgentTraceError, match=message):
        open_store(location, create=True)


def test_long_values_make_the_same_file_as_short_ones(monkeypatch):
    spans = [
        span(1, n, attributes={"k": "世" * n} if n > 1 else None, events=[{"name": "e"}] * (n % 2))
        for n in range(1, 9)
    ]
    [rows] = encode(traces_request(*spans)).rows.values()
    copied = parquet.file_of(SPANS, rows)
    monkeypatch.setattr(parquet, "_WORTH_A_VIEW_BYTES", 0)
    assert parquet.file_of(SPANS, rows) == copied
