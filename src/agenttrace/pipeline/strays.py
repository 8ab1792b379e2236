"""Picks out the runs that may hold one model call twice, which a store's index cannot show."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable

import networkx as nx
from msgspec import Struct

from agenttrace.ingest.strays import MOST_SPANS
from agenttrace.model.results import RunResult

_Counts = tuple[int | None, int | None]


class Footprint(Struct, array_like=True, gc=False):
    start_ns: int
    end_ns: int
    is_lone_call: bool
    counts: list[_Counts]
    """Each call's input and output tokens."""


def footprint_of(run: RunResult) -> Footprint:
    start = run.start_ns or 0
    return Footprint(
        start_ns=start,
        end_ns=start + int((run.seconds or 0) * 1e9),
        is_lone_call=len(run.calls) == 1 and run.totals.spans <= MOST_SPANS and bool(run.totals.tokens),
        counts=[(call.input_tokens, call.output_tokens) for call in run.calls],
    )


def to_read_together(footprints: Callable[[], Iterable[tuple[str, Footprint]]]) -> list[set[str]]:
    """The key of each run with those of the lone calls that began during it and have the counts of its own.

    Whether they are the same call is for `ingest.strays` to decide, from the spans. `footprints` gives
    every run's each time that it is called, so that they need not be held.
    """
    lone: dict[_Counts, list[tuple[int, str]]] = defaultdict(list)
    for key, run in footprints():
        if run.is_lone_call:
            lone[run.counts[0]].append((run.start_ns, key))
    for alike in lone.values():
        alike.sort(key=_start)
    pairs: nx.Graph[str] = nx.Graph()
    for key, run in footprints() if lone else ():
        for alike in filter(None, map(lone.get, run.counts)):
            first, last = (
                bisect_left(alike, run.start_ns, key=_start),
                bisect_right(alike, run.end_ns, key=_start),
            )
            pairs.add_edges_from((key, other) for _, other in alike[first:last] if other != key)
    return list(nx.connected_components(pairs))


def _start(call: tuple[int, str]) -> int:
    return call[0]
