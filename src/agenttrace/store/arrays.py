"""Arrow arrays built from buffers, because `pyarrow.array` imports pandas into the recorded program."""

from array import array
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import pyarrow as pa


def integers(values: Sequence[int]) -> pa.Array:
    return pa.Array.from_buffers(pa.int64(), len(values), [None, pa.py_buffer(array("q", values))])


def column(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """Text may be given as str or as UTF-8 bytes, but not as a mixture."""
    if kind == pa.int64():
        return integers(values)
    if values and isinstance(values[0], str):
        values = list(map(str.encode, values))
    offsets = array("i", accumulate(map(len, values), initial=0))
    return pa.Array.from_buffers(
        kind, len(values), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(values))]
    )
