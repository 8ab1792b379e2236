"""Picks out the runs that may hold one model call twice, which a store's index cannot show."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable

import networkx as nx
from msgspec import Struct

from agenttrace.ingest.strays import MOST_SPANS
from agenttrace.model.results import RunResult

_Counts = tuple[int | None, int | None]


class Footprint(Struct, array_like=True, gc=False):
    start_ns: int
    end_ns: int
    counts: list[_Counts]
    """Each call's input and output tokens."""


def footprint_of(run: RunResult) -> Footprint:
    start = run.start_ns or 0
    return Footprint(
        start_ns=start,
        end_ns=start + int((run.seconds or 0) * 1e9),
        counts=[(call.input_tokens, call.output_tokens) for call in run.calls],
    )


def is_lone_call(run: RunResult) -> bool:
    return len(run.calls) == 1 and run.totals.spans <= MOST_SPANS and bool(run.totals.tokens)


def to_read_together(
    lone_calls: Iterable[tuple[str, Footprint]], runs: Iterable[tuple[str, Footprint]]
) -> list[set[str]]:
    """The key of each run with those of the lone calls that began during it and have the counts of its own.

    Whether they are the same call is for `ingest.strays` to decide, from the spans.
    """
    lone: dict[_Counts, list[tuple[int, str]]] = defaultdict(list)
    for key, call in lone_calls:
        lone[call.counts[0]].append((call.start_ns, key))
    for alike in lone.values():
        alike.sort(key=_start)
    pairs: nx.Graph[str] = nx.Graph()
    for key, run in runs if lone else ():
        for alike in filter(None, map(lone.get, run.counts)):
            first, last = (
                bisect_left(alike, run.start_ns, key=_start),
                bisect_right(alike, run.end_ns, key=_start),
            )
            pairs.add_edges_from((key, other) for _, other in alike[first:last] if other != key)
    return list(nx.connected_components(pairs))


def _start(call: tuple[int, str]) -> int:
    return call[0]
