"""Moving row groups from one Parquet file to another, still compressed."""

import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from thrift.Thrift import TException

from agenttrace.store.footer import MAGIC, footer_bytes, read_footer, read_page_header


class PackedGroup(NamedTuple):
    """A row group in the bytes of its file."""

    file: bytes
    metadata: Any

    @property
    def traces(self) -> tuple[bytes, bytes]:
        """The first and the last."""
        ids = self.metadata.columns[0].meta_data.statistics
        return ids.min_value, ids.max_value

    def is_intact(self) -> bool:
        """Whether each page has a checksum that matches it."""
        try:
            return all(self._pages_match(*_extent(chunk.meta_data)) for chunk in self.metadata.columns)
        except (TException, EOFError, OverflowError, TypeError, ValueError):
            return False

    def _pages_match(self, offset: int, end: int) -> bool:
        while offset < end:
            header, start = read_page_header(self.file, offset)
            offset = start + header.compressed_page_size
            if offset < start or zlib.crc32(memoryview(self.file)[start:offset]) != header.crc % 2**32:
                return False
        return offset == end


def packed_groups(file: bytes) -> list[PackedGroup]:
    return [PackedGroup(file, metadata) for metadata in read_footer(file).row_groups]


def with_groups(file: bytes, added: Iterable[PackedGroup]) -> bytes:
    """The file with more row groups of the same schema, all in order of trace id. Uses up `added`."""
    footer = read_footer(file)
    own = (PackedGroup(file, metadata) for metadata in footer.row_groups)
    groups = sorted([*own, *added], key=lambda group: group.traces)
    pieces: list[bytes | memoryview] = [MAGIC]
    offset = len(MAGIC)
    for group in groups:
        for chunk in group.metadata.columns:
            column = chunk.meta_data
            start, end = _extent(column)
            pieces.append(memoryview(group.file)[start:end])
            chunk.file_offset = 0
            column.data_page_offset += offset - start
            if column.dictionary_page_offset:
                column.dictionary_page_offset = offset
            offset += end - start
    footer.row_groups = [group.metadata for group in groups]
    footer.num_rows = sum(group.num_rows for group in footer.row_groups)
    return b"".join([*pieces, footer_bytes(footer)])


def _extent(column: Any) -> tuple[int, int]:
    start = column.dictionary_page_offset or column.data_page_offset
    return start, start + column.total_compressed_size
