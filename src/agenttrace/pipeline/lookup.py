"""Finds one run in a store, and reads no other."""

from collections.abc import Collection
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from agenttrace.ingest.runs import build_run
from agenttrace.ingest.traces import spans_by_run
from agenttrace.model.run import Run
from agenttrace.model.spans import Span, Telemetry
from agenttrace.pipeline.job import only_match
from agenttrace.settings import Settings
from agenttrace.store import Store

_MOST_PREFIX_MATCHES = 20


def find_in_store(ref: str, store: Store, settings: Settings) -> Run:
    """Its calls have no prices until it is analysed."""
    run_around = _Finder(store, settings).run_around
    if ref == "last":
        run = next(filter(None, map(run_around, store.latest())), None)
        return only_match(ref, [run] if run else [])
    around = map(run_around, store.find(ref)[:_MOST_PREFIX_MATCHES])
    return only_match(ref, list({run.id: run for run in around if run}.values()))


class _Finder:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings

    def run_around(self, trace_id: str) -> Run | None:
        telemetry = Telemetry()
        known, newest = {trace_id}, {trace_id}
        while newest:
            read = self._store.read(newest)
            telemetry.extend(read)
            linked = {link.trace_id for span in read.spans for link in span.links}
            newest = linked.union(self._store.linking_to(newest), self._sharing_keys(read.spans)) - known
            known |= newest
        runs = spans_by_run(telemetry, self._settings.run_key)
        own = next((spans for spans in runs if any(span.trace_id == trace_id for span in spans)), None)
        return build_run(own, self._settings) if own else None

    def _sharing_keys(self, spans: Collection[Span]) -> list[str]:
        name = self._settings.run_key
        if not (
            keyed := {span.trace_id for span in spans if name in span.attributes or name in span.resource}
        ):
            return []
        ids, keys = self._index["trace_id"], self._index["key"]
        own = keys.filter(pc.is_in(ids, pa.array(keyed))).drop_null()
        return list(ids.filter(pc.is_in(keys, own)).to_pylist())

    @cached_property
    def _index(self) -> pa.Table:
        """Of the whole store, since nothing else says which traces have a key."""
        return self._store.index(key=self._settings.run_key)
