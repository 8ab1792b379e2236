"""Quotes, split into the pieces that are marked and those that are not."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from agenttrace.model.findings import Evidence, excerpt

MAX_QUOTES = 4
QUOTE_CHARS = 600
ALIKE = 0.6
"""Two quotes that share less than this are different texts, and marking each difference would say nothing."""

_TOKEN = re.compile(r"[0-9A-Za-zÀ-ɏ]+(?:[.,:]\d+)*|.", re.DOTALL)


class Piece(NamedTuple):
    text: str
    marked: bool = False


class Quote(NamedTuple):
    evidence: Evidence
    pieces: list[Piece]
    lacks: str = ""
    """The value that the quote beside this one has, and this one does not."""


def quotes(evidence: Sequence[Evidence], fact: str | None = None) -> list[Quote]:
    """Mark what the rule pointed at or, in two near copies with no mark, the words that differ."""
    shown = evidence[:MAX_QUOTES]
    texts = [excerpt(item.quote, item.mark, QUOTE_CHARS) for item in shown]
    if len(shown) == 2 and not any(item.mark for item in shown):
        return list(map(Quote, shown, _differences(*texts)))
    value = fact if fact and len(shown) == 2 else ""
    return [
        Quote(item, marked(text, item.mark), "" if item.mark or value in text else value)
        for item, text in zip(shown, texts, strict=True)
    ]


def marked(text: str, mark: str) -> list[Piece]:
    if not mark:
        return [Piece(text)]
    # "40" is the one in "40 rooms", not the one in "1400", wherever the text has both.
    whole = re.search(rf"(?<![0-9A-Za-z]){re.escape(mark)}(?![0-9A-Za-z])", text)
    start = whole.start() if whole else text.find(mark)
    return split(text, [(start, start + len(mark))] if start >= 0 else [])


def split(text: str, ranges: Iterable[tuple[int, int]]) -> list[Piece]:
    """`text` in pieces, with `ranges` marked. They may overlap."""
    pieces, reached = [], 0
    for start, end in sorted(ranges):
        start = max(start, reached)
        pieces += [Piece(text[reached:start]), Piece(text[start:end], True)]
        reached = max(reached, end)
    return [piece for piece in (*pieces, Piece(text[reached:])) if piece.text]


def _differences(first: str, second: str) -> list[list[Piece]]:
    left, right = _TOKEN.findall(first), _TOKEN.findall(second)
    changes = SequenceMatcher(str.isspace, left, right, autojunk=False).get_opcodes()
    sides = [
        [Piece("".join(left[i:j]), tag != "equal") for tag, i, j, _, _ in changes if j > i],
        [Piece("".join(right[i:j]), tag != "equal") for tag, _, _, i, j in changes if j > i],
    ]
    shared = sum(len(piece.text) for piece in sides[0] if not piece.marked)
    return sides if shared >= ALIKE * max(len(first), len(second)) else [[Piece(first)], [Piece(second)]]
