"""Picks out the runs that may hold one model call twice, which a store's index cannot show."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeVar

import networkx as nx

from agenttrace.ingest.strays import MOST_SPANS
from agenttrace.model.results import RunResult

Key = TypeVar("Key")


def to_read_together(results: Mapping[Key, Sequence[RunResult]]) -> list[set[Key]]:
    """Each run with the lone calls that began during it and have the counts of one of its own.

    Whether they are the same call is for `ingest.strays` to decide, from the spans.
    """
    lone: dict[tuple[int | None, int | None], list[tuple[int, Key]]] = defaultdict(list)
    for key, runs in results.items():
        for run in runs:
            if len(run.calls) == 1 and run.totals.spans <= MOST_SPANS and run.totals.tokens:
                lone[run.totals.input_tokens, run.totals.output_tokens].append((run.start_ns or 0, key))
    for alike in lone.values():
        alike.sort(key=_start)
    pairs: nx.Graph[Key] = nx.Graph()
    for key, runs in results.items() if lone else ():
        for run in runs:
            start = run.start_ns or 0
            end = start + int((run.seconds or 0) * 1e9)
            for call in run.calls:
                alike = lone.get((call.input_tokens, call.output_tokens), [])
                during = alike[bisect_left(alike, start, key=_start) : bisect_right(alike, end, key=_start)]
                pairs.add_edges_from((key, other) for _, other in during if other != key)
    return list(nx.connected_components(pairs))


def _start(call: tuple[int, object]) -> int:
    return call[0]
