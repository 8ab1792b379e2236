"""Finds the trace that a model call belongs to, where a second instrumentor made it a trace of its own.

LangChain's instrumentor does not set the current span, so the model client's finds no parent.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping

from agenttrace.ingest.values import count
from agenttrace.model.spans import Span

_INPUT = ("llm.token_count.prompt", "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens")
_OUTPUT = ("llm.token_count.completion", "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens")
# The call's own span, and those of its HTTP requests.
MOST_SPANS = 4
_MOST_CANDIDATES = 32

_Counts = tuple[int | None, int | None]


def homes_of_stray_calls(by_trace: Mapping[str, list[Span]]) -> dict[str, str]:
    """A stray's home holds another instrumentor's span with the same counts, around it in one process."""
    strays: dict[_Counts, list[Span]] = defaultdict(list)
    for spans in by_trace.values():
        counted = [span for span in spans if any(_counts(span))] if len(spans) <= MOST_SPANS else []
        if len(counted) == 1 and not counted[0].parent_id:
            strays[_counts(counted[0])].append(counted[0])
    if not strays:
        return {}
    for alike in strays.values():
        alike.sort(key=_order)
    homes: dict[str, str] = {}
    hosts = [span for spans in by_trace.values() for span in spans if _counts(span) in strays]
    for host in sorted(hosts, key=_order):
        alike = strays[_counts(host)]
        start = bisect_left(alike, host.start_ns, key=lambda span: span.start_ns)
        for stray in alike[start : start + _MOST_CANDIDATES]:
            is_second_view = stray.scope != host.scope and stray.resource == host.resource
            if is_second_view and stray.end_ns <= host.end_ns and stray.trace_id not in homes:
                homes[stray.trace_id] = host.trace_id
                break
    return homes


def _counts(span: Span) -> _Counts:
    return count(span.attributes, *_INPUT), count(span.attributes, *_OUTPUT)


def _order(span: Span) -> tuple[int, str, str]:
    return span.start_ns, span.trace_id, span.span_id
