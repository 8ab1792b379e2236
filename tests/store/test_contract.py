"""What a store does, the same on disk and on S3."""

import pickle
from datetime import date

import pytest

from agenttrace.model.errors import AgentTraceError
from agenttrace.otlp import logs_from_request, spans_from_request
from agenttrace.store import encode, index, keys, open_store, parquet
from agenttrace.store.backends import backend_for

from support.requests import (
    DAY,
    MIDNIGHT,
    SECOND,
    everything,
    log,
    logs_request,
    span,
    trace_id,
    traces_request,
)


def indexed(store, *window, **options):
    return {row["trace_id"]: row for row in store.index(*window, **options).to_pylist()}


def test_spans_and_logs_come_back_as_they_were_sent(store):
    child = span(
        1,
        2,
        MIDNIGHT + 1,
        {"text": "héllo 世界", "tokens": 0, "rate": 1.0, "nested": {"list": [True, None]}},
        links=[9],
        parent_span_id=(1).to_bytes(8),
        status={"code": 2, "message": "boom"},
        events=[{"name": "exception", "time_unix_nano": 5}],
        trace_state="ot=th:8",
        dropped_attributes_count=3,
    )
    traces = traces_request(span(1), child, resource={"service.name": "shop"})
    logs = logs_request(log(1, {"content": "hi"}, event_name="gen_ai.user.message"))
    store.write(traces)
    store.write(logs)
    telemetry = open_store(store.location).read([trace_id(1), trace_id(404)])
    assert telemetry.spans == spans_from_request(traces, store.location)
    assert telemetry.logs == logs_from_request(logs)


def test_an_empty_store_answers_everything(store):
    assert store.days() == store.find("") == store.linking_to([trace_id(1)]) == list(store.latest()) == []
    assert store.read([trace_id(1)]).spans == store.read([]).spans == store.cache.names() == []
    assert store.index().schema == index.SCHEMA
    assert store.index().num_rows == store.compact() == store.prune(date(2030, 1, 1)).files == 0


def test_a_missing_store_is_not_created_by_reading(location):
    for _ in range(2):
        with pytest.raises(AgentTraceError, match="there is no store at"):
            open_store(location)


@pytest.mark.parametrize(
    ("marker", "message"),
    [(b'{"format": 2}', "has format 2.*Upgrade"), (b"", "damaged"), (b"[1]", "damaged")],
)
def test_a_newer_or_damaged_format_is_refused(location, marker, message):
    backend_for(location).put("agenttrace-store.json", marker)
    for create in (False, True):
        with pytest.raises(AgentTraceError, match=message):
            open_store(location, create=create)


def test_someone_elses_folders_are_not_taken_over(location):
    backend_for(location).put("cache/precious", b"x")
    with pytest.raises(AgentTraceError, match="already has a cache/"):
        open_store(location, create=True)


def test_resent_spans_and_logs_count_once(store):
    for writer in (store, open_store(store.location)):
        writer.write(traces_request(span(1), span(1), span(1, 2)))
        writer.write(logs_request(log(1, "a"), log(1, "b")))
    assert (len(everything(store).spans), len(everything(store).logs)) == (2, 2)
    assert indexed(store)[trace_id(1)]["spans"] == 2


@pytest.mark.parametrize("ends", [(1, 2), (2, 1)])
def test_of_differing_copies_the_one_that_ended_last_wins(store, ends):
    for end in ends:
        store.write(traces_request(span(1, end_time_unix_nano=MIDNIGHT + end)))
    assert [each.end_ns for each in everything(store).spans] == [MIDNIGHT + 2]
    store.compact(everything=True)
    assert [each.end_ns for each in everything(store).spans] == [MIDNIGHT + 2]
    assert indexed(store)[trace_id(1)]["spans"] == 1


def test_log_records_of_one_instant_keep_their_order(store):
    bodies = [f"message {number}" for number in (5, 3, 9, 1, 7, 2)]
    store.write(logs_request(*(log(1, body) for body in bodies)))
    store.write(logs_request(log(1, "first", MIDNIGHT - 1), log(1, "last", MIDNIGHT + 1)))
    store.compact(everything=True)
    assert [record.body for record in store.read([trace_id(1)]).logs] == ["first", *bodies, "last"]


def test_a_trace_across_midnight_and_collectors_is_whole_in_any_window(store):
    store.write(traces_request(span(1, 1, MIDNIGHT - SECOND), span(2, 1, MIDNIGHT - SECOND)))
    other = open_store(store.location)
    other.write(
        traces_request(span(1, 2, MIDNIGHT, links=[7, 1]), span(1, 3, MIDNIGHT + 30 * DAY, links=[8]))
    )
    other.write(logs_request(log(1, "late", MIDNIGHT + DAY)))
    today = indexed(store, MIDNIGHT, MIDNIGHT + DAY)
    assert list(today) == [trace_id(1)]
    row = today[trace_id(1)]
    assert (row["start_ns"], row["end_ns"], row["spans"]) == (
        MIDNIGHT - SECOND,
        MIDNIGHT + 30 * DAY + SECOND,
        3,
    )
    assert row["links"] == sorted([trace_id(7), trace_id(8)])
    assert row["days"] == ["2025-12-31", "2026-01-01", "2026-01-02", "2026-01-31"]
    assert indexed(store, None, MIDNIGHT)[trace_id(1)] == indexed(store)[trace_id(1)] == row
    assert store.read([trace_id(1)], row["days"]) == store.read([trace_id(1)])
    assert store.days() == ["2025-12-31", "2026-01-01", "2026-01-31"]


def test_the_window_is_half_open_and_may_be_anywhere(store):
    store.write(traces_request(*(span(n, start=MIDNIGHT + n) for n in (1, 2, 3))))
    assert list(indexed(store, MIDNIGHT + 2, MIDNIGHT + 3)) == [trace_id(2)]
    assert len(indexed(store, -DAY, 10**20)) == 3
    assert indexed(store, 10**20, None) == indexed(store, None, -(10**20)) == {}


def test_a_span_with_no_start_is_placed_by_its_end(store):
    store.write(traces_request(span(1, start=0, end_time_unix_nano=MIDNIGHT)))
    assert indexed(store, MIDNIGHT, MIDNIGHT + 1)[trace_id(1)]["start_ns"] == MIDNIGHT


def test_the_fingerprint_changes_with_content_and_nothing_else(store):
    def fingerprint():
        return indexed(store)[trace_id(1)]["fingerprint"]

    store.write(traces_request(span(1, 1), span(1, 2)))
    seen = [fingerprint()]
    store.write(traces_request(span(1, 2), span(2)))
    store.write(traces_request(span(1, 1)))
    assert fingerprint() == seen[0]
    store.compact(everything=True)
    assert fingerprint() == seen[0]
    for late in (
        traces_request(span(1, 3)),
        traces_request(span(1, 3, attributes={"changed": True})),
        traces_request(span(1, 3), resource={"changed": True}),
        logs_request(log(1, "late")),
    ):
        store.write(late)
        assert fingerprint() not in seen
        seen.append(fingerprint())


@pytest.mark.parametrize("cached", [False, True])
def test_the_key_is_that_of_the_earliest_span_with_one(store, monkeypatch, cached):
    monkeypatch.setattr(keys, "WORTH_CACHING_BYTES", 0 if cached else 10**9)
    store.write(
        traces_request(
            span(1, 1, MIDNIGHT),
            span(1, 2, MIDNIGHT + 2, {"séssion.id": "later"}),
            span(1, 3, MIDNIGHT + 1, {"séssion.id": "earlier"}),
            span(2, attributes={"séssion.id": 0}),
            span(3, attributes={"nested": {"séssion.id": "no"}, "séssion.id": ""}),
        )
    )
    store.write(
        traces_request(span(4), span(5, attributes={"séssion.id": "own"}), resource={"séssion.id": "shared"})
    )
    for _ in range(2):
        rows = indexed(store, key="séssion.id")
        assert [rows[trace_id(n)]["key"] for n in range(1, 6)] == ["earlier", "0", None, "shared", "own"]
    assert {row["key"] for row in indexed(store, key="other").values()} == {None}
    assert bool(store.cache.names()) == cached


def test_a_files_cached_index_follows_late_spans_and_survives_damage(store, monkeypatch):
    store.write(traces_request(span(1, 1, MIDNIGHT), span(2, 1, MIDNIGHT)))
    plain = store.index()
    monkeypatch.setattr(keys, "WORTH_CACHING_BYTES", 0)
    assert store.index() == store.index() == plain
    (name,) = store.cache.names()
    store.cache.put(name, store.cache.get(name).replace(trace_id(1).encode(), trace_id(3).encode()))
    assert store.index() == plain
    store.write(traces_request(span(1, 2, MIDNIGHT + 1)))
    assert [indexed(store)[trace_id(n)]["spans"] for n in (1, 2)] == [2, 1]


def test_a_large_window_is_indexed_by_ranges_of_ids_to_the_same_result(store, monkeypatch):
    store.write(
        traces_request(*(span(t, n, MIDNIGHT + n - 2, {"k": t}) for t in range(1, 40) for n in (1, 2)))
    )
    whole = store.index(MIDNIGHT, None, "k")
    monkeypatch.setattr(index, "ROWS_AT_ONCE", 10)
    assert store.index(MIDNIGHT, None, "k") == whole
    assert whole["trace_id"].to_pylist() == sorted(map(trace_id, range(1, 40)))


def test_one_trace_is_found_and_read_without_a_scan(store, monkeypatch):
    monkeypatch.setattr(parquet, "ROW_GROUP_BYTES", 1000)
    store.write(traces_request(*(span(trace, n) for trace in range(1, 200) for n in (1, 2))))
    groups_read, read = [], parquet.Reader.read

    def counting(reader, groups, columns=None):
        groups_read.extend(groups)
        return read(reader, groups, columns)

    monkeypatch.setattr(parquet.Reader, "read", counting)
    assert store.find(trace_id(77)[:8].upper()) == [trace_id(77)]
    assert len(store.read([trace_id(77)]).spans) == 2
    assert store.linking_to([trace_id(77)]) == []
    assert len({group.number for group in groups_read}) <= 2
    assert store.find("a") == sorted(id for id in map(trace_id, range(1, 200)) if id[0] == "a")
    assert store.find("no such 世界") == []
    assert len(store.find("")) == 199
    assert len({group.number for group in groups_read}) > 20


def test_links_are_followed_backwards(store):
    store.write(traces_request(span(1), span(2, links=[1]), span(3, links=[2])))
    store.write(traces_request(span(4, start=MIDNIGHT + DAY, links=range(1, 500))))
    assert store.linking_to([trace_id(1)]) == sorted([trace_id(2), trace_id(4)])
    assert store.linking_to([trace_id(4)]) == store.linking_to([]) == []


def test_the_latest_traces_come_first(store):
    store.write(
        traces_request(span(1, 1, MIDNIGHT - DAY), span(2, 1, MIDNIGHT + 5), span(3, 1, MIDNIGHT - 1))
    )
    store.write(traces_request(span(1, 2, MIDNIGHT + 9), span(4, 1, MIDNIGHT)))
    assert list(store.latest()) == [trace_id(n) for n in (1, 2, 4, 3)]


def test_the_latest_trace_is_found_in_the_newest_file_alone(store, monkeypatch):
    starts = {trace: MIDNIGHT + trace * 7 % 23 for trace in range(1, 19)}
    for first in range(1, 7):
        store.commit([encode(traces_request(*(span(t, 1, starts[t]) for t in range(first, 19, 6))))])
    newest_first = [trace_id(trace) for trace in sorted(starts, key=starts.get, reverse=True)]
    assert list(store.latest()) == newest_first
    files_read, read = [], parquet.Reader.read
    monkeypatch.setattr(parquet.Reader, "read", lambda *call: files_read.append(call) or read(*call))
    assert (next(store.latest()), len(files_read)) == (newest_first[0], 1)


def test_prune_deletes_whole_days_and_the_cache(store):
    for day in range(3):
        store.write(traces_request(span(1, day + 1, MIDNIGHT + day * DAY)))
        store.write(logs_request(log(1, "text", MIDNIGHT + day * DAY)))
    store.cache.put("results/a", b"a quote")
    planned = store.prune(date(2026, 1, 3), dry_run=True)
    assert (planned.days, planned.files) == (["2026-01-01", "2026-01-02"], 4)
    assert (len(store.days()), store.cache.get("results/a")) == (3, b"a quote")
    assert store.prune(date(2026, 1, 3)) == planned
    assert (store.days(), store.cache.names(), store.cache.get("results/a")) == (["2026-01-03"], [], None)
    assert (len(everything(store).spans), len(everything(store).logs)) == (1, 1)


def test_the_cache_keeps_files_by_name(store):
    store.cache.put("a/one.gz", b"1")
    store.cache.put("a/one.gz", b"2")
    store.cache.put("two", b"")
    assert (store.cache.names(), store.cache.get("a/one.gz")) == (["a/one.gz", "two"], b"2")
    store.cache.delete("two")
    store.cache.delete("two")
    assert store.cache.names() == ["a/one.gz"]


def test_a_store_can_be_pickled(store):
    store.write(traces_request(span(1)))
    assert everything(pickle.loads(pickle.dumps(store))) == everything(store)


def test_a_refused_bucket_is_a_clear_error(s3_location, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(AgentTraceError, match=r"cannot open the store s3://.*ACCESS_DENIED"):
        open_store(s3_location, create=True)
