"""The store as the rest of the program sees it."""

import json
import os
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from datetime import date
from functools import lru_cache
from operator import itemgetter
from pathlib import Path, PurePosixPath
from threading import Event
from typing import Any, NamedTuple

import pyarrow as pa

from agenttrace.model.errors import AgentTraceError
from agenttrace.model.spans import Telemetry
from agenttrace.store import queries
from agenttrace.store.backends import Backend, Disk, backend_for
from agenttrace.store.cache import Cache, first_day
from agenttrace.store.compaction import FAN_IN, FULL_BYTES, Compactor
from agenttrace.store.index import build_index
from agenttrace.store.layout import (
    CACHE,
    FORMAT,
    IN_DAY,
    LOGS,
    MARKER,
    SIGNALS,
    SPANS,
    Signal,
    list_parts,
    part_path,
)
from agenttrace.store.parquet import file_of, slices
from agenttrace.store.records import logs_of, spans_of
from agenttrace.store.rows import SIZE, Batch, Request, Row, encode

_GUEST_FULL_BYTES = 8 * 2**20
"""Merging inside a recorded program stays this small, to spare its memory."""


class Pruned(NamedTuple):
    days: list[str]
    files: int
    bytes: int


class Store:
    """Safe to share between threads, and to pickle. Days are UTC dates, written YYYY-MM-DD."""

    def __init__(self, location: str, backend: Backend) -> None:
        self.location = location
        self.cache = Cache(backend)
        self._backend = backend
        self._writer = secrets.token_hex(4)
        self._compactor = Compactor(backend, self._writer)
        self._writes = 0
        self._recent_days: set[str] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process may have another working directory.
        return _reopen, (
            self.location,
            self._backend.root if isinstance(self._backend, Disk) else self.location,
        )

    def write(self, request: Request) -> Batch:
        """Store one OTLP request durably, and now and then merge small files. Loads no pandas."""
        batch = encode(deepcopy(request))
        self.commit([batch])
        if self._writes % FAN_IN == 0:
            # The request is stored, whether or not this works.
            with suppress(OSError):
                self._compactor.run(self._take_recent_days(), _GUEST_FULL_BYTES)
        self._writes += 1
        return batch

    def commit(self, batches: Iterable[Batch]) -> None:
        """Store several encoded requests durably, most often in one file."""
        if isinstance(self._backend, Disk) and not self.exists():
            # The user has deleted the folder to start afresh.
            _mark(self._backend)
        places: dict[tuple[Signal, str], list[Row]] = defaultdict(list)
        for batch in batches:
            for place, rows in batch.rows.items():
                places[place] += rows
        for (signal, day), rows in places.items():
            rows.sort(key=itemgetter(0))
            sizes = [row[SIZE] for row in rows]
            for file in slices(sizes, FULL_BYTES):
                path = part_path(signal, day, 0, self._writer, sum(sizes[file]))
                self._backend.put(path, file_of(signal, rows[file]))
            self._recent_days.add(day)

    def _take_recent_days(self) -> set[str]:
        days = self._recent_days.copy()
        self._recent_days -= days
        return days

    def exists(self) -> bool:
        """Whether this process finds the store, which one on another machine may not."""
        return self._backend.exists(MARKER)

    def days(self) -> list[str]:
        """The days that have spans, oldest first."""
        return sorted({part.day for part in list_parts(self._backend, SPANS)})

    def index(
        self, since_ns: int | None = None, until_ns: int | None = None, key: str | None = None
    ) -> pa.Table:
        """One row, in id order, for each trace with a span that starts in [since_ns, until_ns).

        A row covers the whole trace, outside the window too:

        - `trace_id`, `start_ns`, `end_ns`, and how many `spans` it has
        - `bytes`: its size as OTLP, a guide to the memory and time that it takes
        - `fingerprint`: an int64 that changes only when the trace gains a distinct span or log record
        - `days`: where its rows are, for `read`
        - `links`: the other traces that its spans link to
        - `key`: attribute `key` of its earliest span that has one, on itself or its resource; else null
        """
        return build_index(self._backend, since_ns, until_ns, key)

    def read(self, trace_ids: Collection[str], days: Collection[str] | None = None) -> Telemetry:
        """These traces' spans and log records, each once, in order of trace id and time.

        Only row groups that hold the traces are decompressed. So a good shard is a run of neighbours in the
        index sorted by first day and trace id, read with the union of their `days`.
        """
        return Telemetry(
            spans=spans_of(queries.rows_of(self._backend, SPANS, trace_ids, days), self.location),
            logs=logs_of(queries.rows_of(self._backend, LOGS, trace_ids, days)),
        )

    def find(self, prefix: str) -> list[str]:
        """The trace ids that begin with `prefix`."""
        return queries.ids_with_prefix(self._backend, prefix.lower())

    def linking_to(self, trace_ids: Collection[str]) -> list[str]:
        """The traces with a span that links to one of these."""
        return queries.ids_linking_to(self._backend, trace_ids)

    def latest(self) -> Iterator[str]:
        """Trace ids, by the start of their last span, newest first. Reads only the files that it must."""
        return queries.latest_ids(self._backend, self.days())

    def compact(self, everything: bool = False, recent_only: bool = False, stop: Event | None = None) -> int:
        """Merge the small files that are due, or with `everything` all of them. Returns how many went.

        `recent_only` looks only at the days that this object has written to since it last did.
        """
        if recent_only:
            return self._compactor.run(self._take_recent_days(), FULL_BYTES, everything, stop)
        self._compactor.sweep()
        return self._compactor.run(None, FULL_BYTES, everything, stop)

    def prune(self, before: date, dry_run: bool = False) -> Pruned:
        """Delete the days before this one, and all of the cache that may quote them."""
        old = [
            (day[1], entry)
            for signal in SIGNALS
            for entry in self._backend.entries(signal.folder)
            if (day := IN_DAY.match(entry.path)) and day[1] < before.isoformat()
        ]
        if not dry_run:
            self._delete([entry.path for _, entry in old])
            cached = (entry.path for entry in self._backend.entries(CACHE))
            self._delete([path for path in cached if first_day(path) < before.isoformat()])
        return Pruned(sorted({day for day, _ in old}), len(old), sum(entry.size for _, entry in old))

    def _delete(self, paths: list[str]) -> None:
        for path in paths:
            self._backend.delete(path)
        folders = {str(folder) for path in paths for folder in PurePosixPath(path).parents[:-2]}
        for folder in sorted(folders, reverse=True):
            self._backend.remove_if_empty(folder)


def open_store(location: str | os.PathLike[str], create: bool = False) -> Store:
    """Open a folder or `s3://bucket/prefix`. Raises AgentTraceError if it is no store, or too new a one."""
    location = os.fspath(location)
    backend = backend_for(location)
    try:
        if create and not backend.exists(MARKER):
            _create(location, backend)
        marker = backend.get(MARKER)
    except OSError as error:
        raise AgentTraceError(f"cannot open the store {location}: {error}") from error
    if marker is None:
        raise AgentTraceError(
            f"there is no store at {location}. "
            "Name one with --store, or record some runs with `agenttrace run` or `agenttrace serve`."
        )
    _check_format(location, marker)
    return Store(location, backend)


@lru_cache(maxsize=8)
def _reopen(location: str, absolute: str) -> Store:
    """A worker keeps its connections from one task to the next."""
    return Store(location, backend_for(absolute))


def _create(location: str, backend: Backend) -> None:
    # Pruning deletes from these folders, so they must not be someone else's.
    taken = [name for name in (SPANS.folder, LOGS.folder, CACHE) if backend.exists(name)]
    if taken and not backend.exists(MARKER):
        raise AgentTraceError(
            f"{location} is not a store, and already has a {taken[0]}/. Choose another place."
        )
    _mark(backend)


def _mark(backend: Backend) -> None:
    if isinstance(backend, Disk) and not Path(backend.root).exists():
        backend.put(".gitignore", b"*\n")
    backend.put(MARKER, json.dumps({"format": FORMAT}).encode() + b"\n")


def _check_format(location: str, marker: bytes) -> None:
    try:
        newer = (found := json.loads(marker)["format"]) > FORMAT
    except (ValueError, TypeError, KeyError) as error:
        raise AgentTraceError(
            f'{location}/{MARKER} is damaged: it should hold {{"format": {FORMAT}}}'
        ) from error
    if newer:
        raise AgentTraceError(
            f"the store {location} has format {found}, and this agenttrace knows only format {FORMAT}. "
            "Upgrade agenttrace to use it."
        )
