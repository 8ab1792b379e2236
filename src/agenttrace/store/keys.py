"""One attribute of every span in a file: all that the index needs from the wide columns."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

import msgspec
import pyarrow as pa
from xxhash import xxh3_128_hexdigest

from agenttrace.store.cache import Cache
from agenttrace.store.compaction import FULL_BYTES
from agenttrace.store.parquet import Group, Reader

WORTH_CACHING_BYTES = FULL_BYTES // 8
_Values = list[str | None]


def key_column(reader: Reader, groups: Sequence[Group], key: str) -> pa.Array:
    """Each span's value, or else its resource's. As in a file, only a name or a number is a key."""
    if reader.part.raw_bytes < WORTH_CACHING_BYTES:
        by_group = [_values(reader, group, key) for group in groups]
    else:
        of_file = _cached_values(reader, key)
        by_group = [of_file[group.number] for group in groups]
    return pa.array([value for values in by_group for value in values], pa.string())


def _cached_values(reader: Reader, key: str) -> list[_Values]:
    cache = Cache(reader.backend)
    part = reader.part
    name = f"keys/{xxh3_128_hexdigest(key.encode())}/day={part.day}/{PurePosixPath(part.path).stem}"
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.msgpack.decode(cache.get(name) or b"", type=list[_Values])
    values = [_values(reader, group, key) for group in reader.groups]
    # The store may be read-only.
    with suppress(OSError):
        cache.put(name, msgspec.msgpack.encode(values))
    return values


def _values(reader: Reader, group: Group, key: str) -> _Values:
    sign = msgspec.json.encode(key) + b":"

    def value_in(attributes: bytes) -> str | None:
        value: Any = msgspec.json.decode(attributes).get(key) if sign in attributes else None
        return str(value).strip() or None if isinstance(value, str | int) else None

    table = reader.read([group], ["attributes", "resource"])
    own, resources = (column.cast(pa.binary()).to_pylist() for column in table.columns)
    inherited = {resource: value_in(resource) for resource in set(resources)}
    return [value_in(span) or inherited[resource] for span, resource in zip(own, resources, strict=True)]
