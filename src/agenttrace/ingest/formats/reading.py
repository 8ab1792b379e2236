"""The state of reading one file."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from agenttrace.ingest.formats import limits
from agenttrace.model.spans import Skipped, Telemetry

Record = Mapping[str, Any]
"""A JSON object or a table's row."""

_Item = TypeVar("_Item")
_LONGEST_REASON = 300


@dataclass(slots=True)
class Reading:
    source: str
    expected: bool
    """The user named this file, or its name says that it holds data."""
    size: int
    found: Telemetry = field(default_factory=Telemetry)
    messages: list[Record] = field(default_factory=list)
    """Chat messages that stood alone. Together they are one transcript."""
    line: int | None = None
    unpacked: int = 0
    faults: int = 0
    recognised: bool = False
    companion: str | None = None
    """What the file holds, if that is something often kept beside traces."""

    def skip(self, reason: str) -> None:
        self.faults += 1
        if self.faults <= limits.LISTED_FAULTS:
            reason = reason.encode(errors="replace").decode()[:_LONGEST_REASON]
            self.found.skipped.append(Skipped(self.source, self.line, reason))

    def skip_foreign(self, reason: str) -> None:
        """Content of no known format, which in a folder is usually just some other file."""
        if self.expected or self.recognised:
            self.skip(reason)

    def each(self, what: str, items: Iterable[_Item], read: Callable[[_Item], object]) -> None:
        """Read the items, so that a bad one does not lose its neighbours."""
        for number, item in enumerate(items, 1):
            try:
                read(item)
            except (ValueError, RecursionError) as error:
                self.skip(f"{what} {number}: {cause(error)}")

    def count_unpacked(self, size: int) -> None:
        self.unpacked += size
        limits.check_unpacked(self.unpacked, self.size)


def cause(error: Exception) -> str:
    return limits.TOO_DEEP if isinstance(error, RecursionError) else str(error)
