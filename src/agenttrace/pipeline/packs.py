"""Many runs' results, compressed: what a worker returns, the cache keeps and a command holds."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Literal, TypeVar

import msgspec
import pyarrow as pa

from agenttrace.analyzers.trends.summary import RunSummary, summary_of
from agenttrace.model.results import RunResult
from agenttrace.pipeline.strays import Footprint, footprint_of, is_lone_call

Item = TypeVar("Item")
Form = Literal["runs", "summaries"]
"""Whole results for an audit, or the little that a report needs of them."""


class Entry(msgspec.Struct, array_like=True, gc=False):
    """One group's runs, still encoded. Traces that make no run have an entry too, with empty lists."""

    lone_calls: list[Footprint]
    footprints: msgspec.Raw
    runs: msgspec.Raw


decode_footprints = msgspec.msgpack.Decoder(list[Footprint]).decode
decode_results = msgspec.msgpack.Decoder(list[RunResult]).decode
decode_summaries = msgspec.msgpack.Decoder(list[RunSummary]).decode
_decode_entries = msgspec.msgpack.Decoder(dict[str, Entry]).decode


def entries_of(results: list[RunResult]) -> dict[Form, Entry]:
    """Raises if they would not read back, since a user's rule can put anything in a finding."""
    whole = _raw(results)
    results = decode_results(whole)
    lone_calls = [footprint_of(run) for run in results if is_lone_call(run)]
    footprints = _raw(list(map(footprint_of, results)))
    return {
        "runs": Entry(lone_calls, footprints, whole),
        "summaries": Entry(lone_calls, footprints, _raw(list(map(summary_of, results)))),
    }


def pack(entries: Mapping[str, Entry]) -> bytes:
    packed: bytes = pa.compress(msgspec.msgpack.encode(entries), "zstd", asbytes=True)
    return packed


def unpack(packed: bytes) -> dict[str, Entry]:
    """By the group's key."""
    return _decode_entries(pa.CompressedInputStream(pa.BufferReader(packed), "zstd").read())


def parts_of(items: Iterable[Item], size_of: Callable[[Item], int], enough: int) -> list[list[Item]]:
    """Neighbours whose sizes add up to about `enough`: what goes into one pack."""
    parts: dict[int, list[Item]] = defaultdict(list)
    size = 0
    for item in items:
        parts[size // enough].append(item)
        size += size_of(item)
    return list(parts.values())


def _raw(value: object) -> msgspec.Raw:
    return msgspec.Raw(msgspec.msgpack.encode(value))
