"""Audits the runs in a store: finds them in its index, takes what is cached, and shares out the rest."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import chain, groupby
from typing import Any, NamedTuple

import msgspec

from agenttrace.ingest.traces import join_traces, spans_by_run, spans_by_trace
from agenttrace.model.errors import AgentTraceError
from agenttrace.model.results import RunResult
from agenttrace.model.run import Run
from agenttrace.model.spans import Skipped, Span, Telemetry
from agenttrace.pipeline.cache import Entries, ResultCache, code_version, decode_results, digest
from agenttrace.pipeline.executors import Executor, in_process
from agenttrace.pipeline.job import (
    Job,
    Progress,
    failure,
    no_progress,
    oldest_first,
    only_match,
    rare_collections,
)
from agenttrace.pipeline.result import Audit
from agenttrace.pipeline.strays import to_read_together
from agenttrace.store import Store

SHARD_BYTES = 24 * 2**20
_MOST_PREFIX_MATCHES = 20
_RULE_FAILED = "the rule failed"


@dataclass(frozen=True, slots=True)
class _Group:
    """The traces of one run."""

    key: str
    trace_ids: tuple[str, ...]
    days: tuple[str, ...]
    bytes: int
    is_one_run: bool = True
    """False where only the spans can tell."""


@dataclass(frozen=True, slots=True)
class _Shard:
    store: Store
    job: Job
    day: str
    groups: list[_Group]
    code_version: str

    @property
    def bytes(self) -> int:
        return sum(group.bytes for group in self.groups)


class _Done(NamedTuple):
    day: str
    encoded: dict[str, bytes]
    """By the group's key."""
    skipped: list[Skipped]


class _Analysis:
    def __init__(self, store: Store, job: Job, execute: Executor, progress: Progress) -> None:
        self.store, self.job, self.execute, self.progress = store, job, execute, progress
        self.cache = ResultCache(store, job.settings)
        self.skipped: list[Skipped] = []

    def results(self, groups: list[_Group]) -> dict[_Group, list[RunResult]]:
        found: dict[_Group, list[RunResult]] = {}
        shards: list[_Shard] = []
        # In the order that the store reads fastest.
        groups = sorted(groups, key=lambda group: (group.days[0], group.trace_ids))
        for day, of_day in groupby(groups, key=lambda group: group.days[0]):
            cached, missing = self.cache.read(day), []
            for group in of_day:
                if group.key in cached:
                    found[group] = decode_results(cached[group.key])
                else:
                    missing.append(group)
            shards += _shards(self.store, self.job, day, missing)
        return found | self._computed(shards) if shards else found

    def _computed(self, shards: list[_Shard]) -> dict[_Group, list[RunResult]]:
        groups = {group.key: group for shard in shards for group in shard.groups}
        found = {}
        self.cache.drop_other_versions()
        self.progress("Analysing", 0, len(shards))
        for done, (day, encoded, failed) in enumerate(self.execute(_analyse, shards), 1):
            entries: Entries = {}
            for key, value in encoded.items():
                found[groups[key]] = runs = decode_results(value)
                # A rule may have failed for a passing reason, so it gets another try next time.
                if not any(gap.reason.startswith(_RULE_FAILED) for run in runs for gap in run.not_checked):
                    entries[key] = msgspec.Raw(value)
            self.cache.write(day, entries)
            self.skipped += failed
            self.progress("Analysing", done, len(shards))
        return found


@rare_collections()
def audit_store(
    store: Store, job: Job, execute: Executor = in_process, progress: Progress = no_progress
) -> Audit:
    analysis = _Analysis(store, job, execute, progress)
    by_group = analysis.results(_groups(store, job))
    if overlapping := to_read_together(by_group):
        for group in chain.from_iterable(overlapping):
            del by_group[group]
        by_group |= analysis.results([_joined(groups) for groups in overlapping])
    results = list(chain.from_iterable(by_group.values()))
    for result in results:
        result.source = store.location
    trace_ids = {result.id: result.trace_ids for result in results}

    def load(run_id: str) -> Run:
        by_trace = spans_by_trace(store.read(trace_ids[run_id]))
        run = job.run_of([span for spans in by_trace.values() for span in spans]) if by_trace else None
        return only_match(run_id, [run] if run else [])

    return Audit(oldest_first(results), sorted(analysis.skipped, key=str), load)


def find_in_store(ref: str, store: Store, job: Job) -> Run:
    if ref == "last":
        run = next(filter(None, (_run_around(trace_id, store, job) for trace_id in store.latest())), None)
        return only_match(ref, [run] if run else [])
    around = (_run_around(trace_id, store, job) for trace_id in store.find(ref)[:_MOST_PREFIX_MATCHES])
    return only_match(ref, list({run.id: run for run in around if run}.values()))


def _groups(store: Store, job: Job) -> list[_Group]:
    """The runs that started in the job's period."""
    index = _index(store, job)
    ids = index["trace_id"]
    row_of = {trace_id: row for row, trace_id in enumerate(ids)}
    links = {trace_id: linked for trace_id, linked in zip(ids, index["links"], strict=True) if linked}
    keys = {trace_id: key for trace_id, key in zip(ids, index["key"], strict=True) if key}
    groups = []
    for traces in join_traces(row_of, links, keys):
        rows = [row_of[trace_id] for trace_id in traces]
        if job.covers(min(index["start_ns"][row] for row in rows)):
            key = digest([(ids[row], index["fingerprint"][row], job.labels.get(ids[row])) for row in rows])
            days = sorted({day for row in rows for day in index["days"][row]})
            groups.append(_Group(key, tuple(traces), tuple(days), sum(index["bytes"][row] for row in rows)))
    return groups


def _joined(groups: Collection[_Group]) -> _Group:
    return _Group(
        key=digest(sorted(group.key for group in groups)),
        trace_ids=tuple(sorted(trace_id for group in groups for trace_id in group.trace_ids)),
        days=tuple(sorted({day for group in groups for day in group.days})),
        bytes=sum(group.bytes for group in groups),
        is_one_run=False,
    )


def _index(store: Store, job: Job) -> dict[str, list[Any]]:
    """The period's traces or, if one of them may be joined to a trace outside it, all of the store's.

    Any fixed margin would count a run that outlasts it in two periods, or in none.
    """
    key = job.settings.run_key
    if key is None and (job.since_ns, job.until_ns) != (None, None):
        index: dict[str, list[Any]] = store.index(job.since_ns, job.until_ns).to_pydict()
        inside = set(index["trace_id"])
        if inside.issuperset(chain(*index["links"], store.linking_to(inside))):
            return index
    return dict(store.index(key=key).to_pydict())


def _shards(store: Store, job: Job, day: str, groups: list[_Group]) -> Iterator[_Shard]:
    parts: dict[int, list[_Group]] = defaultdict(list)
    size = 0
    for group in groups:
        parts[size // SHARD_BYTES].append(group)
        size += group.bytes
    for part in parts.values():
        labels = {
            trace: job.labels[trace] for group in part for trace in group.trace_ids if trace in job.labels
        }
        yield _Shard(store, replace(job, labels=labels), day, part, code_version())


@rare_collections()
def _analyse(shard: _Shard) -> _Done:
    """Runs wherever the executor sends it. It reads its own spans, and returns only small results."""
    if shard.code_version != code_version():
        raise AgentTraceError("a worker has another version of agenttrace, its rules or its libraries")
    if not shard.store.exists():
        raise AgentTraceError(
            f"a worker finds no store at {shard.store.location}. "
            "Workers need the folder at the same path, or the bucket's endpoint and credentials."
        )
    trace_ids = [trace_id for group in shard.groups for trace_id in group.trace_ids]
    days = {day for group in shard.groups for day in group.days}
    encoded, skipped = {}, []
    by_trace = spans_by_trace(shard.store.read(trace_ids, days))
    for group in shard.groups:
        if spans := [span for trace_id in group.trace_ids for span in by_trace.pop(trace_id, ())]:
            runs = [spans] if group.is_one_run else spans_by_run(Telemetry(spans), shard.job.settings.run_key)
            packed = _packed([shard.job.result_of(run) for run in runs], spans)
            if isinstance(packed, Skipped):
                skipped.append(packed)
            else:
                encoded[group.key] = packed
    return _Done(shard.day, encoded, skipped)


def _packed(results: list[RunResult | Skipped | None], spans: list[Span]) -> bytes | Skipped:
    """A user's rule can put anything in a finding, so the results are checked to read back."""
    if failed := next((result for result in results if isinstance(result, Skipped)), None):
        return failed
    try:
        packed = msgspec.msgpack.encode(list(filter(None, results)))
        decode_results(packed)
    except (TypeError, ValueError, OverflowError) as error:
        return failure(spans, error)
    return packed


def _run_around(trace_id: str, store: Store, job: Job) -> Run | None:
    telemetry = store.read([trace_id])
    known = {trace_id} | _sharing_key(trace_id, store, job)
    telemetry.extend(store.read(known - {trace_id}) if len(known) > 1 else Telemetry())
    newest: Collection[str] = known
    while newest:
        linked = {link.trace_id for span in telemetry.spans for link in span.links}
        newest = (linked | set(store.linking_to(newest))) - known
        known = known | newest
        telemetry.extend(store.read(newest) if newest else Telemetry())
    runs = spans_by_run(telemetry, job.settings.run_key)
    own = next((spans for spans in runs if any(span.trace_id == trace_id for span in spans)), None)
    return job.run_of(own) if own else None


def _sharing_key(trace_id: str, store: Store, job: Job) -> set[str]:
    if job.settings.run_key is None:
        return set()
    index = store.index(key=job.settings.run_key).to_pydict()
    keys = dict(zip(index["trace_id"], index["key"], strict=True))
    return {other for other, key in keys.items() if key and key == keys.get(trace_id)}
