"""A text with its values, each among the words that say what it is. Everything is worked out on demand."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace
from itertools import repeat
from operator import contains

from propcache.api import cached_property

from agenttrace.analyzers.facts import layout
from agenttrace.analyzers.facts.extract import extract_values
from agenttrace.analyzers.facts.names import name_in_field, names_in
from agenttrace.analyzers.facts.units import unit_in_key
from agenttrace.analyzers.facts.values import Value, kind_of, same_value
from agenttrace.analyzers.facts.words import Terms, terms
from agenttrace.model.findings import Evidence, excerpt
from agenttrace.model.steps import Step
from agenttrace.patterns import Phrase

_ESCAPE = re.compile(r"\\(?:u(?![dD][89a-fA-F])([0-9a-fA-F]{4})|n)")
_BY = Phrase(r"\b(?:by|before|no later than):? $")
_KEY = re.compile("[=:：]")
_LEAD = re.compile(r".{1,50}?(?:: |：)")
_ROW_CHARS = 600


class Reading:
    def __init__(self, text: str, step: Step, label: str) -> None:
        self.step = step
        self.label = label
        self._found: dict[Value, str | None] = {}
        self.text, self._escaped = text, False
        if "\\" in text:
            self._escaped = "\\u" in text
            self.text = _ESCAPE.sub(lambda m: chr(int(m[1], 16)) if m[1] else "\n", text)

    @cached_property
    def values(self) -> list[Value]:
        return extract_values(self._delimited)

    @cached_property
    def _delimited(self) -> str:
        return layout.with_bars(self.text)

    @cached_property
    def terms(self) -> Terms:
        return terms(self.text)

    @cached_property
    def rows(self) -> list[layout.Row]:
        return layout.rows(self._delimited)

    @cached_property
    def statements(self) -> list["Statement"]:
        return [Statement(self, row) for row in self.rows]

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
        if value not in self._found:
            self._found[value] = next((said.text for said in self.values if same_value(said, value)), None)
        return self._found[value]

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
        parts = name.text.split()
        # A person goes by a first name or a surname. "Studio B" does not go by "Studio".
        if (
            len(parts[-1]) > 1
            and parts[-1].istitle()
            and any(len(part) > 4 and part in self.text for part in (parts[0], parts[-1]))
        ):
            return True
        words = terms(name.text)
        return (len(words) > 1 or name.text.islower()) and len(words & self.terms) > len(words) / 2

    @cached_property
    def _lower(self) -> str:
        return self.text.lower()


class Statement:
    """A sentence, a table's row or a JSON object."""

    def __init__(self, reading: Reading, row: layout.Row) -> None:
        self.reading = reading
        self.row = row
        self.is_record = bool(row.cells)
        if self.is_record and row.end - row.start > _ROW_CHARS:
            self.text = ", ".join(map(self.cell_text, row.cells[:40]))
        else:
            self.text = reading.text[row.start : row.end]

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
        if not self.is_record:
            return self.terms
        return self.terms | terms(" ".join(cell.column for cell in self.row.cells))

    @cached_property
    def label(self) -> Terms:
        """What the row is about: the words that open it."""
        if self.is_record:
            texts = [self.cell_text(cell).strip() for cell in self.cells[:3]]
            return terms(" ".join([texts[0], *(t for t in texts[1:] if not re.search(r"\d", t))]))
        lead = _LEAD.match(self.text)
        return terms(lead[0]) if lead else frozenset()

    @cached_property
    def mentions(self) -> list["Mention"]:
        found: list[Mention] = []
        starts, values = self.reading.starts, self.reading.values
        if bisect_left(starts, self.row.start) == bisect_left(starts, self.row.end):
            return found
        for n, cell in enumerate(self.cells):
            inside = values[bisect_left(starts, cell.start) : bisect_left(starts, cell.end)]
            for i, value in enumerate(inside):
                # The words beside a value reach to the nearest values that could be mistaken for it.
                start, end = self._reach(n, value), cell.end
                for other in inside[max(i - 4, 0) : i + 5] if len(inside) > 1 else ():
                    if other.kind == value.kind and other.end < value.start - 5:
                        start = other.end
                    elif other.kind == value.kind and other.start > value.end + 5:
                        end = min(end, other.start)
                if cell.column and value.kind == "number":
                    value = _with_unit(value, cell.column, self.row.heading)
                found.append(Mention(value, self, layout.Cell(start, end, cell.column)))
        return found

    @cached_property
    def names(self) -> list["Mention"]:
        text = self.reading.text
        return [
            Mention(name, self, layout.Cell(self._reach(n, name), cell.end, cell.column))
            for n, cell in enumerate(self.cells)
            for name in name_in_field(text, cell.start, cell.end, self.is_record)
            or names_in(text, cell.start, cell.end)
        ]

    def _reach(self, n: int, value: Value) -> int:
        """Where the value's words start. In "the total, $40" they are in the clause before."""
        cell = self.cells[n]
        if n == 0 or self.is_record or value.start - cell.start > 1:
            return cell.start
        previous = self.cells[n - 1]
        return cell.start if re.search(r"\d", self.cell_text(previous)) else previous.start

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
        own = self.value.text.partition("-")[0] if self.value.kind == "id" and "-" in self.value.text else ""
        if self.value.kind in ("date", "time") and (_BY.search(self.before) or self.after[:1] == "前"):
            own = "deadline"
        return terms(f"{self.cell.column} {self.before} {own} {self.after}")

    @cached_property
    def tag(self) -> Terms:
        """The words that name it: its key, or the nearest word on either side."""
        if self.cell.column:
            return terms(self.cell.column)
        before = [terms(word if word.isascii() else word[-5:]) for word in self.before.split()[-3:]]
        after = [word for word in self.after.split()[:1] if self.value.amount and not _KEY.search(word)]
        return next(filter(None, reversed(before)), frozenset()).union(
            *(terms(word if word.isascii() else word[:2]) for word in after)
        )

    @cached_property
    def context(self) -> Terms:
        return self.near | self.statement.terms | self.statement.heading

    def closeness(self, term: str) -> float:
        if term in self.near:
            return 1.0
        if term in self.statement.label:
            return 0.9
        if term in self.statement.terms:
            return 0.45
        return 0.35 if term in self.statement.heading else 0.0

    def evidence(self) -> Evidence:
        return self.statement.evidence(self.value.text)


def _with_unit(value: Value, column: str, heading: str) -> Value:
    unit = None if value.is_year else unit_in_key(column) or ("_" in heading and unit_in_key(heading)) or None
    return replace(value, kind=kind_of(unit), unit=unit) if unit else value


def is_copied(statement: Statement, texts: Iterable[str]) -> bool:
    """Whether a whole sentence stands word for word in one of the texts."""
    sentence = statement.text
    return len(sentence) > 20 and any(map(contains, texts, repeat(sentence)))
