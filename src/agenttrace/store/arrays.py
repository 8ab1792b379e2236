"""Arrow arrays built from buffers, because `pyarrow.array` imports pandas into the recorded program."""

import struct
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

import pyarrow as pa


def _packed(code: str, values: Sequence[int]) -> pa.Buffer:
    return pa.py_buffer(struct.pack(f"{len(values)}{code}", *values))


def integers(values: Sequence[int]) -> pa.Array:
    return pa.Array.from_buffers(pa.int64(), len(values), [None, _packed("q", values)])


def column(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """Text is given as UTF-8 bytes."""
    if kind == pa.int64():
        return integers(values)
    offsets = _packed("i", list(accumulate(map(len, values), initial=0)))
    return pa.Array.from_buffers(kind, len(values), [None, offsets, pa.py_buffer(b"".join(values))])


def strings(values: Iterable[str]) -> pa.Array:
    return column([value.encode(errors="replace") for value in values], pa.string())
