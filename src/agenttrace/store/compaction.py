"""Merging small files, with no lock.

A merged file is written under a new name before its sources are deleted. So a crash or a race can leave
rows twice, which reads ignore and a later merge removes, but can never leave them out.
"""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from threading import Event

from agenttrace.store.backends import UNFINISHED_SUFFIX, Backend
from agenttrace.store.layout import DAY_NS, SIGNALS, Part, Signal, day_name, list_parts, part_path
from agenttrace.store.merging import Merge
from agenttrace.store.parquet import DamagedFile, visit

FULL_BYTES = 128 * 2**20
"""A file that holds this much OTLP is never merged again."""
FAN_IN = 8
"""Files are merged this many of a like size at a time, so that a row is rewritten only a few times."""
FILLING_SECONDS = 30
"""Files that come fast may wait this long to make a full file in one merge and not two."""
ABANDONED_SECONDS = 600
"""A writer merges its own files. After this long without a new one, anyone may."""

_log = logging.getLogger("agenttrace.store")


class Compactor:
    def __init__(self, backend: Backend, writer: str) -> None:
        self._backend = backend
        self._writer = writer
        self._left_alone: set[str] = set()

    def run(
        self, days: Iterable[str] | None, full_bytes: int, everything: bool = False, stop: Event | None = None
    ) -> int:
        merged = 0
        for signal in SIGNALS:
            parts = list_parts(self._backend, signal, days)
            for _, of_day in groupby(parts, key=lambda part: part.day):
                for sources in self._plan(list(of_day), full_bytes, everything):
                    if stop and stop.is_set():
                        return merged
                    merged += self._merge(signal, sources)
        return merged

    def sweep(self) -> None:
        """Delete what killed writers left half written."""
        for signal in SIGNALS:
            for entry in self._backend.entries(signal.folder):
                if (
                    entry.path.endswith(UNFINISHED_SUFFIX)
                    and entry.modified < time.time() - ABANDONED_SECONDS
                ):
                    self._backend.delete(entry.path)

    def _plan(self, parts: list[Part], full_bytes: int, everything: bool) -> Iterator[list[Part]]:
        active = {part.writer for part in parts if part.modified > time.time() - ABANDONED_SECONDS}
        closed = not active and parts[0].day < day_name(time.time_ns() // DAY_NS)
        waiting: list[Part] = []
        total = 0
        for part in sorted(parts, key=lambda part: part.modified):
            ours = everything or part.writer == self._writer or part.writer not in active
            if ours and part.raw_bytes < full_bytes and part.path not in self._left_alone:
                waiting.append(part)
                total += part.raw_bytes
                if total >= full_bytes:
                    yield waiting
                    waiting, total = [], 0
        if everything or closed:
            yield waiting
            return
        tiers = defaultdict(list)
        for part in waiting:
            tiers[int(math.log(max(part.raw_bytes, 2**16), FAN_IN))].append(part)
        for tier in tiers.values():
            filling = sum(part.raw_bytes for part in tier) >= full_bytes / 16
            if len(tier) >= FAN_IN and not (filling and tier[0].modified > time.time() - FILLING_SECONDS):
                yield tier

    def _merge(self, signal: Signal, sources: Sequence[Part]) -> int:
        if len(sources) < 2:
            return 0
        merge = Merge(signal)
        for part in sources:
            try:
                added = visit(self._backend, part, merge.add)
            except FileNotFoundError:
                return 0
            except DamagedFile as error:
                _log.warning("%s", error)
                added = False
            if not added:
                self._left_alone.add(part.path)
                return 0
        data, raw_bytes = merge.finish()
        generation = max(part.generation for part in sources) + 1
        path = part_path(signal, sources[0].day, generation, self._writer, raw_bytes)
        self._backend.put(path, data)
        if not self._backend.exists(sources[0].path):
            # Someone else has merged or pruned these files meanwhile. Nothing rests on this copy yet.
            self._backend.delete(path)
            return 0
        for part in sources:
            self._backend.delete(part.path)
        return len(sources)
