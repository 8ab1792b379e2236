"""The names and columns of format 1."""

import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa

from agenttrace.store.backends import Backend

FORMAT = 1
MARKER = "agenttrace-store.json"
CACHE = "cache"
DAY_NS = 86_400 * 10**9


@dataclass(frozen=True, eq=False)
class Signal:
    """Spans or log records."""

    folder: str
    order: tuple[str, ...]
    """How a merged file is sorted."""
    schema: pa.Schema


def _schema(**columns: pa.DataType) -> pa.Schema:
    return pa.schema([pa.field(name, kind, nullable=False) for name, kind in columns.items()])


# Times are plain integers because Spark cannot read nanosecond timestamps.
SPANS = Signal(
    "spans",
    ("trace_id", "start_ns"),
    _schema(
        trace_id=pa.string(),
        span_id=pa.string(),
        parent_span_id=pa.string(),
        name=pa.string(),
        start_ns=pa.int64(),
        end_ns=pa.int64(),
        status_code=pa.int64(),
        status_message=pa.string(),
        attributes=pa.string(),
        events=pa.string(),
        linked_traces=pa.string(),
        resource=pa.string(),
        scope=pa.string(),
        otlp_rest=pa.binary(),
        otlp_origin=pa.binary(),
        size=pa.int64(),
        digest=pa.int64(),
    ),
)
LOGS = Signal(
    "logs",
    ("trace_id", "time_ns", "position"),
    _schema(
        trace_id=pa.string(),
        span_id=pa.string(),
        name=pa.string(),
        time_ns=pa.int64(),
        position=pa.int64(),
        attributes=pa.string(),
        body=pa.string(),
        resource=pa.string(),
        scope=pa.string(),
        otlp_rest=pa.binary(),
        otlp_origin=pa.binary(),
        size=pa.int64(),
        digest=pa.int64(),
    ),
)
SIGNALS = (SPANS, LOGS)

IN_DAY = re.compile(r"\w+/day=(\d{4}-\d\d-\d\d)/")
_PATH = re.compile(IN_DAY.pattern + r"(\d+)-([0-9a-f]+)-[0-9a-f]+-(\d+)\.parquet")


class Part(NamedTuple):
    """One Parquet file, as its name describes it."""

    path: str
    day: str
    generation: int
    """0 as first written; a merged file is one above the highest of its sources."""
    writer: str
    raw_bytes: int
    modified: float


def part_path(signal: Signal, day: str, generation: int, writer: str, raw_bytes: int) -> str:
    return f"{signal.folder}/day={day}/{generation:06}-{writer}-{secrets.token_hex(8)}-{raw_bytes}.parquet"


def list_parts(backend: Backend, signal: Signal, days: Iterable[str] | None = None) -> list[Part]:
    folders = [signal.folder] if days is None else [f"{signal.folder}/day={day}" for day in set(days)]
    return sorted(
        Part(entry.path, name[1], int(name[2]), name[3], int(name[4]), entry.modified)
        for folder in folders
        for entry in backend.entries(folder)
        if (name := _PATH.fullmatch(entry.path))
    )


@lru_cache(maxsize=1024)
def day_name(days_since_1970: int) -> str:
    return (date(1970, 1, 1) + timedelta(days=days_since_1970)).isoformat()
