"""Exports that hold one record a row: CSV and Parquet."""

import io
from collections.abc import Set

from agenttrace.ingest.formats import records, sheets
from agenttrace.ingest.formats.reading import Reading

_HEAD = 256 * 1024
_ROWS_AT_ONCE = 128
# What a row is charged against the limit on unpacking, however little it holds.
_LEAST_ROW_SIZE = 256


def read_csv(data: bytes, reading: Reading) -> bool:
    """False, with nothing read, unless the data has the header of a known export."""

    def known(names: Set[str]) -> bool:
        # One word, such as `history`, is a line of prose as often as a header.
        return len(names) > 3 and bool(
            records.reader_for(names, reading) or records.is_companion(names, reading)
        )

    header = sheets.find_header(data[:_HEAD].decode(errors="replace"), known)
    if header is None:
        return False
    if reader := records.reader_for(set(header.names), reading):
        for row in sheets.rows(data.decode(errors="replace"), header):
            reading.line = row.line
            if row.fault or len(row.cells) < len(set(header.names)):
                reading.skip(row.fault or "the row is cut short")
            else:
                records.apply(reader, {name: cell for name, cell in row.cells.items() if cell}, reading)
        reading.line = None
    return True


def read_parquet(data: bytes, reading: Reading) -> None:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        names = set(file.schema_arrow.names)
        reader = records.reader_for(names, reading)
        if reader is None:
            if not records.is_companion(names, reading):
                reading.skip_foreign("Parquet, but not a known export (a store is read with --store)")
            return
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        stated = sum(group.total_byte_size for group in groups)
        reading.count_unpacked(stated)
        number = 0
        for batch in file.iter_batches(_ROWS_AT_ONCE, use_threads=False):
            # Repeated values are stored once, so rows can hold far more than the file states.
            size = max(batch.nbytes, len(batch) * _LEAST_ROW_SIZE)
            reading.count_unpacked(max(0, size - stated))
            stated = max(0, stated - size)
            for row in batch.to_pylist(maps_as_pydicts="lossy"):
                number += 1
                records.apply(reader, row, reading, f"row {number}: ")
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError, KeyError) as error:
        reading.skip(f"the Parquet is damaged: {error}")
