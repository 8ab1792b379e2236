"""The span tree of one run, repaired: orphans, cycles and skewed clocks."""

from dataclasses import dataclass, field

import networkx as nx

from agenttrace.ingest.nodes import Node
from agenttrace.model.spans import Span

# Within one process, a child that starts this little before its parent was only recorded after the fact.
_SAME_CLOCK_SLACK_NS = 10**9
# September 2001. Earlier times count from the start of a recording, where zero is a time like any other.
_REAL_CLOCK_NS = 10**18


@dataclass(slots=True)
class SpanTree:
    nodes: list[Node] = field(default_factory=list)
    """Parents before children, and siblings by time."""
    complete: bool = True
    notes: list[str] = field(default_factory=list)


def build_tree(spans: list[Span]) -> SpanTree:
    tree = SpanTree()
    timed = [Node(span, span.start_ns, max(span.start_ns, span.end_ns)) for span in spans]
    if untimed := _guess_missing_starts(timed):
        tree.notes.append(f"Spans with no start time: {untimed}.")
    timed.sort(key=lambda node: (node.start_ns, node.end_ns, node.span.trace_id, node.span.span_id))
    nodes = {(node.span.trace_id, node.span.span_id): node for node in timed}
    orphans = 0
    for node in nodes.values():
        if node.span.parent_id:
            node.parent = nodes.get((node.span.trace_id, node.span.parent_id))
            if node.parent:
                node.parent.children.append(node)
            else:
                orphans += 1
    if orphans:
        tree.complete = False
        tree.notes.append(f"Spans whose parent is missing: {orphans}.")

    tree.nodes = _preorder([node for node in nodes.values() if node.parent is None])
    if len(tree.nodes) < len(nodes):
        _break_cycles(list(nodes.values()))
        tree.nodes = _preorder([node for node in nodes.values() if node.parent is None])
        tree.complete = False
        tree.notes.append("Some spans were their own ancestors. Each cycle was cut at its earliest span.")
    if shifted := _align_clocks(tree.nodes):
        tree.notes.append(
            f"Spans moved inside their parent, because their clock disagreed with its: {shifted}."
        )
    return tree


def _guess_missing_starts(nodes: list[Node]) -> int:
    """An unset time reads as 1970, which would give the run the wrong length, week and prices."""
    untimed = [node for node in nodes if not node.start_ns]
    times = (time for node in nodes for time in (node.start_ns, node.end_ns) if time > _REAL_CLOCK_NS)
    earliest = min(times, default=0) if untimed else 0
    if not earliest:
        return 0
    starts = {node.span.span_id: node.start_ns for node in nodes}
    parents = {node.span.parent_id for node in nodes}
    for node in untimed:
        with_parent = starts.get(node.span.parent_id or "") or earliest
        node.start_ns = with_parent if node.span.span_id in parents else node.end_ns or with_parent
        node.end_ns = max(node.start_ns, node.end_ns)
    return len(untimed)


def _preorder(roots: list[Node]) -> list[Node]:
    ordered = []
    pending = roots[::-1]
    while pending:
        node = pending.pop()
        node.depth = node.parent.depth + 1 if node.parent else 0
        ordered.append(node)
        pending += reversed(node.children)
    return ordered


def _break_cycles(nodes: list[Node]) -> None:
    graph: nx.DiGraph[Node] = nx.DiGraph((node, node.parent) for node in nodes if node.parent)
    for cycle in nx.strongly_connected_components(graph):
        earliest = min(cycle, key=lambda node: (node.start_ns, node.span.span_id))
        if earliest.parent and earliest.parent in cycle:
            earliest.parent.children.remove(earliest)
            earliest.parent = None


def _align_clocks(nodes: list[Node]) -> int:
    """Shift each subtree that starts before its parent, which no true clock can show."""
    shifts: dict[Node, int] = {}
    moved = 0
    for node in nodes:
        parent = node.parent
        if parent is None:
            continue
        shift = shifts.get(parent, 0)
        early = parent.start_ns - (node.start_ns + shift)
        if early > 0 and (early > _SAME_CLOCK_SLACK_NS or node.span.resource != parent.span.resource):
            spare = (parent.end_ns - parent.start_ns) - (node.end_ns - node.start_ns)
            shift += early + max(spare, 0) // 2
            moved += 1
        elif shift and node.span.resource != parent.span.resource and node.start_ns >= parent.start_ns:
            shift = 0
        if shift:
            shifts[node] = shift
            node.start_ns += shift
            node.end_ns += shift
    return moved
