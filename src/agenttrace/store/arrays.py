"""Arrow arrays built from buffers, because `pyarrow.array` imports pandas into the recorded program."""

from array import array
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

import pyarrow as pa


def integers(values: Sequence[int]) -> pa.Array:
    return pa.Array.from_buffers(pa.int64(), len(values), [None, pa.py_buffer(array("q", values))])


def column(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """Text is given as UTF-8 bytes."""
    if kind == pa.int64():
        return integers(values)
    offsets = array("i", accumulate(map(len, values), initial=0))
    return pa.Array.from_buffers(
        kind, len(values), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(values))]
    )


def strings(values: Iterable[str]) -> pa.Array:
    return column([value.encode(errors="replace") for value in values], pa.string())
