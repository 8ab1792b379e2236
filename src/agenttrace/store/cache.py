"""The part of a store that can always be computed again."""

import re
from pathlib import PurePosixPath

import pyarrow as pa

from agenttrace.store.backends import Backend
from agenttrace.store.layout import CACHE

_DAY = re.compile(r"/day=(\d{4}-\d\d-\d\d)/")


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

    def delete(self, name: str) -> None:
        self._backend.delete(f"{CACHE}/{name}")

    def names(self) -> list[str]:
        paths = (entry.path.removeprefix(f"{CACHE}/") for entry in self._backend.entries(CACHE))
        return sorted(path for path in paths if not PurePosixPath(path).name.startswith("."))
