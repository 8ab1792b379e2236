"""Merging beside readers, other mergers, crashes and pruning, on disk and on S3."""

import os
import time
from datetime import date
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from agenttrace.model.errors import AgentTraceError
from agenttrace.store import compaction, encode, open_store, parquet
from agenttrace.store import store as store_module
from agenttrace.store.backends import backend_for
from agenttrace.store.layout import SPANS, list_parts

from support.requests import MIDNIGHT, everything, span, traces_request


def add_files(store, traces, start=MIDNIGHT):
    for trace in traces:
        store.commit([encode(traces_request(span(trace, 1, start), span(trace, 2, start)))])


def parts(store):
    return list_parts(backend_for(store.location), SPANS)


def stored_rows(store):
    return sum(
        parquet.scan(
            backend_for(store.location),
            SPANS,
            None,
            lambda reader: len(reader.read(reader.groups, ["trace_id"])),
        )
    )


def before_first(monkeypatch, owner, name, interruption):
    """Run `interruption` just before the first call of a method."""
    original = getattr(owner, name)

    def interrupted(*arguments):
        monkeypatch.setattr(owner, name, original)
        interruption()
        return original(*arguments)

    monkeypatch.setattr(owner, name, interrupted)


def test_files_are_merged_once_there_are_enough(store):
    add_files(store, range(1, compaction.FAN_IN))
    assert store.compact() == 0
    add_files(store, [1])
    before = everything(store)
    assert store.compact() == compaction.FAN_IN
    assert (len(parts(store)), everything(store), stored_rows(store)) == (1, before, len(before.spans))


def test_a_merge_of_many_row_groups_keeps_every_row_in_order(store, monkeypatch):
    monkeypatch.setattr(parquet, "ROW_GROUP_BYTES", 300)
    for number in (3, 1, 2, 1):
        store.commit([encode(traces_request(*(span(t, number, MIDNIGHT + number) for t in range(1, 60))))])
    store.compact(everything=True)
    [table] = parquet.scan(
        backend_for(store.location), SPANS, None, lambda reader: reader.read(reader.groups)
    )
    rows = [(row["trace_id"], row["start_ns"]) for row in table.to_pylist()]
    assert rows == sorted(set(rows))
    assert len(rows) == 59 * 3


def test_a_full_file_is_never_rewritten(store, monkeypatch):
    add_files(store, range(1, 5))
    monkeypatch.setattr(store_module, "FULL_BYTES", parts(store)[0].raw_bytes * 2)
    assert store.compact() == 4
    full = parts(store)
    assert store.compact(everything=True) == 0
    assert (len(full), parts(store)) == (2, full)


def test_files_that_come_fast_wait_a_while_to_make_a_full_one(store, monkeypatch):
    add_files(store, range(1, 9))
    monkeypatch.setattr(store_module, "FULL_BYTES", parts(store)[0].raw_bytes * 20)
    monkeypatch.setattr(compaction, "FILLING_SECONDS", 500)
    assert store.compact() == 0
    monkeypatch.setattr(compaction, "FILLING_SECONDS", -60)
    assert store.compact() == 8


def test_another_writers_files_are_left_until_it_has_gone_quiet(store, monkeypatch):
    add_files(open_store(store.location), range(1, 10), time.time_ns())
    assert store.compact() == 0
    monkeypatch.setattr(compaction, "ABANDONED_SECONDS", -60)
    assert store.compact() == 9


def test_a_past_day_that_has_gone_quiet_becomes_one_file(store, monkeypatch):
    add_files(store, [1, 2])
    monkeypatch.setattr(compaction, "ABANDONED_SECONDS", -60)
    assert store.compact() == 2


def test_a_program_that_writes_directly_merges_its_own_files(store):
    for trace in range(1, 26):
        store.write(traces_request(span(trace)))
    assert len(parts(store)) < compaction.FAN_IN
    assert len(everything(store).spans) == 25


@pytest.mark.parametrize(
    "query",
    [
        lambda store: store.index().num_rows,
        lambda store: len(store.find("")),
        lambda store: len(list(store.latest())),
    ],
)
def test_a_reader_follows_files_that_are_merged_under_it(store, monkeypatch, query):
    add_files(store, range(1, 5))
    before_first(monkeypatch, parquet.Reader, "read", lambda: store.compact(everything=True))
    assert query(open_store(store.location)) == 4
    assert len(parts(store)) == 1


def test_of_two_racing_merges_one_is_kept(store, monkeypatch):
    add_files(store, range(1, 5))
    rival = open_store(store.location)
    before_first(
        monkeypatch, type(backend_for(store.location)), "put", lambda: rival.compact(everything=True)
    )
    assert store.compact(everything=True) == 0
    assert (len(parts(store)), stored_rows(store)) == (1, 8)


def test_a_merge_does_not_bring_back_what_was_pruned(store, monkeypatch):
    add_files(store, range(1, 5))
    before_first(monkeypatch, type(backend_for(store.location)), "put", lambda: store.prune(date(2027, 1, 1)))
    store.compact(everything=True)
    assert store.days() == []


@pytest.mark.parametrize("step", ["put", "delete"])
def test_an_interrupted_merge_loses_and_doubles_nothing(store, monkeypatch, step):
    def crash():
        raise KeyboardInterrupt

    add_files(store, range(1, 5))
    before = everything(store), store.index()
    before_first(monkeypatch, type(backend_for(store.location)), step, crash)
    with pytest.raises(KeyboardInterrupt):
        store.compact(everything=True)
    assert (everything(store), store.index()) == before
    store.compact(everything=True)
    assert (everything(store), stored_rows(store)) == (before[0], 8)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-20], lambda data: data[:30] + b"\xff" * 8 + data[38:]]
)
def test_a_damaged_file_is_named_and_kept_out_of_merges(store, caplog, damage):
    add_files(store, range(1, 5))
    backend, path = backend_for(store.location), parts(store)[0].path
    backend.put(path, damage(backend.get(path)))
    with pytest.raises(AgentTraceError, match=path):
        everything(store)
    assert store.compact(everything=True) + store.compact(everything=True) == 3
    assert path in caplog.text
    assert backend.exists(path)


def test_half_written_files_are_ignored_and_then_swept():
    store = open_store("store", create=True)
    add_files(store, [1])
    old, fresh = (Path(f"store/spans/day=2026-01-01/.{name}.unfinished") for name in ("old", "fresh"))
    old.write_bytes(b"PAR1")
    fresh.write_bytes(b"PAR1")
    os.utime(old, (0, 0))
    assert len(everything(store).spans) == 2
    store.compact()
    assert (old.exists(), fresh.exists()) == (False, True)


def test_a_file_with_a_later_releases_column_is_read_and_never_merged():
    store = open_store("store", create=True)
    for trace in (1, 2, 3):
        store.commit([encode(traces_request(span(trace)))])
    newer = next(Path("store/spans").glob("*/*.parquet"))
    pq.write_table(pq.ParquetFile(newer).read().append_column("added", [["kept"]]), newer)
    assert sum(store.compact(everything=True) for _ in range(2)) == 2
    assert pq.ParquetFile(newer).read()["added"].to_pylist() == ["kept"]
    assert len(store.read(store.index()["trace_id"].to_pylist()).spans) == 3
