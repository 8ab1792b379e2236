"""Cuts a text into rows and cells: sentences and clauses, table rows, or JSON objects and fields."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import NamedTuple

Span = tuple[int, int]


class Cell(NamedTuple):
    start: int
    end: int
    column: str = ""
    """The table's header or the JSON key."""


@dataclass(slots=True, eq=False)
class Row:
    start: int
    end: int
    heading: str = ""
    """What stands over the row: a section's title, the start of its line, or the keys above an object."""
    cells: list[Cell] = field(default_factory=list)
    """Empty for prose, which `clauses` cuts when it is needed."""


_LINE = re.compile(r"\S[^\n]*")
_SENTENCE_END = re.compile(
    r"[.!?。！？](?:(?=\s)(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Dr|Mr|Ms|St|No|vs)\.)(?<!\bMrs\.)(?<!e\.g\.)"
    r"(?<!i\.e\.)\s+(?![a-z]+\.)|(?<![.!?]))"
)
_CLAUSE_END = re.compile(
    r"[,;](?=\s)(?! \d{4}\b(?!\W\d))|[，；、|｜]| (?:and|but|while|whereas|because|[-–—]) "
)
_DELIMITERS = [re.compile(p) for p in (r"[|｜]", r"\t", r" {2,}", r"(?<!\d),|,(?!\d{3}(?!\d))", ",", ";")]
_JSON_START = re.compile(r"""\s*(?:[\w ]{1,20}+:\s*)?(?:\[\s*)*(?:\{\s*["']|\[\s*")""")
_JSON_TOKEN = re.compile(r"""("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[^\s,:\[\]{}"']+)(\s*:)?|[{}]""", re.S)
_FIGURE = re.compile(r"\W*(?!(?:19|20)\d\d\b)\d[\d.,:]*\W*$")
_COMMA_IN_FIGURES = re.compile(r",\d\d\d")
_NOT_A_HEADER = re.compile(r'\d,\d|, |"|,$')
_LEAD = re.compile(r"[^.。]{1,50}?(?:: |：)")
_PROSE_FIELD_CHARS = 60


def with_bars(text: str) -> str:
    """The text with bars for the commas of CSV, which would otherwise read as thousands: "7,200,40"."""
    if "\n" not in text or not _COMMA_IN_FIGURES.search(text):
        return text
    lines = text.split("\n")
    commas = 0
    for n, line in enumerate(lines):
        count = line.count(",")
        if count != commas:
            is_header = count and n + 1 < len(lines) and lines[n + 1].count(",") == count
            commas = count if is_header and not _NOT_A_HEADER.search(line) else 0
        if commas:
            lines[n] = line.replace(",", "|")
    return "\n".join(lines)


def rows(text: str) -> list[Row]:
    return list(_json_rows(text)) if _JSON_START.match(text) else _text_rows(text, 0, len(text), "")


def _sentences(text: str, start: int, end: int) -> Iterator[Span]:
    for stop in _SENTENCE_END.finditer(text, start, end):
        # The number of a list item is no sentence.
        if stop.start() - start > 3 or not text[start : stop.start()].isdigit():
            yield start, stop.start() + 1
            start = stop.end()
    if start < end:
        yield start, end


def clauses(text: str, row: Row) -> list[Cell]:
    return row.cells or _cut(text, row.start, row.end, _CLAUSE_END)


def _cut(text: str, start: int, end: int, delimiter: re.Pattern[str]) -> list[Cell]:
    cells = []
    for stop in delimiter.finditer(text, start, end):
        cells.append(Cell(start, stop.start()))
        start = stop.end()
    return [cell for cell in (*cells, Cell(start, end)) if cell.end > cell.start]


def _text_rows(text: str, start: int, end: int, heading: str) -> list[Row]:
    lines = [line.span() for line in _LINE.finditer(text, start, end) if line[0].strip("|-:+= ")]
    if len(lines) == 1:
        return _line_rows(text, *lines[0], heading)[0]
    found: list[Row] = []
    for shape, group in groupby(lines, key=partial(_shape, text)):
        block = list(group)
        if shape and len(block) > 1 and (table := _table(text, block, shape[0], heading)):
            found += table
            continue
        for first, last in block:
            own, heading = _line_rows(text, first, last, heading)
            found += own
    return found


def _line_rows(text: str, start: int, end: int, heading: str) -> tuple[list[Row], str]:
    """The line's sentences, and the heading of the lines after it."""
    line = text[start:end]
    lead = _LEAD.match(line) if ": " in line or "：" in line else None
    later = f"{heading} {lead[0]}" if lead else heading
    found = [Row(a, b, later if a > start else heading) for a, b in _sentences(text, start, end)]
    is_title = line.rstrip("* ").endswith((":", "：")) or (
        len(line) < 80 and not lead and line[-1] not in ".。"
    )
    return found, line[-120:] if is_title else heading


def _shape(text: str, line: Span) -> tuple[re.Pattern[str], int] | None:
    """The delimiter and the count of cells, if the line could be a table's row."""
    content = text[line[0] : line[1]]
    if len(content) > 400 or (content[-1] in ".。" and "|" not in content):
        return None
    for delimiter in _DELIMITERS:
        if count := len(delimiter.findall(content)):
            # One comma between phrases is punctuation.
            is_prose = count == 1 and delimiter in _DELIMITERS[3:] and content.count(" ") > 2
            return None if is_prose else (delimiter, count)
    return None


def _table(text: str, block: list[Span], delimiter: re.Pattern[str], heading: str) -> list[Row]:
    grid = [_cut(text, start, end, delimiter) for start, end in block]
    header = [text[cell.start : cell.end].strip() for cell in grid[0]]
    headed = not any(
        _FIGURE.match(name) or len(name) > 30 or re.search(r"[:$£€]\s?\d|\d\.\d|: |\d [a-z]", name)
        for name in header
    )
    if not headed:
        is_table = delimiter in _DELIMITERS[:2]
        return [Row(*line, heading, cells) for line, cells in zip(block, grid, strict=True) if is_table]
    return [
        Row(*line, heading, [Cell(c.start, c.end, name) for c, name in zip(cells, header, strict=False)])
        for line, cells in zip(block[1:], grid[1:], strict=True)
    ] + [Row(*block[0], heading)]


def _json_rows(text: str) -> Iterator[Row]:
    # Tokens and not a parse, since quotes need offsets, and results are often cut short or Python's repr.
    open_rows = [Row(0, len(text))]
    key = ""
    keys: list[str] = []
    for token in _JSON_TOKEN.finditer(text):
        row = open_rows[-1]
        if token[0] == "{":
            names = " ".join(text[c.start : c.end] for c in row.cells[:2] if text[c.start - 1] in "\"'")
            open_rows.append(Row(token.start(), len(text), f"{row.heading} {names} {key}"[-120:]))
            keys.append(key)
        elif token[0] == "}":
            if keys:
                row.end, key = token.end(), keys.pop()
                yield from [open_rows.pop()][: len(row.cells)]
        elif token[2]:
            key = token[1].strip("\"'")
        else:
            quoted = token[1][0] in "\"'"
            start, end = token.start(1) + quoted, token.end(1) - quoted
            if end - start > _PROSE_FIELD_CHARS or "\n" in token[1]:
                yield from _text_rows(text, start, end, key)
            else:
                row.cells.append(Cell(start, end, key))
    yield from (row for row in open_rows if row.cells)
