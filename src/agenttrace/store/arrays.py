"""Arrow arrays built from buffers, because `pyarrow.array` imports pandas into the recorded program."""

import struct
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

import pyarrow as pa

_SHORT_BYTES = 12
_SHORT_VIEW, _LONG_VIEW = struct.Struct(f"i{_SHORT_BYTES}s"), struct.Struct("i4sii")


def _packed(code: str, values: Sequence[int]) -> pa.Buffer:
    return pa.py_buffer(struct.pack(f"{len(values)}{code}", *values))


def integers(values: Sequence[int]) -> pa.Array:
    return pa.Array.from_buffers(pa.int64(), len(values), [None, _packed("q", values)])


def column(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """Text is given as UTF-8 bytes."""
    if kind == pa.int64():
        return integers(values)
    if kind == pa.string_view():
        return _views(values)
    offsets = _packed("i", list(accumulate(map(len, values), initial=0)))
    return pa.Array.from_buffers(kind, len(values), [None, offsets, pa.py_buffer(b"".join(values))])


def _views(values: Sequence[bytes]) -> pa.Array:
    """Text that stays where it is. Each value is a buffer, and only the shortest are held in their view."""
    views = b"".join(
        _LONG_VIEW.pack(len(value), value, number, 0)
        if len(value) > _SHORT_BYTES
        else _SHORT_VIEW.pack(len(value), value)
        for number, value in enumerate(values)
    )
    buffers = [None, pa.py_buffer(views), *map(pa.py_buffer, values)]
    return pa.Array.from_buffers(pa.string_view(), len(values), buffers)


def strings(values: Iterable[str]) -> pa.Array:
    return column([value.encode(errors="replace") for value in values], pa.string())
