"""Counts every model call and every token once, however many spans describe them."""

from collections import defaultdict
from dataclasses import fields

from agenttrace.ingest.nodes import CallRecord, Node
from agenttrace.model.steps import Request, Usage

_CUT_OFF = {"continuation", "length", "max_output_tokens", "max_tokens", "model_context_window_exceeded"}
_CALL_FIELDS = ("model", "provider", "service_tier", "response_id", "finish_reason")
_USAGE_FIELDS = tuple(item.name for item in fields(Usage))
_REQUEST_FIELDS = tuple(item.name for item in fields(Request))

_Calls = list[tuple[Node, CallRecord]]


def count_calls_once(nodes: list[Node]) -> None:
    """Leave exactly one node of kind "model" for each call, holding what all its spans knew."""
    for node in nodes:
        if node.call:
            _normalise(node.call)
    _drop_wrappers(nodes)
    _merge_same_response(_calls(nodes))
    _merge_twins(_calls(nodes))


def _calls(nodes: list[Node]) -> _Calls:
    return [(node, node.call) for node in nodes if node.kind == "model" and node.call]


def _normalise(call: CallRecord) -> None:
    """Make input include the cache and output include the reasoning, where the counts show they do not."""
    if call.finish_reason:
        reason = call.finish_reason.lower().rpartition(".")[2]
        call.finish_reason = "length" if reason in _CUT_OFF else reason
    if call.request.effort:
        call.request.effort = call.request.effort.lower()
    usage = call.usage
    cache = (usage.cached_tokens or 0) + (usage.cache_write_tokens or 0)
    reasoning = usage.reasoning_tokens or 0
    if not (usage.total_tokens or cache or reasoning):
        # No real call is free: zeros are what some instrumentors write when a stream had no usage.
        call.usage = Usage(reasoning_estimate=usage.reasoning_estimate)
        return
    extra = (call.total_tokens or 0) - (usage.total_tokens or 0)
    if usage.input_tokens is not None and (cache > usage.input_tokens or extra in (cache, cache + reasoning)):
        usage.input_tokens += cache
        extra -= cache
    if usage.output_tokens is None:
        return
    if reasoning > usage.output_tokens or (reasoning and extra >= reasoning):
        usage.output_tokens += reasoning
    elif (
        extra > 0 and usage.input_tokens and usage.reasoning_tokens is None and "gemini" in (call.model or "")
    ):
        # Gemini's total holds the thoughts, which are billed as output, even where no attribute counts them.
        usage.output_tokens += extra
        usage.reasoning_estimate = extra


def _drop_wrappers(nodes: list[Node]) -> None:
    # For each node, the calls beneath it: its own, and those that a tool or an agent made.
    own: dict[Node, _Calls] = defaultdict(list)
    beneath: dict[Node, int] = defaultdict(int)
    for node in reversed(nodes):
        inner, tokens = own.pop(node, []), beneath.pop(node, None)
        if node.kind == "model" and node.call:
            if inner:
                _absorb(max(inner, key=lambda pair: pair[0].end_ns)[1], node, wraps=inner)
            elif tokens is not None and node.call.usage.total_tokens in (None, tokens):
                node.kind, node.call = "other", None
            else:
                inner, tokens = [(node, node.call)], (tokens or 0) + (node.call.usage.total_tokens or 0)
        if node.parent and tokens is not None:
            beneath[node.parent] += tokens
            if node.kind not in ("tool", "agent"):
                own[node.parent] += inner
    _count_opaque_agents(nodes)


def _count_opaque_agents(nodes: list[Node]) -> None:
    """An agent span restates its calls' usage. With no such call recorded, it is the only account."""
    if any(node.kind == "model" and node.call and node.call.usage.total_tokens for node in nodes):
        return
    accounted: set[Node] = set()
    for node in reversed(nodes):
        if node.kind == "agent" and node not in accounted and node.call and node.call.usage.total_tokens:
            node.kind = "model"
            node.note = "An agent span gave usage but no model calls. Its total is counted as one call."
        if node.parent and (node.kind == "model" or node in accounted):
            accounted.add(node.parent)


def _merge_same_response(calls: _Calls) -> None:
    seen: dict[str, tuple[Node, CallRecord]] = {}
    for node, call in calls:
        if call.response_id is None:
            continue
        other, other_call = seen.setdefault(call.response_id, (node, call))
        if other is node:
            continue
        # Some gateways and local servers give every response one id, so the id alone is not proof.
        two_views = other.span.scope != node.span.scope and _overlap(node, other) > 0
        same_prompt = call.inputs == other_call.inputs or not (call.inputs and other_call.inputs)
        same_usage = call.usage.total_tokens in (None, other_call.usage.total_tokens)
        if two_views or (same_prompt and same_usage):
            seen[call.response_id] = _merge((other, other_call), (node, call))


def _merge_twins(calls: _Calls) -> None:
    """Two instrumentors' spans of one call, where at least one of them has no response id."""
    if len({node.span.scope for node, _ in calls}) < 2:
        return
    open_calls: _Calls = []
    for node, call in sorted(calls, key=lambda pair: pair[0].start_ns):
        open_calls = [pair for pair in open_calls if pair[0].end_ns >= node.start_ns]
        twins = [pair for pair in open_calls if _are_twins(node, call, *pair)]
        if twins:
            twin = max(twins, key=lambda pair: _overlap(node, pair[0]))
            open_calls.remove(twin)
            _merge(twin, (node, call))
        else:
            open_calls.append((node, call))


def _are_twins(node: Node, call: CallRecord, other: Node, other_call: CallRecord) -> bool:
    if node.span.scope == other.span.scope or (call.response_id and other_call.response_id):
        return False
    if _overlap(node, other) < 0.5:
        return False
    if call.usage.total_tokens and other_call.usage.total_tokens:
        counts = (call.usage.input_tokens, call.usage.output_tokens)
        return counts == (other_call.usage.input_tokens, other_call.usage.output_tokens)
    if call.inputs and other_call.inputs:
        return call.inputs[-1].text == other_call.inputs[-1].text
    return node.parent is other.parent and _overlap(node, other) > 0.9


def _overlap(a: Node, b: Node) -> float:
    """The share of their joint time in which both spans were open."""
    joint = max(a.end_ns, b.end_ns) - min(a.start_ns, b.start_ns)
    return (min(a.end_ns, b.end_ns) - max(a.start_ns, b.start_ns)) / joint if joint else 1.0


def _merge(a: tuple[Node, CallRecord], b: tuple[Node, CallRecord]) -> tuple[Node, CallRecord]:
    """Keep the span that sits deeper, since it is the one that knows its agent."""
    kept, dropped = (b, a) if b[0].depth > a[0].depth else (a, b)
    kept[0].agent = kept[0].agent or dropped[0].agent
    kept[0].error, dropped[0].error = kept[0].error or dropped[0].error, None
    _absorb(kept[1], dropped[0], wraps=[kept])
    return kept


def _absorb(call: CallRecord, other: Node, wraps: _Calls) -> None:
    """Fill in `call` from another span's account of it, and stop counting that span."""
    known = other.call
    other.kind, other.call = "other", None
    if known is None:
        return
    for _, each in wraps:
        _fill(each.request, known.request, _REQUEST_FIELDS)
    if len(wraps) > 1 and any(each.usage.total_tokens for _, each in wraps if each is not call):
        return
    _fill(call, known, _CALL_FIELDS)
    if (known.usage.cached_tokens or 0) > (call.usage.cached_tokens or 0):
        # The account that knows of the cache is also the one whose input includes it.
        call.usage.cached_tokens = known.usage.cached_tokens
        call.usage.input_tokens = max(call.usage.input_tokens or 0, known.usage.input_tokens or 0)
    _fill(call.usage, known.usage, _USAGE_FIELDS)
    if known.inputs and (
        not call.inputs or (call.gap and not known.gap and len(known.inputs) >= len(call.inputs))
    ):
        call.inputs, call.gap = known.inputs, known.gap
    call.outputs = call.outputs or known.outputs


def _fill(target: object, source: object, names: tuple[str, ...]) -> None:
    for name in names:
        if getattr(target, name) in (None, (), []):
            setattr(target, name, getattr(source, name))
