"""The part of a store that can always be computed again."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePosixPath

import pyarrow as pa
from xxhash import xxh3_64_digest, xxh3_128_hexdigest

from agenttrace.store.backends import Backend
from agenttrace.store.layout import CACHE, Part

_DAY = re.compile(r"/day=(\d{4}-\d\d-\d\d)/")
_CHECKSUM_BYTES = 8


def first_day(path: str) -> str:
    """The earliest day that a cached file may quote, as its folder says. With none, it may quote any."""
    day = _DAY.search(path)
    return day[1] if day else ""


class Cache:
    """Files under `cache/`. Anyone may delete them at any time."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def get(self, name: str) -> bytes | None:
        return self._backend.get(f"{CACHE}/{name}")

    def put(self, name: str, data: bytes | pa.Buffer) -> None:
        """Readers see all of the file or none. `name` may contain slashes."""
        self._backend.put(f"{CACHE}/{name}", data)

    def of_part(self, folder: str, key: str, part: Part, compute: Callable[[], bytes]) -> bytes:
        """What `compute` makes of a stored file, which never changes, under a run key.

        A damaged copy, or a store that is read-only, only costs time.
        """
        name = f"{folder}/{xxh3_128_hexdigest(key.encode())}/day={part.day}/{PurePosixPath(part.path).stem}"
        with suppress(OSError):
            kept = self.get(name) or b""
            checksum, data = kept[:_CHECKSUM_BYTES], kept[_CHECKSUM_BYTES:]
            if checksum == xxh3_64_digest(data):
                return data
        data = compute()
        with suppress(OSError):
            self.put(name, xxh3_64_digest(data) + data)
        return data

    def delete(self, name: str) -> None:
        self._backend.delete(f"{CACHE}/{name}")

    def names(self) -> list[str]:
        paths = (entry.path.removeprefix(f"{CACHE}/") for entry in self._backend.entries(CACHE))
        return sorted(path for path in paths if not PurePosixPath(path).name.startswith("."))
