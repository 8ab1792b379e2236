"""Finds a period's runs in a store's index, before any span is read."""

from collections.abc import Collection, Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from agenttrace.ingest.traces import join_traces
from agenttrace.pipeline.cache import digest
from agenttrace.pipeline.job import Job
from agenttrace.store import Store

_ROWS_AT_ONCE = 10_000


class Group(NamedTuple):
    """The traces of one run."""

    key: str
    """Changes with their spans and their scores."""
    trace_ids: tuple[str, ...]
    days: tuple[str, ...]
    bytes: int
    is_one_run: bool = True
    """False where only the spans can tell."""


class _Trace(NamedTuple):
    trace_id: str
    start_ns: int
    fingerprint: int
    days: list[str]
    bytes: int


def groups_in(store: Store, job: Job) -> list[Group]:
    """The runs that started in the job's period."""
    # Millions of runs share a few days.
    shared = cache(lambda days: days)
    return [
        Group(
            digest([(trace.trace_id, trace.fingerprint, job.labels.get(trace.trace_id)) for trace in traces]),
            tuple(trace.trace_id for trace in traces),
            shared(tuple(sorted({day for trace in traces for day in trace.days}))),
            sum(trace.bytes for trace in traces),
        )
        for traces in _runs(_index(store, job))
        if job.covers(min(trace.start_ns for trace in traces))
    ]


def joined(groups: Collection[Group]) -> Group:
    return Group(
        key=digest(sorted(group.key for group in groups)),
        trace_ids=tuple(sorted(trace_id for group in groups for trace_id in group.trace_ids)),
        days=tuple(sorted({day for group in groups for day in group.days})),
        bytes=sum(group.bytes for group in groups),
        is_one_run=False,
    )


def _index(store: Store, job: Job) -> pa.Table:
    """The period's traces or, if one of them may be joined to a trace outside it, all of the store's.

    Any fixed margin would count a run that outlasts it in two periods, or in none.
    """
    key = job.settings.run_key
    if key is None and (job.since_ns, job.until_ns) != (None, None):
        index = store.index(job.since_ns, job.until_ns)
        inside = set(index["trace_id"].to_pylist())
        if inside.issuperset(chain(pc.list_flatten(index["links"]).to_pylist(), store.linking_to(inside))):
            return index
    return store.index(key=key)


def _runs(index: pa.Table) -> Iterator[list[_Trace]]:
    """Most traces are a run by themselves, so only the others are held together."""
    counts = pc.value_counts(index["key"].drop_null())
    shared_keys = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
    linked = pc.or_(
        pc.greater(pc.list_value_length(index["links"]), 0),
        pc.is_in(index["trace_id"], pc.list_flatten(index["links"])),
    )
    related = pc.or_(linked, pc.is_in(index["key"], shared_keys))
    yield from ([trace] for trace in _traces(index.filter(pc.invert(related))))

    index = index.filter(related)
    by_id = {trace.trace_id: trace for trace in _traces(index)}
    links = {trace: to for trace, to in zip(by_id, index["links"].to_pylist(), strict=True) if to}
    keys = {trace: key for trace, key in zip(by_id, index["key"].to_pylist(), strict=True) if key}
    yield from ([by_id[trace_id] for trace_id in run] for run in join_traces(by_id, links, keys))


def _traces(index: pa.Table) -> Iterator[_Trace]:
    for batch in index.select(_Trace._fields).to_batches(_ROWS_AT_ONCE):
        yield from map(_Trace, *(column.to_pylist() for column in batch.columns))
