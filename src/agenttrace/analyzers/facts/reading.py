"""A text with its values, each among the words that say what it is. Everything is worked out on demand."""

import re
from bisect import bisect_left, bisect_right
from functools import cached_property

from agenttrace.analyzers.facts import layout
from agenttrace.analyzers.facts.extract import extract_values
from agenttrace.analyzers.facts.names import name_in_field, names_in
from agenttrace.analyzers.facts.values import Value, same_value
from agenttrace.analyzers.facts.words import Terms, terms
from agenttrace.model.findings import Evidence, excerpt
from agenttrace.model.steps import Step

_ESCAPE = re.compile(r"\\(?:u(?![dD][89a-fA-F])([0-9a-fA-F]{4})|n)")
_ROW_CHARS = 600


class Reading:
    def __init__(self, text: str, step: Step, label: str) -> None:
        self.step = step
        self.label = label
        self._escaped = "\\u" in text
        self.text = (
            _ESCAPE.sub(lambda m: chr(int(m[1], 16)) if m[1] else "\n", text) if "\\" in text else text
        )

    @cached_property
    def values(self) -> list[Value]:
        return extract_values(self.text)

    @cached_property
    def terms(self) -> Terms:
        return terms(self.text)

    @cached_property
    def statements(self) -> list["Statement"]:
        return [Statement(self, row) for row in layout.rows(self.text)]

    @cached_property
    def mentions(self) -> list["Mention"]:
        return [mention for statement in self.statements for mention in statement.mentions]

    @cached_property
    def names(self) -> list["Mention"]:
        return [name for statement in self.statements for name in statement.names]

    @cached_property
    def starts(self) -> list[int]:
        return [value.start for value in self.values]

    def holds(self, value: Value) -> bool:
        return self.find(value) is not None

    def find(self, value: Value) -> str | None:
        """How this text writes `value`, if it does."""
        if value.kind == "name":
            return value.text if self._holds_name(value) else None
        if not value.is_exact:
            return value.text if value.text.lower() in self._lower else None
        return next((said.text for said in self.values if same_value(said, value)), None)

    def evidence(self, mark: str = "", start: int = 0, end: int | None = None) -> Evidence:
        """Quote `text[start:end]` around `mark`."""
        part = self.text[start:end]
        if self._escaped:
            # Only the inside of one string reads the same here as in the trace.
            pieces = re.split(r"[\"']", part)
            part = next((piece for piece in pieces if mark and mark in piece), max(pieces, key=len))
        return Evidence(self.step.span_id, excerpt(part, mark), self.label, mark)

    def _holds_name(self, name: Value) -> bool:
        if name.key in self._lower:
            return True
        words = terms(name.text)
        return len(words) > 1 and len(words & self.terms) > len(words) / 2

    @cached_property
    def _lower(self) -> str:
        return self.text.lower()


class Statement:
    """A sentence, a table's row or a JSON object."""

    def __init__(self, reading: Reading, row: layout.Row) -> None:
        self.reading = reading
        self.row = row
        self.is_record = bool(row.cells)

    @cached_property
    def text(self) -> str:
        if self.is_record and self.row.end - self.row.start > _ROW_CHARS:
            return ", ".join(self.cell_text(cell) for cell in self.cells[:40])
        return self.reading.text[self.row.start : self.row.end]

    @cached_property
    def cells(self) -> list[layout.Cell]:
        return layout.clauses(self.reading.text, self.row)

    @cached_property
    def terms(self) -> Terms:
        """Its own words. A record's keys belong to their fields and are not among them."""
        return terms(" ".join(map(self.cell_text, self.cells)) if self.is_record else self.text)

    @cached_property
    def heading(self) -> Terms:
        return terms(self.row.heading)

    @cached_property
    def context(self) -> Terms:
        """Its words, with its keys or its columns' names."""
        return self.terms | terms(" ".join(cell.column for cell in self.row.cells))

    @cached_property
    def label(self) -> Terms:
        """What the row is about: the words that open it."""
        if self.is_record:
            return terms(
                " ".join(
                    self.cell_text(cell)
                    for cell in self.cells[:2]
                    if cell is self.cells[0] or self.cell_text(cell).strip()[:1].isalpha()
                )
            )
        lead = re.match(r".{1,50}?(?:: |：)", self.text)
        return terms(lead[0]) if lead else frozenset()

    @cached_property
    def mentions(self) -> list["Mention"]:
        found = []
        starts, values = self.reading.starts, self.reading.values
        for cell in self.cells:
            inside = values[bisect_left(starts, cell.start) : bisect_right(starts, cell.end - 1)]
            for n, value in enumerate(inside):
                # The words beside a value reach to the nearest values that could be mistaken for it.
                rivals = [v for v in inside[max(n - 4, 0) : n + 5] if v.kind == value.kind]
                start = max([cell.start, *(v.end for v in rivals if v.end < value.start - 5)])
                end = min([cell.end, *(v.start for v in rivals if v.start > value.end + 5)])
                found.append(Mention(value, self, layout.Cell(start, end, cell.column)))
        return found

    @cached_property
    def names(self) -> list["Mention"]:
        text = self.reading.text
        return [
            Mention(name, self, cell)
            for cell in self.cells
            for name in name_in_field(text, cell.start, cell.end, self.is_record)
            or names_in(text, cell.start, cell.end)
        ]

    def cell_text(self, cell: layout.Cell) -> str:
        return self.reading.text[cell.start : cell.end]

    def evidence(self, mark: str = "") -> Evidence:
        return self.reading.evidence(mark, self.row.start, self.row.end)


class Mention:
    """A value where it stands."""

    def __init__(self, value: Value, statement: Statement, cell: layout.Cell) -> None:
        self.value = value
        self.statement = statement
        self.reading = statement.reading
        self.cell = cell

    @property
    def before(self) -> str:
        return self.reading.text[max(self.cell.start, self.value.start - 100) : self.value.start]

    @property
    def after(self) -> str:
        return self.reading.text[self.value.end : min(self.cell.end, self.value.end + 100)]

    @cached_property
    def near(self) -> Terms:
        """The words of its clause, or its column's name."""
        return terms(f"{self.cell.column} {self.before} {self.after}")

    @cached_property
    def context(self) -> Terms:
        return self.near | self.statement.terms | self.statement.heading

    def closeness(self, term: str) -> float:
        if term in self.near:
            return 1.0
        if term in self.statement.label:
            return 0.9
        if term in self.statement.terms:
            return 0.55
        return 0.4 if term in self.statement.heading else 0.0

    def evidence(self) -> Evidence:
        return self.statement.evidence(self.value.text)
