"""One attribute of every span in a file: all that the index needs from the wide columns."""

from collections.abc import Sequence
from typing import Any

import msgspec
import pyarrow as pa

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
    def encoded() -> bytes:
        return msgspec.msgpack.encode([_values(reader, group, key) for group in reader.groups])

    data = Cache(reader.backend).of_part("keys", key, reader.part, encoded)
    return msgspec.msgpack.decode(data, type=list[_Values])


def _values(reader: Reader, group: Group, key: str) -> _Values:
    sign = msgspec.json.encode(key) + b":"

    def value_in(attributes: bytes) -> str | None:
        value: Any = msgspec.json.decode(attributes).get(key) if sign in attributes else None
        return str(value).strip() or None if isinstance(value, str | int) else None

    table = reader.read([group], ["attributes", "resource"])
    own, resources = (column.cast(pa.binary()).to_pylist() for column in table.columns)
    inherited = {resource: value_in(resource) for resource in set(resources)}
    return [value_in(span) or inherited[resource] for span, resource in zip(own, resources, strict=True)]
