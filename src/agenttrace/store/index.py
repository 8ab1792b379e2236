"""One row for each trace, from the narrow columns alone.

Most traces lie in one file, and a file never changes, so a large file's rows of the index are cached.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from agenttrace.store import keys
from agenttrace.store.backends import Backend
from agenttrace.store.cache import Cache
from agenttrace.store.layout import DAY_NS, LOGS, SPANS, Signal, day_name, list_parts
from agenttrace.store.parquet import Group, Reader, scan, slices

SCHEMA = pa.schema(
    {
        "trace_id": pa.string(),
        "start_ns": pa.int64(),
        "end_ns": pa.int64(),
        "spans": pa.int64(),
        "bytes": pa.int64(),
        "fingerprint": pa.int64(),
        "days": pa.list_(pa.string()),
        "links": pa.list_(pa.string()),
        "key": pa.string(),
    }
)

_COLUMNS = {
    SPANS: ["trace_id", "digest", "size", "span_id", "start_ns", "end_ns", "linked_traces"],
    LOGS: ["trace_id", "digest", "size"],
}
_LATEST = 2**63 - 1
ROWS_AT_ONCE = 400_000
"""Traces that lie in several files are indexed this many spans at a time, which bounds the memory."""
_CACHE_FOLDER = "index-1"
"""Give it another name when a column or its meaning changes."""


def build_index(backend: Backend, since_ns: int | None, until_ns: int | None, key: str | None) -> pa.Table:
    first, last = max(since_ns or 0, 0), _LATEST if until_ns is None else min(until_ns - 1, _LATEST)
    if first > last:
        return SCHEMA.empty_table()
    stored = {part.day for part in list_parts(backend, SPANS)}
    days = {day for day in stored if day_name(first // DAY_NS) <= day <= day_name(last // DAY_NS)}
    by_file = _stacked(scan(backend, SPANS, days, lambda reader: _of_file(reader, key)))
    ids, start = by_file["trace_id"], by_file["start_ns"]
    if not len(ids):
        return by_file
    # One that began before the window may or may not have a span in it.
    unsure = pc.or_(pc.is_in(ids, _scattered(backend, ids, stored - days)), pc.less(start, first))
    tables = [by_file.filter(pc.and_not(pc.less_equal(start, last), unsure))]

    rest = by_file.filter(unsure).group_by("trace_id", use_threads=False).aggregate([("spans", "sum")])
    rest = rest.sort_by("trace_id")
    for part in slices(rest["spans_sum"].to_pylist(), ROWS_AT_ONCE):
        tables += _from_all_rows(backend, rest["trace_id"][part], first, last, key)
    return _stacked(tables).sort_by("trace_id").combine_chunks()


def _stacked(tables: Iterable[pa.Table]) -> pa.Table:
    return pa.concat_tables([SCHEMA.empty_table(), *tables])


def _of_file(reader: Reader, key: str | None) -> pa.Table:
    """The index, were there no other file."""

    def summarized() -> pa.Table:
        return _summarize(_rows(reader, SPANS, reader.groups, key))

    if reader.part.raw_bytes < keys.WORTH_CACHING_BYTES:
        return summarized()
    data = Cache(reader.backend).of_part(
        _CACHE_FOLDER, key or "", reader.part, lambda: _encoded(summarized())
    )
    return pa.ipc.open_stream(data).read_all()


def _encoded(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, SCHEMA) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def _scattered(backend: Backend, ids: pa.ChunkedArray, other_days: set[str]) -> pa.Array:
    """Those that are in several files, or have log records. `ids` names each once for every file."""
    counts = pc.value_counts(ids)

    def own_ids(reader: Reader) -> pa.Array:
        return pc.unique(reader.read(reader.groups, ["trace_id"])["trace_id"])

    elsewhere = [*scan(backend, SPANS, other_days, own_ids), *scan(backend, LOGS, None, own_ids)]
    return pa.concat_arrays(
        [counts.field("values").filter(pc.greater(counts.field("counts"), 1)), *elsewhere]
    )


def _from_all_rows(
    backend: Backend, ids: pa.ChunkedArray, first: int, last: int, key: str | None
) -> list[pa.Table]:
    """For those of the sorted `ids` that have a span in the window."""
    wanted = ids.to_pylist()
    known = set(wanted)

    def rows_of(signal: Signal) -> list[pa.Table]:
        def read(reader: Reader) -> pa.Table | None:
            groups = [group for group in reader.groups if group.among(wanted)]
            # Most files have none of the traces, and one column is enough to tell.
            if known.isdisjoint(pc.unique(reader.read(groups, ["trace_id"])[0]).to_pylist()):
                return None
            table = _rows(reader, signal, groups, key)
            return table.filter(pc.is_in(table["trace_id"], ids))

        return [table for table in scan(backend, signal, None, read) if table]

    if not (spans := rows_of(SPANS)):
        return []
    rows = pa.concat_tables([*spans, *rows_of(LOGS)], promote_options="default")
    inside = pc.and_(pc.greater_equal(rows["start_ns"], first), pc.less_equal(rows["start_ns"], last))
    rows = rows.filter(pc.is_in(rows["trace_id"], pc.unique(rows["trace_id"].filter(inside))))
    return [_summarize(rows)] if rows else []


def _rows(reader: Reader, signal: Signal, groups: Sequence[Group], key: str | None) -> pa.Table:
    table = reader.read(groups, _COLUMNS[signal])
    table = table.append_column("day", pa.repeat(reader.part.day, len(table)))
    if signal is SPANS:
        # A start of zero means that none was recorded.
        start = pc.if_else(pc.equal(table["start_ns"], 0), table["end_ns"], table["start_ns"])
        table = table.drop_columns("start_ns").append_column("start_ns", start)
        values = keys.key_column(reader, groups, key) if key else pa.nulls(len(table), pa.string())
        table = table.append_column("key", values)
    return table


def _summarize(rows: pa.Table) -> pa.Table:
    distinct = rows.group_by(["trace_id", "digest", "size"], use_threads=False).aggregate([])
    sums = distinct.group_by("trace_id", use_threads=False).aggregate([("size", "sum"), ("digest", "sum")])
    traces = rows.group_by("trace_id", use_threads=False).aggregate(
        [("start_ns", "min"), ("end_ns", "max"), ("span_id", "count_distinct"), ("day", "distinct")]
    )
    sums, traces = sums.sort_by("trace_id"), traces.sort_by("trace_id")
    ids = traces["trace_id"]
    return pa.table(
        [
            ids,
            traces["start_ns_min"],
            traces["end_ns_max"],
            traces["span_id_count_distinct"],
            sums["size_sum"],
            sums["digest_sum"],
            [sorted(days) for days in traces["day_distinct"].to_pylist()],
            _links(rows, ids),
            _earliest_keys(rows, ids),
        ],
        schema=SCHEMA,
    )


def _links(rows: pa.Table, ids: pa.ChunkedArray) -> pa.Array:
    linking = rows.select(["trace_id", "linked_traces"]).filter(pc.not_equal(rows["linked_traces"], ""))
    links: dict[str, set[str]] = defaultdict(set)
    for trace_id, linked in zip(linking[0].to_pylist(), linking[1].to_pylist(), strict=True):
        links[trace_id].update(linked.split())
    return pa.array([sorted(links.get(trace_id, ())) for trace_id in ids.to_pylist()], pa.list_(pa.string()))


def _earliest_keys(rows: pa.Table, ids: pa.ChunkedArray) -> pa.ChunkedArray:
    keyed = rows.select(["trace_id", "start_ns", "span_id", "key"]).filter(pc.is_valid(rows["key"]))
    keyed = keyed.sort_by([("start_ns", "ascending"), ("span_id", "ascending")])
    return keyed["key"].take(pc.index_in(ids, keyed["trace_id"].combine_chunks()))
