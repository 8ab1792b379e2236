"""Places boxes and arrows with Graphviz. It is given sizes only, so no trace text is ever parsed as DOT."""

import math
from dataclasses import dataclass
from functools import lru_cache
from threading import Lock
from typing import NamedTuple

MAX_WIDTH = 1150
MARGIN = 6
POINTS_PER_INCH = 72
# An empty cell keeps a label's room, whatever fonts this machine has.
LABEL_ROOM = '<<table fixedsize="true" width="{}" height="24"><tr><td></td></tr></table>>'

# Graphviz keeps global state, and the collector renders pages on several threads.
_graphviz = Lock()


class Size(NamedTuple):
    width: int
    height: int


class Point(NamedTuple):
    x: float
    y: float


class Link(NamedTuple):
    """An arrow between two boxes, named by their positions, with room for a label."""

    tail: int
    head: int
    label_width: int


class Route(NamedTuple):
    line: str
    """SVG path data, as is `arrowhead`."""
    arrowhead: str
    label: Point


@dataclass(frozen=True, slots=True)
class Layout:
    size: Size
    centres: list[Point]
    routes: list[Route]


@lru_cache(maxsize=256)
def lay_out(boxes: tuple[Size, ...], links: tuple[Link, ...]) -> Layout:
    """From left to right, or from top to bottom where that is too wide for a page."""
    across = _lay_out(boxes, links, "LR", 0.6)
    if across.size.width <= MAX_WIDTH:
        return across
    down = _lay_out(boxes, links, "TB", 0.4)
    return min(across, down, key=lambda layout: layout.size.width)


def _lay_out(boxes: tuple[Size, ...], links: tuple[Link, ...], direction: str, spacing: float) -> Layout:
    from pygraphviz import AGraph

    with (
        _graphviz,
        AGraph(directed=True, strict=False, rankdir=direction, ranksep=spacing, nodesep=0.2) as graph,
    ):
        graph.node_attr.update(shape="box", fixedsize="true", label="")
        for index, (width, height) in enumerate(boxes):
            graph.add_node(index, width=width / POINTS_PER_INCH, height=height / POINTS_PER_INCH)
        for index, (tail, head, label_width) in enumerate(links):
            graph.add_edge(tail, head, key=index, label=LABEL_ROOM.format(label_width))
        graph.layout("dot")
        left, bottom, right, top = map(float, graph.graph_attr["bb"].split(","))

        def point(text: str) -> Point:
            x, y = map(float, text.split(",")[-2:])
            return Point(round(x - left + MARGIN, 1), round(top - y + MARGIN, 1))

        edges = [graph.get_edge(link.tail, link.head, index).attr for index, link in enumerate(links)]
        return Layout(
            size=Size(math.ceil(right - left) + 2 * MARGIN, math.ceil(top - bottom) + 2 * MARGIN),
            centres=[point(graph.get_node(index).attr["pos"]) for index in range(len(boxes))],
            routes=[_route(list(map(point, edge["pos"].split())), point(edge["lp"])) for edge in edges],
        )


def _route(points: list[Point], label: Point) -> Route:
    """Graphviz gives the arrow's tip, then the start and the Bézier points of the line."""
    tip, start, *curve = points
    base = curve[-1]
    dx, dy = (tip.y - base.y) * 0.4, (base.x - tip.x) * 0.4
    corners = (tip, (base.x + dx, base.y + dy), (base.x - dx, base.y - dy))
    return Route(
        line=f"M{start.x} {start.y}C" + " ".join(f"{x} {y}" for x, y in curve),
        arrowhead="M" + " ".join(f"{x:.1f} {y:.1f}" for x, y in corners) + "Z",
        label=label,
    )
