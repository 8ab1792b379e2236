"""Counts every model call and every token once, however many spans describe them."""

from bisect import bisect_left
from collections import defaultdict, deque
from itertools import accumulate

from agenttrace.ingest.accounts import cache_tokens, complete, complete_request, complete_usage, normalise
from agenttrace.ingest.nodes import CallRecord, Node

# Two spans of one call start together, so few calls lie between them even in a wide run.
_TWIN_LOOK_BACK = 32
_AS_ONE_CALL = "An agent span gave usage but no model calls. Its total is counted as one call."
_ON_LAST_CALL = "An agent span gave usage and its model calls gave none. Its total is counted on the last."

_Call = tuple[Node, CallRecord]


def count_calls_once(nodes: list[Node]) -> None:
    """Leave exactly one node of kind "model" for each call, holding what all its spans knew."""
    for node in nodes:
        if node.call:
            normalise(node.call)
    _drop_wrappers(nodes)
    _merge_same_response(nodes)
    _merge_twins(_calls(nodes))
    _count_unexplained_totals(nodes)


def _calls(nodes: list[Node]) -> list[_Call]:
    return [(node, node.call) for node in nodes if node.kind == "model" and node.call]


def _drop_wrappers(nodes: list[Node]) -> None:
    # For each node, the calls beneath it: its own, and the tokens of those and of tools' and agents' too.
    own: dict[Node, list[_Call]] = defaultdict(list)
    beneath: dict[Node, int] = defaultdict(int)
    for node in reversed(nodes):
        inner, tokens = own.pop(node, []), beneath.pop(node, None)
        if node.kind == "model" and (call := node.call):
            # An embedding inside a chat call, as a semantic cache makes, is a call of its own.
            if wrapped := [pair for pair in inner if pair[1].is_embedding == call.is_embedding]:
                _unwrap(call, wrapped)
                node.kind, node.call = "other", None
            elif tokens is not None and call.usage.total_tokens in (None, tokens):
                node.kind, node.call = "other", None
            else:
                inner, tokens = [(node, call)], (tokens or 0) + (call.usage.total_tokens or 0)
        if node.parent and tokens is not None:
            beneath[node.parent] += tokens
            if node.kind not in ("tool", "agent"):
                own[node.parent] += inner


def _unwrap(wrapper: CallRecord, wrapped: list[_Call]) -> None:
    _, last = max(wrapped, key=lambda pair: pair[0].end_ns)
    for _, call in wrapped:
        complete_request(call, wrapper)
    if not any(call.usage.total_tokens for _, call in wrapped if call is not last):
        complete(last, wrapper)


def _count_unexplained_totals(nodes: list[Node]) -> None:
    """An agent span restates its calls' usage. Where no call gave any, it is the only account."""
    counted: set[Node | None] = set()
    last_call: dict[Node | None, _Call] = {}
    neighbours: _CountedCalls | None = None
    for node in reversed(nodes):
        call = node.call
        if call and call.usage.total_tokens and node.kind in ("agent", "workflow") and node not in counted:
            neighbours = neighbours or _CountedCalls(nodes)
            if not neighbours.may_explain(node, call.usage.total_tokens):
                _count_total(node, call, last_call.get(node))
                counted.add(node)
        if call and node.kind == "model":
            last_call[node] = node, call
            if call.usage.total_tokens:
                counted.add(node)
        if node in counted:
            counted.add(node.parent)
        if node in last_call:
            last_call.setdefault(node.parent, last_call[node])


def _count_total(agent: Node, total: CallRecord, last: _Call | None) -> None:
    if last is None:
        agent.kind, agent.note = "model", _AS_ONE_CALL
    else:
        last[1].model = last[1].model or total.model
        complete_usage(last[1].usage, total.usage)
        agent.note = _ON_LAST_CALL


class _CountedCalls:
    """The calls that gave usage. Some instrumentors put them beside the agent's span, not beneath it."""

    def __init__(self, nodes: list[Node]) -> None:
        self._around: dict[Node, str | None] = {}
        for node in nodes:
            self._around[node] = (node.parent.agent or self._around[node.parent]) if node.parent else None
        counted = [(node, tokens) for node, call in _calls(nodes) if (tokens := call.usage.total_tokens)]
        counted.sort(key=lambda pair: pair[0].start_ns)
        self._starts = [node.start_ns for node, _ in counted]
        self._spent = [0, *accumulate(tokens for _, tokens in counted)]
        self._starts_of: dict[str | None, list[int]] = {}
        for node, _ in counted:
            self._starts_of.setdefault(node.agent or self._around[node], []).append(node.start_ns)

    def may_explain(self, agent: Node, tokens: int) -> bool:
        if agent.agent in self._starts_of or (self._starts and not agent.agent):
            return True
        first, end = _during(agent, self._starts)
        if tokens in (self._spent[end] - self._spent[first], self._spent[-1]):
            return True
        unclaimed = (_during(agent, self._starts_of.get(owner, [])) for owner in (self._around[agent], None))
        return any(first < end for first, end in unclaimed)


def _during(node: Node, times: list[int]) -> tuple[int, int]:
    return bisect_left(times, node.start_ns), bisect_left(times, node.end_ns)


def _merge_same_response(nodes: list[Node]) -> None:
    seen: dict[str, _Call] = {}
    for node, call in _calls(nodes):
        if call.response_id is not None:
            other = seen.setdefault(call.response_id, (node, call))
            if other[0] is not node and _is_same_response(node, call, *other):
                seen[call.response_id] = _merge(other, (node, call))
    for node in reversed(nodes):
        if node.kind == "other" and node.call and (made := seen.get(node.call.response_id or "")):
            # A response that was made in the background gives its usage only when it is fetched.
            complete(made[1], node.call)


def _is_same_response(node: Node, call: CallRecord, other: Node, other_call: CallRecord) -> bool:
    """Some gateways and local servers give every response one id, so the id alone is not proof."""
    two_views = (node.span.scope, node.span.resource) != (other.span.scope, other.span.resource)
    if two_views and _overlap(node, other) > 0:
        return True
    same_prompt = call.inputs == other_call.inputs or not (call.inputs and other_call.inputs)
    totals = {call.usage.total_tokens, other_call.usage.total_tokens}
    return same_prompt and len(totals - {None}) < 2


def _merge_twins(calls: list[_Call]) -> None:
    """Two instrumentors' spans of one call, where at least one of them has no response id."""
    if len({node.span.scope for node, _ in calls}) < 2:
        return
    recent: deque[_Call] = deque(maxlen=_TWIN_LOOK_BACK)
    alike: dict[int | None, deque[_Call]] = defaultdict(lambda: deque(maxlen=_TWIN_LOOK_BACK))
    merged: set[Node] = set()
    for node, call in sorted(calls, key=lambda pair: pair[0].start_ns):
        same_count = alike[call.usage.total_tokens]
        running = (p for p in (*recent, *same_count) if p[0].end_ns >= node.start_ns and p[0] not in merged)
        if twins := [pair for pair in running if _are_twins(node, call, *pair)]:
            twin = max(twins, key=lambda pair: _overlap(node, pair[0]))
            merged.add(twin[0])
            _merge(twin, (node, call))
        else:
            recent.append((node, call))
            same_count.append((node, call))


def _are_twins(node: Node, call: CallRecord, other: Node, other_call: CallRecord) -> bool:
    if node.span.scope == other.span.scope or (call.response_id and other_call.response_id):
        return False
    if node.agent and other.agent and node.agent != other.agent:
        return False
    ours, theirs = call.usage, other_call.usage
    if ours.total_tokens and theirs.total_tokens:
        # An instrumentor that is blind to the cache may leave it out of the input.
        same_count = ours.total_tokens - theirs.total_tokens in (0, cache_tokens(ours) - cache_tokens(theirs))
        at_once = node.end_ns <= other.end_ns or _overlap(node, other) >= 0.5
        return same_count and ours.output_tokens == theirs.output_tokens and at_once
    if call.inputs and other_call.inputs:
        return call.inputs[-1].text == other_call.inputs[-1].text and _overlap(node, other) >= 0.5
    return node.parent is other.parent and _overlap(node, other) > 0.9


def _overlap(a: Node, b: Node) -> float:
    """The share of their joint time in which both spans were open."""
    joint = max(a.end_ns, b.end_ns) - min(a.start_ns, b.start_ns)
    return (min(a.end_ns, b.end_ns) - max(a.start_ns, b.start_ns)) / joint if joint else 1.0


def _merge(a: _Call, b: _Call) -> _Call:
    """Keep the span that sits deeper, since it is the one that knows its agent."""
    (kept, call), (dropped, known) = (b, a) if b[0].depth > a[0].depth else (a, b)
    kept.agent = kept.agent or dropped.agent
    kept.error, dropped.error = kept.error or dropped.error, None
    dropped.kind, dropped.call = "other", None
    complete(call, known)
    return kept, call
