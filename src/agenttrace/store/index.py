"""One row for each trace, from the narrow columns alone."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

import pyarrow as pa
import pyarrow.compute as pc

from agenttrace.store.backends import Backend
from agenttrace.store.keys import key_column
from agenttrace.store.layout import DAY_NS, LOGS, SPANS, Signal, day_name, list_parts
from agenttrace.store.parquet import Reader, scan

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
"""More than this is indexed a range of trace ids at a time, which bounds the memory."""


def build_index(backend: Backend, since_ns: int | None, until_ns: int | None, key: str | None) -> pa.Table:
    first, last = max(since_ns or 0, 0), _LATEST if until_ns is None else min(until_ns - 1, _LATEST)
    if first > last:
        return SCHEMA.empty_table()
    parts = list_parts(backend, SPANS)
    window = day_name(first // DAY_NS), day_name(last // DAY_NS)
    days = {part.day for part in parts if window[0] <= part.day <= window[1]}
    other_days = {part.day for part in parts} - days
    tables = [SCHEMA.empty_table()]
    for prefix in _prefixes(sum(scan(backend, SPANS, days, lambda reader: reader.rows))):
        rows = _rows(backend, SPANS, days, prefix, None, key)
        if not rows:
            continue
        spans = pa.concat_tables(rows)
        start = spans["start_ns"]
        ids = pc.unique(
            spans["trace_id"].filter(pc.and_(pc.greater_equal(start, first), pc.less_equal(start, last)))
        )
        if len(ids):
            rows = [spans.filter(pc.is_in(spans["trace_id"], ids))]
            rows += _rows(backend, SPANS, other_days, prefix, ids, key)
            rows += _rows(backend, LOGS, None, prefix, ids, None)
            tables.append(_summarize(pa.concat_tables(rows, promote_options="default")))
    return pa.concat_tables(tables).combine_chunks()


def _prefixes(rows: int) -> Iterator[str]:
    digits = 0
    while rows > ROWS_AT_ONCE * 16**digits:
        digits += 1
    return map("".join, product("0123456789abcdef", repeat=digits))


def _rows(
    backend: Backend,
    signal: Signal,
    days: set[str] | None,
    prefix: str,
    ids: pa.Array | None,
    key: str | None,
) -> list[pa.Table]:
    wanted = None if ids is None else set(ids.to_pylist())

    def read(reader: Reader) -> pa.Table | None:
        groups = [group for group in reader.groups if group.may_hold_prefix(prefix)]
        # Most files of other days have none of the traces, and one column is enough to tell.
        if wanted and wanted.isdisjoint(pc.unique(reader.read(groups, ["trace_id"])[0]).to_pylist()):
            return None
        table = reader.read(groups, _COLUMNS[signal])
        table = table.append_column("day", pa.repeat(reader.part.day, len(table)))
        if signal is SPANS:
            # A start of zero means that none was recorded.
            start = pc.if_else(pc.equal(table["start_ns"], 0), table["end_ns"], table["start_ns"])
            table = table.drop_columns("start_ns").append_column("start_ns", start)
            keys = key_column(reader, groups, key) if key else pa.nulls(len(table), pa.string())
            table = table.append_column("key", keys)
        keep = pc.starts_with(table["trace_id"], prefix) if ids is None else pc.is_in(table["trace_id"], ids)
        return table.filter(keep)

    return [table for table in scan(backend, signal, days, read) if table]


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
