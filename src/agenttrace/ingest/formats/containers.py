"""Tells from a file's first bytes how it is packed, and takes it apart."""

import gzip
import io
import json
import sys
import zlib

from agenttrace.ingest.formats import console, json_text, limits, otlp_protobuf, tables
from agenttrace.ingest.formats.reading import Reading

_GZIP = b"\x1f\x8b"
_ZSTD = b"\x28\xb5\x2f\xfd"
_PREFIX_SIZE = 4


def read_bytes(data: bytes, reading: Reading, depth: int = 0) -> None:
    if depth > limits.DEEPEST_PACKING:
        raise limits.TooLarge(f"packed more than {limits.DEEPEST_PACKING} times over")
    if data.startswith((_GZIP, _ZSTD)):
        read_bytes(_decompressed(data, reading), reading, depth + 1)
    elif data[:1] < b"\x08" and data.startswith((b"\n", b"{", _ZSTD), _PREFIX_SIZE):
        _read_frames(data, reading, depth)
    elif data.startswith(b"PAR1"):
        tables.read_parquet(data, reading)
    elif otlp_protobuf.recognises(data):
        otlp_protobuf.read(data, reading)
    elif data.startswith(b"PK\x03\x04") or data.startswith(b"ustar", 257):
        reading.skip_foreign("a zip or tar archive; unpack it first")
    else:
        _read_text(data, reading)


def _read_text(data: bytes, reading: Reading) -> None:
    if (encoding := json.detect_encoding(data)) != "utf-8":
        data = data.decode(encoding, "replace").encode()
    if not data or data.isspace():
        return
    if json_text.opens(data):
        json_text.read(data, reading)
    elif not tables.read_csv(data, reading):
        # A README may quote a trace, so other text is searched only where there is reason to.
        if (reading.expected and json_text.within(data)) or console.within(data):
            json_text.read(data, reading)
        else:
            reading.skip_foreign("not a known trace format")


def _read_frames(data: bytes, reading: Reading, depth: int) -> None:
    """The Collector's file exporter puts a big-endian length before each message."""
    end = 0
    while end < len(data):
        start = end + _PREFIX_SIZE
        size = int.from_bytes(data[end:start])
        if size == 0 and not data[end : end + 1024].strip(b"\0"):
            reading.skip(f"only zeros follow byte {end:,}")
            return
        end = start + size
        if end > len(data):
            reading.skip(f"the message at byte {start - _PREFIX_SIZE:,} is cut short")
            return
        read_bytes(data[start:end], reading, depth + 1)


def _decompressed(data: bytes, reading: Reading) -> bytes:
    """As much as can be unpacked."""
    packed, unpacked = io.BytesIO(data), io.BytesIO()
    name, stream, damaged = _opened(packed, is_gzip=data.startswith(_GZIP))
    try:
        while chunk := stream.read1(limits.MIB):
            reading.count_unpacked(unpacked.write(chunk))
            # Held against the part read so far, so that a large bomb is refused as quickly as a small one.
            limits.check_unpacked(unpacked.tell(), packed.tell())
    except EOFError:
        reading.skip(f"the {name} stream is cut short")
    except (OSError, damaged) as error:
        reading.skip(f"the {name} stream is damaged: {error}")
    return unpacked.getvalue()


def _opened(packed: io.BytesIO, is_gzip: bool) -> tuple[str, io.BufferedIOBase, type[Exception]]:
    if is_gzip:
        return "gzip", gzip.GzipFile(fileobj=packed), zlib.error
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return "zstd", zstd.ZstdFile(packed), zstd.ZstdError
