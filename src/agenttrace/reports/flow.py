"""The agent flow diagram, for one run or many."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rich.cells import cell_len

from agenttrace.reports.formatting import clip
from agenttrace.reports.graph_layout import Link, Point, Route, Size, lay_out
from agenttrace.reports.safe_text import defused

MAX_AGENTS = 24
MAX_ARROWS = 60
LABEL_CHARS = 28
# Pixels for one character of a name and of a small label. The reader's font is not known here.
NAME_WIDTH, LABEL_WIDTH = 7.8, 6.6


@dataclass(frozen=True, slots=True)
class Arrow:
    sender: str
    receiver: str | None
    """None is the run's answer."""
    label: str
    weight: int = 1
    tone: str = ""
    href: str = ""


@dataclass(frozen=True, slots=True)
class Box:
    name: str
    title: str
    note: str
    tone: str
    size: Size
    centre: Point


@dataclass(frozen=True, slots=True)
class Diagram:
    size: Size
    boxes: list[Box]
    arrows: list[tuple[Arrow, str, Route]]
    """Each with its label as drawn."""
    left_out: int
    """How many arrows did not fit."""


def diagram(notes: Mapping[str, str], arrows: Sequence[Arrow], tones: Mapping[str, str]) -> Diagram | None:
    """`notes` gives each agent's second line, in the order that they first acted."""
    kept = _most_telling(arrows)
    if not any(arrow.receiver is not None for arrow in kept):
        return None
    ends = {end for arrow in kept for end in (arrow.sender, arrow.receiver)}
    names = [name for name in dict.fromkeys([*notes, *sorted(ends - {None}, key=str), None]) if name in ends]
    lines = [("Answer", "") if n is None else (_short(n), _short(notes.get(n, ""))) for n in names]
    sizes = tuple(
        Size(round(max(cell_len(title) * NAME_WIDTH, cell_len(note) * LABEL_WIDTH)) + 26, 46 if note else 30)
        for title, note in lines
    )
    labels = [_short(arrow.label) for arrow in kept]
    links = tuple(
        Link(names.index(a.sender), names.index(a.receiver), round(cell_len(text) * LABEL_WIDTH) + 14)
        for a, text in zip(kept, labels, strict=True)
    )
    layout = lay_out(sizes, links)
    boxes = [
        Box(
            clip(name or title, 200),
            title,
            note,
            "end" if name is None else tones.get(name, ""),
            size,
            centre,
        )
        for name, (title, note), size, centre in zip(names, lines, sizes, layout.centres, strict=True)
    ]
    routed = list(zip(kept, labels, layout.routes, strict=True))
    return Diagram(layout.size, boxes, routed, len(arrows) - len(kept))


def _most_telling(arrows: Sequence[Arrow]) -> list[Arrow]:
    """The lossy arrows and then the busiest, as many as stay readable, in their own order."""
    kept: set[Arrow] = set()
    agents: set[str | None] = set()
    for arrow in sorted(arrows, key=lambda arrow: (not arrow.tone, -arrow.weight)):
        joined = agents | {arrow.sender, arrow.receiver}
        if len(joined) <= MAX_AGENTS and len(kept) < MAX_ARROWS:
            kept.add(arrow)
            agents = joined
    return [arrow for arrow in arrows if arrow in kept]


def _short(text: str) -> str:
    return clip(defused(text), LABEL_CHARS)
