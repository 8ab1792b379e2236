"""Writing and reading one file. Rows are sorted by trace id, so the footer says where a trace can be."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, groupby
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from agenttrace.model.errors import AgentTraceError
from agenttrace.store.arrays import column
from agenttrace.store.backends import Backend
from agenttrace.store.layout import Part, Signal, list_parts

T = TypeVar("T")

ROW_GROUP_BYTES = 2 * 2**20
_QUICK_ZSTD = -20
"""For rows that a merge will compress again. It finds repeated history, and passes over the rest."""
THOROUGH_ZSTD = 1
# Starting zstd costs more than it can save on these.
_UNCOMPRESSED = {
    "trace_id",
    "span_id",
    "name",
    "start_ns",
    "end_ns",
    "status_code",
    "scope",
    "size",
    "digest",
    "linked_traces",
}
_JSON = ("attributes", "events", "body")
_WORTH_A_VIEW_BYTES = 8192
"""Longer values are cheaper to point at than to copy. The file is the same either way."""
_FEW_VALUES = ["trace_id", "name", "status_code", "linked_traces", "resource", "scope", "otlp_origin"]
_WITH_STATISTICS = ["trace_id", "start_ns", "end_ns", "time_ns", "linked_traces"]


class DamagedFile(AgentTraceError):
    pass


def serialize(schema: pa.Schema, groups: Iterable[pa.Table], zstd_level: int) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    compressed = [name for name in schema.names if name not in _UNCOMPRESSED]
    with pq.ParquetWriter(
        sink,
        schema,
        compression=dict.fromkeys(compressed, "zstd"),
        compression_level=dict.fromkeys(compressed, zstd_level),
        use_dictionary=_FEW_VALUES,
        write_statistics=_WITH_STATISTICS,
        data_page_size=2 * ROW_GROUP_BYTES,
        write_page_checksum=True,
        store_schema=False,
    ) as writer:
        for group in groups:
            writer.write_table(group)
    return sink.getvalue()


def file_of(signal: Signal, rows: Sequence[Sequence[Any]]) -> pa.Buffer:
    """A first write of rows that are sorted by trace id."""
    columns = dict(zip(signal.schema.names, zip(*rows, strict=True), strict=True))
    schema = pa.schema(
        field.with_type(pa.string_view())
        if field.name in _JSON and sum(map(len, columns[field.name])) > len(rows) * _WORTH_A_VIEW_BYTES
        else field
        for field in signal.schema
    )
    kinds = schema.types

    def row_group(part: slice) -> pa.Table:
        arrays = map(column, (values[part] for values in columns.values()), kinds)
        return pa.Table.from_arrays(list(arrays), schema=schema)

    ids, sizes = columns["trace_id"], columns["size"]
    parts = list(row_groups(ids, sizes))
    will_be_copied = any(ids[p.start] == ids[p.stop - 1] and is_large(sum(sizes[p])) for p in parts)
    return serialize(schema, map(row_group, parts), THOROUGH_ZSTD if will_be_copied else _QUICK_ZSTD)


def slices(sizes: Sequence[int], enough: int) -> Iterator[slice]:
    """Runs of rows, each of which ends once its sizes add up to `enough`."""
    totals = list(accumulate(sizes, initial=0))
    start = 0
    while start < len(sizes):
        end = min(bisect_left(totals, totals[start] + enough), len(sizes))
        yield slice(start, end)
        start = end


def is_large(raw_bytes: int) -> bool:
    """Whether this much of one trace is worth a row group of its own."""
    return raw_bytes >= ROW_GROUP_BYTES // 2


def row_groups(ids: Sequence[str] | Sequence[bytes], sizes: Sequence[int]) -> Iterator[slice]:
    """Where to cut rows that are sorted by trace id. Small traces share a group, and are never split."""
    start = end = waiting = 0
    for _, rows in groupby(ids):
        first, end = end, end + len(list(rows))
        size = sum(sizes[first:end])
        waiting += size
        if is_large(size):
            if start < first:
                yield slice(start, first)
            share = -(-size // max(round(size / ROW_GROUP_BYTES), 1))
            yield from (slice(first + p.start, first + p.stop) for p in slices(sizes[first:end], share))
            start, waiting = end, 0
        elif waiting >= ROW_GROUP_BYTES or end == len(ids):
            yield slice(start, end)
            start, waiting = end, 0


def id_ranges(sizes: Sequence[int]) -> Iterator[slice]:
    """Runs of rows that each make a few row groups."""
    return slices(sizes, 4 * ROW_GROUP_BYTES)


class Group(NamedTuple):
    """What the footer says of one row group."""

    number: int
    first_trace: str
    last_trace: str
    has_links: bool

    def among(self, sorted_ids: Sequence[str]) -> Sequence[str]:
        """The ids that the group may hold."""
        return sorted_ids[
            bisect_left(sorted_ids, self.first_trace) : bisect_right(sorted_ids, self.last_trace)
        ]

    def may_hold_prefix(self, prefix: str) -> bool:
        return self.first_trace[: len(prefix)] <= prefix <= self.last_trace


@dataclass(slots=True)
class Reader:
    """Opens its file only if rows are asked for."""

    backend: Backend
    part: Part

    @property
    def groups(self) -> list[Group]:
        return _footer(self.backend, self.part.path)[1]

    @property
    def schema(self) -> pa.Schema:
        return _footer(self.backend, self.part.path)[0].schema.to_arrow_schema()

    @property
    def last_start(self) -> int:
        """Of a file of spans."""
        metadata = _footer(self.backend, self.part.path)[0]
        at = metadata.schema.names.index("start_ns")
        return int(max(metadata.row_group(g.number).column(at).statistics.max_raw for g in self.groups))

    def whole(self) -> bytes:
        with self.backend.open(self.part.path) as file:
            return bytes(file.read())

    def read(self, groups: Sequence[Group], columns: Sequence[str] | None = None) -> pa.Table:
        with self.backend.open(self.part.path) as file:
            metadata = _footer(self.backend, self.part.path)[0]
            parquet = pq.ParquetFile(file, metadata=metadata, page_checksum_verification=True)
            return parquet.read_row_groups([group.number for group in groups], columns, use_threads=False)


@lru_cache(maxsize=256)
def _footer(backend: Backend, path: str) -> tuple[pq.FileMetaData, list[Group]]:
    """A file never changes, and its name is never used again."""
    with backend.open(path) as file:
        metadata = pq.read_metadata(file)
    names = metadata.schema.names
    links_at = names.index("linked_traces") if "linked_traces" in names else None
    groups = []
    for number in range(metadata.num_row_groups):
        group = metadata.row_group(number)
        ids = group.column(0).statistics
        links = None if links_at is None else group.column(links_at).statistics
        # Parquet leaves out a maximum that is very long.
        has_links = links_at is not None and not (links and links.has_min_max and not links.max_raw)
        groups.append(Group(number, ids.min_raw.decode(), ids.max_raw.decode(), has_links))
    return metadata, groups


def visit(backend: Backend, part: Part, read: Callable[[Reader], T]) -> T:
    """Raises FileNotFoundError if the file was merged or pruned meanwhile."""
    try:
        return read(Reader(backend, part))
    except (OSError, pa.ArrowInvalid) as error:
        # S3 reports a file that goes in the middle of a read as it does any other failure.
        if not backend.exists(part.path):
            raise FileNotFoundError(part.path) from error
        raise DamagedFile(
            f"cannot read {backend.root}/{part.path}: {str(error).strip()}\n"
            "If the file is damaged, move it out of the store to read the rest."
        ) from error


def scan(
    backend: Backend, signal: Signal, days: Iterable[str] | None, read: Callable[[Reader], T]
) -> Iterator[T]:
    """Apply `read` to files that together hold every row. Beside a merge, some rows may come twice."""
    seen: set[str] = set()
    while parts := [part for part in list_parts(backend, signal, days) if part.path not in seen]:
        days = set()
        for part in parts:
            seen.add(part.path)
            try:
                yield visit(backend, part, read)
            except FileNotFoundError:
                # Its rows are in a file that was written before this one was deleted.
                days.add(part.day)
