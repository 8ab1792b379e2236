"""Sorts raw telemetry into runs: drops re-sent spans, attaches logs, and joins related traces."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import replace
from operator import attrgetter
from typing import TypeVar

import networkx as nx
from networkx.utils import UnionFind

from agenttrace.ingest.strays import homes_of_stray_calls
from agenttrace.ingest.values import mapping, word
from agenttrace.model.spans import Event, LogRecord, Span, SpanKey, Telemetry

Trace = TypeVar("Trace", bound=Hashable)


def spans_by_run(telemetry: Telemetry, run_key: str | None) -> list[list[Span]]:
    by_trace = spans_by_trace(telemetry)
    links = {
        trace_id: linked
        for trace_id, spans in by_trace.items()
        if (linked := {link.trace_id for span in spans for link in span.links})
    }
    for stray, home in homes_of_stray_calls(by_trace).items():
        links.setdefault(stray, {home})
    keys = {
        trace_id: key for trace_id, spans in by_trace.items() if run_key and (key := _key(spans, run_key))
    }
    groups = join_traces(by_trace.keys(), links, keys)
    return [[span for trace_id in group for span in by_trace[trace_id]] for group in groups]


def spans_by_trace(telemetry: Telemetry) -> dict[str, list[Span]]:
    spans = _distinct(telemetry.spans)
    _attach_logs(spans, telemetry.logs)
    by_trace: dict[str, list[Span]] = defaultdict(list)
    for span in spans.values():
        by_trace[span.trace_id].append(span)
    return by_trace


def _key(spans: list[Span], run_key: str) -> str | None:
    stated = (
        (span.start_ns, word(span.attributes, run_key) or word(span.resource, run_key)) for span in spans
    )
    return min(((start, key) for start, key in stated if key), default=(0, None))[1]


def join_traces(
    traces: Collection[Trace], links: Mapping[Trace, Iterable[Trace]], keys: Mapping[Trace, str]
) -> list[list[Trace]]:
    """Group the traces that share a run key, or whose links continue one piece of work.

    A trace continues the one trace that it links to. One that links to several joins them only if they
    are already one run, as when it gathers its own workers; otherwise it is a batch and joins none.
    """
    runs: UnionFind[Trace] = UnionFind()
    first_with_key: dict[str, Trace] = {}
    for trace, key in keys.items():
        runs.union(trace, first_with_key.setdefault(key, trace))
    pending = _targets_first({trace: set(targets) - {trace} for trace, targets in links.items()})
    waiting = None
    while waiting != len(pending):
        waiting = len(pending)
        for trace, targets in list(pending.items()):
            if len({runs[target] for target in targets}) == 1:
                runs.union(trace, *(target for target in pending.pop(trace) if target in traces))
    groups: dict[Trace, list[Trace]] = defaultdict(list)
    for trace in traces:
        groups[runs[trace]].append(trace)
    return list(groups.values())


def _targets_first(links: dict[Trace, set[Trace]]) -> dict[Trace, set[Trace]]:
    """In this order, one pass joins a whole chain of traces."""
    gathering = {trace: targets for trace, targets in links.items() if len(targets) > 1}
    graph: nx.DiGraph[Trace] = nx.DiGraph(
        (trace, to) for trace, targets in gathering.items() for to in targets
    )
    single = {trace: targets for trace, targets in links.items() if len(targets) == 1}
    return single | {trace: gathering[trace] for trace in nx.dfs_postorder_nodes(graph) if trace in gathering}


def _distinct(spans: Iterable[Span]) -> dict[tuple[str, str], Span]:
    kept: dict[tuple[str, str], Span] = {}
    for span in spans:
        other = kept.setdefault((span.trace_id, span.span_id), span)
        if other is not span:
            is_copy = replace(span, source=other.source) == other
            preference = attrgetter("source") if is_copy else _preference
            kept[span.trace_id, span.span_id] = min(other, span, key=preference)
    return kept


def _preference(span: Span) -> tuple[int, int, bool, str]:
    """Of two versions the later, fuller one wins, whichever was read first."""
    return -span.end_ns, -len(span.attributes) - len(span.events), not span.failed, repr(span)


def _attach_logs(spans: dict[tuple[str, str], Span], logs: Iterable[LogRecord]) -> None:
    events: dict[SpanKey, dict[str, Event]] = defaultdict(dict)
    for log in logs:
        body = mapping(log.body) or ({"content": log.body} if log.body else {})
        event = Event(log.name, log.time_ns, {**body, **log.attributes})
        events[SpanKey(log.trace_id, log.span_id)][repr(event)] = event
    for key, distinct in events.items():
        if span := spans.get(key):
            ordered = sorted(distinct.values(), key=lambda event: event.time_ns)
            spans[key] = replace(span, events=[*span.events, *ordered])
