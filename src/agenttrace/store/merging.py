"""Several sorted files to one, with each distinct row once.

Sorting puts a trace's rows side by side, where their repeated history compresses and one read finds them. A
large row group of a single trace has nothing to gain from that, so it is copied as it is.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from agenttrace.store.arrays import integers
from agenttrace.store.layout import Signal
from agenttrace.store.parquet import THOROUGH_ZSTD, Group, Reader, id_ranges, is_large, row_groups, serialize
from agenttrace.store.splicing import PackedGroup, packed_groups, with_groups


class Merge:
    def __init__(self, signal: Signal) -> None:
        self._signal = signal
        self._tables: list[pa.Table] = []
        self._copied: list[PackedGroup] = []
        self._copied_digests: set[int] = set()
        self._raw_bytes = 0

    def add(self, reader: Reader) -> bool:
        """False if a later release added columns to the file, which a merge by this one would lose."""
        if reader.schema != self._signal.schema:
            return False
        copied = self._copy(reader, [g for g in reader.groups if g.first_trace == g.last_trace])
        if rest := [group for group in reader.groups if group.number not in copied]:
            self._tables.append(reader.read(rest))
        return True

    def finish(self) -> tuple[bytes | pa.Buffer, int]:
        """The file, and the size of its rows."""
        data = serialize(self._signal.schema, self._sorted_groups(), THOROUGH_ZSTD)
        return with_groups(data.to_pybytes(), self._copied) if self._copied else data, self._raw_bytes

    def _copy(self, reader: Reader, groups: Sequence[Group]) -> set[int]:
        """Take those that are large, undamaged and free of duplicates, and return their numbers."""
        if not groups or not is_large(reader.part.raw_bytes):
            return set()
        packed, rows = packed_groups(reader.whole()), reader.read(groups, ["digest", "size"])
        copied, start = set(), 0
        for group in groups:
            own = rows.slice(start, packed[group.number].metadata.num_rows)
            start += len(own)
            digests, size = set(own["digest"].to_pylist()), sum(own["size"].to_pylist())
            is_new = len(digests) == len(own) and digests.isdisjoint(self._copied_digests)
            if is_large(size) and is_new and packed[group.number].is_intact():
                copied.add(group.number)
                self._copied.append(packed[group.number])
                self._copied_digests |= digests
                self._raw_bytes += size
        return copied

    def _sorted_groups(self) -> Iterator[pa.Table]:
        # No new group may reach across a copied one, or the file could not be put in order.
        for table in _by_id_range(self._tables, {group.traces[0].decode() for group in self._copied}):
            order = pc.sort_indices(table, [(name, "ascending") for name in self._signal.order])
            first: dict[int, int] = {}
            for digest, row in zip(table["digest"].take(order).to_pylist(), order.to_pylist(), strict=True):
                if digest not in self._copied_digests:
                    first.setdefault(digest, row)
            rows = integers(list(first.values()))
            ids, sizes = (table[name].take(rows).to_pylist() for name in ("trace_id", "size"))
            self._raw_bytes += sum(sizes)
            yield from (table.take(rows[part]) for part in row_groups(ids, sizes))


def _by_id_range(tables: Sequence[pa.Table], cuts: Iterable[str]) -> Iterator[pa.Table]:
    """The rows of sorted tables, a few row groups' worth at a time, to spare a second copy of them all.

    A range also ends with each id in `cuts`.
    """
    if not tables:
        return
    ids = [table["trace_id"].to_pylist() for table in tables]
    keys = pa.concat_tables(table.select(["trace_id", "size"]) for table in tables).sort_by("trace_id")
    last_ids = {keys["trace_id"][part.stop - 1].as_py() for part in id_ranges(keys["size"].to_pylist())}
    for after, last in pairwise(["", *sorted(last_ids.union(cuts))]):
        bounds = [(bisect_right(each, after), bisect_right(each, last)) for each in ids]
        if pieces := [t[start:end] for t, (start, end) in zip(tables, bounds, strict=True) if start < end]:
            yield pa.concat_tables(pieces).combine_chunks()
