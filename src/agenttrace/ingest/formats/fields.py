"""Reads the fields that every export has. Each function returns its declared type or raises ValueError."""

import ast
import warnings
from datetime import UTC, datetime, timedelta
from typing import Any

from agenttrace.ingest.formats import limits
from agenttrace.ingest.formats.reading import Record
from agenttrace.ingest.values import first, number, structured, text, word
from agenttrace.model.spans import Event
from agenttrace.otlp.ids import hex_id
from agenttrace.otlp.text import whole_characters

LATEST_NS = 2**63 - 1
LITERAL_OPENINGS = ("{'", "[{'")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
# Any time since 1974 is at least this many nanoseconds, and none before the year 5000 is in a coarser unit.
_LEAST_NS = 10**17


def required_id(record: Record, *keys: str) -> str:
    if (found := word(record, *keys)) is None:
        raise ValueError(f"it has no {keys[0]}")
    return hex_id(found)


def times(start: Any, end: Any) -> tuple[int, int]:
    """A span that never ended ends where it began."""
    if start is None:
        raise ValueError("it has no start time")
    start_ns = time_ns(start)
    return start_ns, start_ns if end in (None, "", "NaT") else time_ns(end)


def time_ns(value: Any) -> int:
    """ISO 8601, in UTC unless it says otherwise, or seconds to nanoseconds since 1970."""
    try:
        if (count := number(value)) is not None:
            scale = next((unit for unit in (1, 10**3, 10**6) if count * unit >= _LEAST_NS), 10**9)
            whole = isinstance(value, int) or (isinstance(value, str) and value.isdecimal())
            ns = int(value) * scale if whole else round(count * scale)
        else:
            moment = value if isinstance(value, datetime) else datetime.fromisoformat(value.strip())
            ns = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _MICROSECOND * 1000
        if 0 <= ns <= LATEST_NS:
            return ns
    except (ValueError, AttributeError, TypeError, OverflowError):
        pass
    raise ValueError(f"{str(value)[:40]!r} is not a time; write it as 2026-10-05T17:30:00Z")


def plain(value: Any, depth: int = 0) -> Any:
    """The value in the types that attributes may have."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if not isinstance(value, dict | list | tuple):
        return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    if depth > limits.DEEPEST_VALUE:
        raise ValueError(limits.TOO_DEEP)
    if isinstance(value, dict):
        return {str(plain(key)): plain(item, depth + 1) for key, item in value.items()}
    return [plain(item, depth + 1) for item in value]


def decoded(value: Any) -> Any:
    """The object or list that a cell holds as JSON or, as pandas and ClickHouse write it, as a literal."""
    value = structured(value)
    if isinstance(value, str) and value.startswith(LITERAL_OPENINGS):
        try:
            with warnings.catch_warnings(action="ignore"):
                return whole_characters(plain(ast.literal_eval(value)))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return value
    return plain(value)


def table(value: Any) -> dict[str, Any]:
    found = decoded(value)
    return found if isinstance(found, dict) else {}


def as_object(value: Any) -> Record:
    if not isinstance(value, dict):
        raise ValueError("it is not an object")
    return value


def as_list(record: Record, *keys: str) -> list[Any]:
    value = first(record, *keys)
    if not isinstance(value, list | None):
        raise ValueError(f"{keys[0]} is not a list")
    return value or []


def events(value: Any, start_ns: int) -> list[Event]:
    found = decoded(value)
    return [
        Event(
            text(event.get("name")),
            time_ns(first(event, "time_unix_nano", "timestamp") or start_ns),
            # Parquet gives each event the keys of all the others, as nulls.
            {key: item for key, item in table(event.get("attributes")).items() if item is not None},
        )
        for event in (found if isinstance(found, list) else ())
        if isinstance(event, dict)
    ]


def is_error(status: Any) -> bool:
    return str(status).upper() in ("2", "ERROR", "STATUS_CODE_ERROR")
