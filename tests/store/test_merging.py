"""Row groups that a merge copies without unpacking them."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agenttrace.model.errors import AgentTraceError
from agenttrace.store import encode, open_store, parquet
from agenttrace.store.backends import backend_for
from agenttrace.store.layout import SPANS, list_parts

from support.requests import MIDNIGHT, everything, log, logs_request, span, traces_request


@pytest.fixture(autouse=True)
def small_row_groups(monkeypatch):
    """Two of the spans below make a trace large."""
    monkeypatch.setattr(parquet, "ROW_GROUP_BYTES", 2000)


def add_file(store, keys):
    spans = (span(t, n, MIDNIGHT + n, {"said": f"{t} and {n}. " * 70}, links=[n]) for t, n in keys)
    store.commit([encode(traces_request(*spans))])


def add_large_traces(store):
    for traces in ((1, 2), (3, 4), (5,)):
        add_file(store, [(trace, number) for trace in traces for number in (1, 2, 3)])


def span_files(folder):
    return sorted(Path(folder).glob("spans/*/*.parquet"))


def test_large_traces_are_merged_without_being_unpacked(store, monkeypatch):
    add_large_traces(store)
    for trace in (1, 2):
        store.commit([encode(logs_request(log(trace, "said " * 300)))])
    before, read = (everything(store), store.index()), parquet.Reader.read

    def narrow_only(reader, groups, columns=None):
        assert columns
        return read(reader, groups, columns)

    with monkeypatch.context() as patch:
        patch.setattr(parquet.Reader, "read", narrow_only)
        assert store.compact(everything=True) == 5
    assert (everything(store), store.index()) == before


def test_a_group_that_will_be_copied_is_compressed_well_at_once(monkeypatch):
    said = " ".join(str(number * 7919 % 100_003) for number in range(2000))
    [rows] = encode(traces_request(span(1, attributes={"said": said}))).rows.values()
    as_large = parquet.file_of(SPANS, rows)
    monkeypatch.setattr(parquet, "ROW_GROUP_BYTES", 10**6)
    assert len(as_large) < 0.7 * len(parquet.file_of(SPANS, rows))


def test_other_readers_take_a_file_of_copied_groups():
    store = open_store("store", create=True)
    add_large_traces(store)
    query = "select * from 'store/spans/*/*.parquet' where trace_id > '5' order by trace_id, span_id"
    before, schema = duckdb.sql(query).fetchall(), pq.ParquetFile(span_files("store")[0]).schema
    store.compact(everything=True)
    [merged] = span_files("store")
    assert duckdb.sql(query).fetchall() == before != []
    assert pq.ParquetFile(merged).schema == schema


KEYS = st.tuples(st.integers(1, 6), st.integers(1, 7))


@settings(
    max_examples=30,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.lists(KEYS, min_size=1, max_size=14), min_size=3, max_size=4))
def test_any_merge_is_sorted_and_has_each_row_once(files):
    with TemporaryDirectory() as folder:
        store = open_store(folder, create=True)
        # The second merge takes the first one's file, and a resent request.
        for added in (files[:2], [*files[2:], files[0]]):
            for keys in added:
                add_file(store, keys)
            before = everything(store), store.index()
            store.compact(everything=True)
            assert (everything(store), store.index()) == before
            [part] = list_parts(backend_for(folder), SPANS)
            rows = pq.ParquetFile(Path(folder, part.path)).read().to_pydict()
            assert rows["trace_id"] == [each.trace_id for each in before[0].spans]
            assert part.raw_bytes == sum(rows["size"])


@pytest.mark.parametrize("place", [0, 1, -3], ids=["page type", "page header", "page data"])
def test_damage_is_not_copied_into_a_merged_file(caplog, place):
    store = open_store("store", create=True)
    add_large_traces(store)
    path = span_files("store")[0]
    column = pq.read_metadata(path).row_group(0).column(SPANS.schema.names.index("attributes"))
    data = bytearray(path.read_bytes())
    data[column.data_page_offset + place % column.total_compressed_size] ^= 0xFF
    path.write_bytes(data)
    assert store.compact(everything=True) + store.compact(everything=True) == 2
    assert path.name in caplog.text
    with pytest.raises(AgentTraceError, match=path.name):
        everything(store)
    path.unlink()
    assert len(everything(store).spans) >= 9


def test_files_of_the_first_release_are_merged_whole(monkeypatch):
    monkeypatch.setattr(parquet, "ROW_GROUP_BYTES", 2)
    shutil.copytree(Path(__file__).with_name("format-1") / "store", "store")
    store = open_store("store")
    before = everything(store), store.index()
    for path in list(Path("store").glob("*/*/*.parquet")):
        shutil.copy(path, path.with_stem(f"1{path.stem}"))
    assert store.compact(everything=True)
    assert (everything(store), store.index()) == before
