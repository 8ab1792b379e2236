"""Keeps results in the store, so that a report analyses only the runs that are new or have changed.

A result is filed under the code that made it, the settings, the run's day and the run's spans. A late
span, an upgrade or a changed setting therefore misses the cache, and deleting the cache loses nothing.
"""

import inspect
import secrets
import sys
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from importlib.metadata import entry_points, version
from pathlib import Path
from types import ModuleType

from xxhash import xxh3_64_hexdigest

import agenttrace
from agenttrace.analyzers.engine import ENTRY_POINT_GROUP, all_rules
from agenttrace.pipeline.packs import Form, pack, parts_of, unpack
from agenttrace.settings import Settings
from agenttrace.store import Store

_FOLDER = "results"
_SMALL_BYTES = 64 * 2**10
_MOST_SMALL_FILES_A_DAY = 16
_MERGED_BYTES = 512 * 2**10
_SOURCE_FOLDERS = ("analyzers", "ingest", "model", "otlp", "pipeline", "redaction", "store")
_LIBRARIES = ("genai-prices", "google-re2", "networkx", "pystemmer")


def digest(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=12).hexdigest()


@cache
def code_version() -> str:
    """Changes whenever a result could: with our code, a user's rule, or a library such as the price list."""
    package = Path(agenttrace.__file__).parent
    files = [path for folder in _SOURCE_FOLDERS for path in sorted((package / folder).rglob("*.py"))]
    files += [package / "patterns.py", package / "settings.py"]
    custom = [rule for rule in all_rules().values() if rule.family == "custom"]
    plugins = entry_points(group=ENTRY_POINT_GROUP)
    # A rule that another package has wrapped, as `functools.partial` does, says that it is from there.
    modules = [inspect.getmodule(rule.check) for rule in custom] + [
        sys.modules.get(e.module) for e in plugins
    ]
    files += sorted({path for module in modules for path in _sources(module)})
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

    def read(self, form: Form, day: str) -> list[bytes]:
        """The day's packs."""
        packs, folder = {}, self._folder(form, day)
        for name in (name for name in self._names if name.startswith(folder)):
            with suppress(OSError):
                packed = self._files.get(name) or b""
                if name.endswith(xxh3_64_hexdigest(packed)):
                    packs[name] = packed
                else:
                    self._files.delete(name)
        small = {name: packed for name, packed in packs.items() if len(packed) < _SMALL_BYTES}
        if len(small) > _MOST_SMALL_FILES_A_DAY:
            self._merge(form, day, small)
        return list(packs.values())

    def write(self, form: Form, day: str, packed: bytes) -> bool:
        with suppress(OSError):
            # The name ends in a checksum, since a damaged file can still unpack, to other figures.
            name = f"{secrets.token_hex(8)}-{xxh3_64_hexdigest(packed)}"
            self._files.put(self._folder(form, day) + name, packed)
            return True
        return False

    def drop_other_versions(self) -> None:
        self._delete([name for name in self._names if not name.startswith(self._code)])

    def _folder(self, form: Form, day: str) -> str:
        return f"{self._prefix}{form}/day={day}/"

    def _merge(self, form: Form, day: str, packs: dict[str, bytes]) -> None:
        """Into files that are still small enough to open whole, however large the day."""
        for names in parts_of(packs, lambda name: len(packs[name]), _MERGED_BYTES):
            entries = {key: entry for name in names for key, entry in unpack(packs[name]).items()}
            if self.write(form, day, pack(entries)):
                self._delete(names)

    def _delete(self, names: list[str]) -> None:
        with suppress(OSError):
            for name in names:
                self._files.delete(name)
