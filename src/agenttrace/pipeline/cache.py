"""Keeps results in the store, so that a report analyses only the runs that are new or have changed.

A result is filed under the code that made it, the settings, the run's day and the run's spans. A late
span, an upgrade or a changed setting therefore misses the cache, and deleting the cache loses nothing.
"""

import inspect
import secrets
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from importlib.metadata import entry_points, version
from pathlib import Path
from types import ModuleType

import msgspec
import pyarrow as pa
from xxhash import xxh3_64_hexdigest

import agenttrace
from agenttrace.analyzers.engine import ENTRY_POINT_GROUP, all_rules
from agenttrace.model.results import RunResult
from agenttrace.settings import Settings
from agenttrace.store import Store

Entries = dict[str, msgspec.Raw]
"""Encoded lists of results by key. Traces that make no run are kept too, with an empty one."""

_FOLDER = "results"
_MOST_FILES_A_DAY = 16
_SOURCE_FOLDERS = ("analyzers", "ingest", "model", "otlp", "pipeline", "redaction", "store")
_LIBRARIES = ("genai-prices", "google-re2", "networkx", "pystemmer")
_decode_entries = msgspec.msgpack.Decoder(Entries).decode
decode_results = msgspec.msgpack.Decoder(list[RunResult]).decode


def digest(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=12).hexdigest()


@cache
def code_version() -> str:
    """Changes whenever a result could: with our code, a user's rule, or a library such as the price list."""
    package = Path(agenttrace.__file__).parent
    files = [path for folder in _SOURCE_FOLDERS for path in sorted((package / folder).rglob("*.py"))]
    custom = [rule for rule in all_rules().values() if rule.family == "custom"]
    files += [path for rule in custom for path in _sources(inspect.getmodule(rule.check))]
    plugins = entry_points(group=ENTRY_POINT_GROUP)
    return digest(
        [version(library) for library in _LIBRARIES],
        sorted((entry.name, entry.value, entry.dist and entry.dist.version) for entry in plugins),
        [blake2b(path.read_bytes()).digest() for path in files],
    )


def _sources(module: ModuleType | None) -> list[Path]:
    """A rule's whole package, since its helpers decide as much as it does."""
    top = module and sys.modules.get(module.__name__.partition(".")[0])
    files = [path for folder in getattr(top, "__path__", ()) for path in sorted(Path(folder).rglob("*.py"))]
    return files or ([Path(module.__file__)] if module and module.__file__ else [])


class ResultCache:
    """Never fails: a store that is read-only, or a file that is damaged, only costs time."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._files = store.cache
        self._code = f"{_FOLDER}/{code_version()}/"
        self._prefix = f"{self._code}{digest(settings.model_dump_json())}/"
        self._names: list[str] = []
        with suppress(OSError):
            self._names = [name for name in self._files.names() if name.startswith(f"{_FOLDER}/")]

    def read(self, day: str) -> Entries:
        names = [name for name in self._names if name.startswith(f"{self._prefix}day={day}/")]
        entries: Entries = {}
        for name in names:
            with suppress(OSError, ValueError):
                packed = self._files.get(name) or b""
                if name.endswith(xxh3_64_hexdigest(packed)):
                    entries |= _decode_entries(
                        pa.CompressedInputStream(pa.BufferReader(packed), "zstd").read()
                    )
        if len(names) > _MOST_FILES_A_DAY and self.write(day, entries):
            self._delete(names)
        return entries

    def write(self, day: str, entries: Mapping[str, msgspec.Raw]) -> bool:
        with suppress(OSError):
            packed = pa.compress(msgspec.msgpack.encode(entries), "zstd")
            # The name ends in a checksum, since a damaged file can still unpack, to other figures.
            name = f"{secrets.token_hex(8)}-{xxh3_64_hexdigest(packed)}"
            self._files.put(f"{self._prefix}day={day}/{name}", packed)
            return True
        return False

    def drop_other_versions(self) -> None:
        self._delete([name for name in self._names if not name.startswith(self._code)])

    def _delete(self, names: list[str]) -> None:
        with suppress(OSError):
            for name in names:
                self._files.delete(name)
