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
        tables = list(scan(backend, SPANS, [day], lambda r: r.read(r.groups, ["trace_id", "start_ns"])))
        if not tables:
            continue
        table = pa.concat_tables(tables)
        order = pc.sort_indices(table, [("start_ns", "descending"), ("trace_id", "ascending")])
        for offset in range(0, len(order), 4096):
            for trace_id in table["trace_id"].take(order[offset : offset + 4096]).to_pylist():
                if trace_id not in seen:
                    seen.add(trace_id)
                    yield trace_id
