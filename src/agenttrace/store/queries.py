"""Finding traces, and reading their rows, without a pass over the rest."""

from collections.abc import Collection, Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from agenttrace.store.arrays import strings
from agenttrace.store.backends import Backend
from agenttrace.store.layout import SPANS, Signal
from agenttrace.store.parquet import Reader, scan


def rows_of(
    backend: Backend, signal: Signal, trace_ids: Collection[str], days: Iterable[str] | None
) -> Iterator[pa.Table]:
    ids = sorted(trace_ids)

    def read(reader: Reader) -> list[pa.Table]:
        tables = []
        for group in reader.groups:
            if near := group.among(ids):
                wanted = pc.is_in(reader.read([group], ["trace_id"])["trace_id"], strings(near))
                if pc.any(wanted).as_py():
                    tables.append(reader.read([group]).filter(wanted))
        return tables

    for tables in scan(backend, signal, days, read):
        yield from tables


def ids_with_prefix(backend: Backend, prefix: str) -> list[str]:
    def read(reader: Reader) -> list[str]:
        groups = [group for group in reader.groups if group.may_hold_prefix(prefix)]
        ids = pc.unique(reader.read(groups, ["trace_id"])["trace_id"]).to_pylist()
        return [trace_id for trace_id in ids if trace_id.startswith(prefix)]

    return sorted(set().union(*scan(backend, SPANS, None, read)))


def ids_linking_to(backend: Backend, trace_ids: Collection[str]) -> list[str]:
    targets = strings(trace_ids)

    def read(reader: Reader) -> list[str]:
        groups = [group for group in reader.groups if group.has_links]
        if not groups:
            return []
        table = reader.read(groups, ["trace_id", "linked_traces"])
        links = pc.split_pattern(table["linked_traces"].combine_chunks(), " ")
        rows = pc.list_parent_indices(links).filter(pc.is_in(links.flatten(), targets))
        return list(table["trace_id"].take(rows).to_pylist())

    return sorted(set().union(*scan(backend, SPANS, None, read)))


def latest_ids(backend: Backend, days: Iterable[str]) -> Iterator[str]:
    seen: set[str] = set()
    for day in sorted(days, reverse=True):
        # Look in the newest file, then in the newest two, four and so on, and at last in all.
        starts = sorted(scan(backend, SPANS, [day], lambda reader: reader.last_start), reverse=True)
        for since in [*(starts[2**power] for power in range(max(len(starts) - 1, 0).bit_length())), -1]:
            for trace_id in _started_after(backend, day, since):
                if trace_id not in seen:
                    seen.add(trace_id)
                    yield trace_id


def _started_after(backend: Backend, day: str, since_ns: int) -> Iterator[str]:
    """The trace id of each span, newest first."""

    def read(reader: Reader) -> pa.Table | None:
        return reader.read(reader.groups, ["trace_id", "start_ns"]) if reader.last_start > since_ns else None

    if tables := [table for table in scan(backend, SPANS, [day], read) if table]:
        rows = pa.concat_tables(tables).sort_by([("start_ns", "descending"), ("trace_id", "ascending")])
        for batch in rows.to_batches(max_chunksize=1024):
            for row in batch.to_pylist():
                if row["start_ns"] <= since_ns:
                    return
                yield row["trace_id"]
