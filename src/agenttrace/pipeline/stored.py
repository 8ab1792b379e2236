"""Audits the runs in a store: finds them in its index, takes what is cached, and shares out the rest."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from agenttrace.analyzers.trends.summary import RunSummary, grouped
from agenttrace.ingest.traces import spans_by_trace
from agenttrace.model.run import Run
from agenttrace.model.spans import Skipped
from agenttrace.pipeline.cache import ResultCache
from agenttrace.pipeline.executors import Executor, in_process
from agenttrace.pipeline.groups import Group, groups_in, joined
from agenttrace.pipeline.job import Job, Progress, no_progress, oldest_first, only_match, rare_collections
from agenttrace.pipeline.packs import Entry, Form, decode_footprints, decode_results, decode_summaries, unpack
from agenttrace.pipeline.result import Audit
from agenttrace.pipeline.shards import Shard, analyse, shards_of
from agenttrace.pipeline.strays import Footprint, to_read_together
from agenttrace.store import Store


class Summaries(NamedTuple):
    runs: Iterator[RunSummary]
    """In no order. Each is decoded as it is taken."""
    skipped: list[Skipped]


@rare_collections()
def audit_store(
    store: Store, job: Job, execute: Executor = in_process, progress: Progress = no_progress
) -> Audit:
    entries, skipped = _Analysis(store, job, "runs", execute, progress).run()
    results = [result for entry in entries for result in decode_results(entry.runs)]
    for result in results:
        result.source = store.location
    trace_ids = {result.id: result.trace_ids for result in results}

    def load(run_id: str) -> Run:
        by_trace = spans_by_trace(store.read(trace_ids[run_id]))
        run = job.run_of([span for spans in by_trace.values() for span in spans]) if by_trace else None
        return only_match(run_id, [run] if run else [])

    return Audit(oldest_first(results), skipped, load)


@rare_collections()
def summarise_store(
    store: Store, job: Job, execute: Executor = in_process, progress: Progress = no_progress
) -> Summaries:
    """The same runs as `audit_store` gives, in a small part of the memory."""
    entries, skipped = _Analysis(store, job, "summaries", execute, progress).run()
    return Summaries((run for entry in entries for run in decode_summaries(entry.runs)), skipped)


class _Analysis:
    """Holds results only as packs, and opens one at a time."""

    def __init__(self, store: Store, job: Job, form: Form, execute: Executor, progress: Progress) -> None:
        self._store, self._job, self._form = store, job, form
        self._execute, self._progress = execute, progress
        self._cache = ResultCache(store, job.settings)
        self._packs: dict[str, list[bytes]] = {}
        self._skipped: list[Skipped] = []

    def run(self) -> tuple[Iterator[Entry], list[Skipped]]:
        groups = {group.key: group for group in groups_in(self._store, self._job)}
        self._obtain(list(groups.values()))
        if overlapping := to_read_together(self._lone_calls(groups), self._footprints(groups)):
            together = [joined([groups.pop(key) for key in keys]) for keys in overlapping]
            self._obtain(together)
            groups |= {group.key: group for group in together}
        return (entry for _, entry in self._take(groups)), sorted(self._skipped, key=str)

    def _obtain(self, groups: list[Group]) -> None:
        """Have a pack with each group's entry, unless the group cannot be analysed."""
        shards: list[Shard] = []
        for day, of_day in sorted(grouped(groups, lambda group: group.days[0]).items()):
            if day not in self._packs:
                self._packs[day] = self._cache.read(self._form, day)
            held = {key for packed in self._packs[day] for key in unpack(packed)}
            shards += shards_of(self._store, self._job, day, [g for g in of_day if g.key not in held])
        if shards:
            self._compute(shards)

    def _compute(self, shards: list[Shard]) -> None:
        self._cache.drop_other_versions()
        self._progress("Analysing", 0, len(shards))
        for count, done in enumerate(self._execute(analyse, shards), 1):
            # Both forms, so that an audit after a report analyses nothing again.
            for form, packed in done.lasting.items():
                self._cache.write(form, done.day, packed)
            self._packs[done.day] += [by[self._form] for by in (done.lasting, done.passing) if by]
            self._skipped += done.skipped
            self._progress("Analysing", count, len(shards))

    def _take(self, keys: Iterable[str]) -> Iterator[tuple[str, Entry]]:
        """Each key's entry, once. A pack may also hold stale entries, or those of another pack."""
        wanted = set(keys)
        for packed in chain.from_iterable(self._packs.values()):
            for key, entry in unpack(packed).items():
                if key in wanted:
                    wanted.remove(key)
                    yield key, entry

    def _lone_calls(self, keys: Iterable[str]) -> Iterator[tuple[str, Footprint]]:
        for key, entry in self._take(keys):
            for call in entry.lone_calls:
                yield key, call

    def _footprints(self, keys: Iterable[str]) -> Iterator[tuple[str, Footprint]]:
        for key, entry in self._take(keys):
            for run in decode_footprints(entry.footprints):
                yield key, run
