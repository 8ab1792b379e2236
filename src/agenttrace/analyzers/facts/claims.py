"""Checks each value that an agent states against what the run had read by then."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from propcache.api import cached_property

from agenttrace.analyzers.facts.asks import Ask
from agenttrace.analyzers.facts.changes import (
    original_of,
    reversed_statement,
    right_neighbour,
    swapped_word,
    with_other_terms,
)
from agenttrace.analyzers.facts.derive import is_derived
from agenttrace.analyzers.facts.phrases import CALCULATE, LOOSE_AMOUNT, NEGATION, SUPPOSITION, WORKED_OUT
from agenttrace.analyzers.facts.reading import Mention, Reading, Statement, is_copied
from agenttrace.analyzers.facts.record import record
from agenttrace.analyzers.facts.stages import Stage, question_of, stages
from agenttrace.analyzers.facts.values import Value, same_value
from agenttrace.analyzers.facts.words import Terms, terms, wordy
from agenttrace.model.run import Run, per_run
from agenttrace.patterns import Phrase

Fault = Literal["changed", "misplaced", "unsupported"]

_MAX_CLAIMS = 30
_MAX_STATEMENTS = 60
_TWO_CAPITALS = re.compile(r"[A-Z]\w*\.? [A-Z]")
_MAX_STUDIED_CHARS = 12_000
_CODE = re.compile(r"```.*?(?:```|$)", re.S)
_EQUATION = re.compile(r"[=≈] ?\W?$|\d ?[×*/+÷] ?\W?$")
_ZONE = Phrase(
    r"\b(?:UTC|GMT|[ECMP][SD]?T|BST|CES?T|JST|IST|AE[SD]T|(?:local|your) time)\b|时区|北京时间|当地时间|\dZ\b"
)
_CITED = Phrase(
    r"(?:according to|(?:\w{3}ed|written|study) by|(?:published|cited) in|contact"
    r"|ask for) (?:the )?$",
    re.I,
)
_TITLES = terms("Dr Mr Ms Mrs Miss Prof Professor Doctor")
_FACTORS = {
    "money": (100, 1e-3),
    "duration": (60, 1000, 3600, 86_400),
    "data": (2**10, 2**20, 2**30, 1e6, 1e9),
}
_TERM = re.compile(r"\d+-?[a-z-]+|FY\d+|[A-Za-z][a-z]+-\d\d?s?")
_FIGURE = re.compile(r"\d+(?:\.\d+)?")
_SECTION = re.compile(r"(?:clause|section|article|§|regulation) ?$", re.I)


@dataclass(frozen=True, slots=True)
class Claim:
    stage: Stage
    said: Mention
    fault: Fault
    original: Mention | None = None


@per_run
def faulty_claims(run: Run) -> list[Claim]:
    """Each at the agent that first said it."""
    return [claim for checker in _checkers(run) for claim in checker.claims()]


def unread_claims(run: Run, *, for_changes: bool = False) -> Iterator[str]:
    """Each size limit that left values unchecked."""
    for checker in _checkers(run):
        agent = checker.stage.agent
        if len(checker.values) > _MAX_CLAIMS or len(checker.reply.statements) > _MAX_STATEMENTS:
            yield f"{agent} was checked only up to {_MAX_CLAIMS} values and {_MAX_STATEMENTS} sentences"
        if for_changes and checker.values and not checker.is_small:
            yield f"{agent} read more than {_MAX_STUDIED_CHARS:,} characters, too much to check rows"


@per_run
def _checkers(run: Run) -> list["_Checker"]:
    is_grounded = any(stage.found for stage in stages(run)) or any(
        c.is_work and c.text for c in run.tool_calls
    )
    # A transcript may leave out an agent's tools, so only results in plain view can be held against it.
    return [
        _Checker(run, stage, is_grounded)
        for stage in stages(run)
        if stage.found or ((is_grounded or stage.heard) and not run.is_transcript)
    ]


class _Checker:
    def __init__(self, run: Run, stage: Stage, is_grounded: bool) -> None:
        self.run, self.stage, self.is_grounded = run, stage, is_grounded
        self.reply = stage.reply
        self.told = list(
            dict.fromkeys([stage.brief, question_of(run), *(other.reply for other in stage.heard)])
        )
        self.is_small = sum(len(source.text) for source in stage.sources) <= _MAX_STUDIED_CHARS

    @cached_property
    def own(self) -> list[Statement]:
        """Its sentences. One that was copied word for word can be neither changed nor made up."""
        read = [source.text for source in (*self.stage.sources, *self.told)]
        code = [block.span() for block in _CODE.finditer(self.reply.text)]
        return [
            s
            for s in self.reply.statements[:_MAX_STATEMENTS]
            if not (is_copied(s, read) or any(start <= s.row.start < end for start, end in code))
        ]

    @cached_property
    def values(self) -> list[Mention]:
        """The first mention of each value."""
        first = {m.value.text: m for statement in reversed(self.own) for m in reversed(statement.mentions)}
        return sorted(first.values(), key=lambda mention: mention.value.start)

    def claims(self) -> Iterator[Claim]:
        own = self.own
        if not own:
            return
        sources = self.stage.sources if self.is_small else []
        if flipped := reversed_statement(own, sources) or swapped_word(own, sources, self.told[:2]):
            yield Claim(self.stage, flipped[0], "changed", flipped[1])
        for said in self.values[:_MAX_CLAIMS]:
            if claim := self._check(said):
                yield claim
        yield from filter(None, map(self._check_name, self._pointed_names(own)))

    @cached_property
    def mentions(self) -> list[Mention]:
        return [
            m
            for source in self.stage.sources
            if len(source.text) <= _MAX_STUDIED_CHARS
            for m in source.mentions
        ][:1000]

    @cached_property
    def subject(self) -> Terms:
        return terms(
            " ".join(name.value.text for name in self.stage.brief.names if name.value.text[0].isupper())
        )

    def _check(self, said: Mention) -> Claim | None:
        value = said.value
        if value.kind == "ordinal" or self._is_repeated(value):
            return None
        if origins := [m for m in self.mentions if same_value(value, m.value) and _supports(m, said)]:
            return self._check_place(said, origins)
        if _EQUATION.search(said.before) or any(_is_rescaled(value, m) for m in self.mentions):
            return None
        slip = original_of(said, self.mentions, self.subject, slips_only=True)
        original = (
            slip
            or original_of(said, self.mentions, self.subject, slips_only=False)
            or self._only_answer(said)
        )
        is_change = original is not None and (value.is_specific or _is_retold(said, original))
        if not (is_change or self._is_asserted(said)) or (slip is None and self._is_result(said)):
            return None
        if (
            (slip is None and _is_word(value))
            or self._is_on_record(said)
            or self._is_derived(said, widely=slip is None)
        ):
            return None
        if is_change:
            return Claim(self.stage, said, "changed", original)
        # So exact a figure was read, even if its unit was not understood.
        is_read = value.step < 1 and any(m.value.amount == value.amount for m in self.mentions)
        return None if value.amount and is_read else Claim(self.stage, said, "unsupported")

    def _is_repeated(self, value: Value) -> bool:
        """Whether it is in the task, stands verbatim in a long source, or converts an earlier value."""
        if any(
            same_value(value, given)
            for text in (self.stage.brief, question_of(self.run))
            for given in text.values
        ):
            return True
        if not self.is_small and any(value.text in source.text for source in self.stage.sources):
            return True
        figure = f"{value.amount or 0:g}"
        codes = (m.value.text for m in self.mentions if m.value.key and len(figure) > 1)
        if any(figure in code and figure in _FIGURE.findall(code) for code in codes):
            return True  # The figure in a code, as in "M5.4" and "96pp".
        before = (other for other in self.reply.values[:_MAX_CLAIMS] if other.end < value.start)
        return any(value.unit and other.unit != value.unit and same_value(value, other) for other in before)

    def _only_answer(self, said: Mention) -> Mention | None:
        """The one value of this kind that the agent was told, if it was asked for one and gives another."""
        kind = said.value.kind
        told = [m for m in self.mentions if m.value.kind == kind and not self.stage.brief.holds(m.value)]
        is_asked = (
            any(kind in ask.kinds and "number" not in ask.kinds for ask in self.stage.asks)
            and kind != "number"
        )
        is_alone = len(told) == 1 and sum(m.value.kind == kind for m in self.reply.mentions) == 1
        return told[0] if is_asked and is_alone and not self.stage.found else None

    def _is_result(self, said: Mention) -> bool:
        """Whether it is put as a calculation, and the figures that it could come from are at hand."""
        value = said.value
        if value.kind in ("percent", "number") and any(
            LOOSE_AMOUNT.search(other.reply.text[:1000]) for other in self.stage.heard
        ):
            return True  # "Up a fifth" may come back as a figure.
        alike = sum(
            m.value.kind == value.kind or (m.value.kind == "number" and m.statement.is_record)
            for m in self.mentions
        )
        is_marked = WORKED_OUT.search(f"{said.before} {said.after}") or CALCULATE.search(
            self.stage.brief.text
        )
        return value.amount is not None and alike >= 2 and bool(is_marked)

    def _is_asserted(self, said: Mention) -> bool:
        """Whether it is put as a finding, in a run whose findings should have sources."""
        if (
            not self.is_grounded
            or self.run.is_transcript
            or not (said.value.is_specific or _SECTION.search(said.before))
        ):
            return False
        if said.value.hedged and said.value.amount is None:
            return False  # "Around 26 May" is a reckoning.
        sentence = said.statement.text
        return not (
            sentence[-1] in "?？" or SUPPOSITION.search(sentence) or NEGATION.search(said.before[-12:])
        )

    def _check_place(self, said: Mention, origins: list[Mention]) -> Claim | None:
        if not self.is_small or said.value.kind in ("id", "url") or said.value.is_year:
            return None
        if original := with_other_terms(said, origins):
            return Claim(self.stage, said, "changed", original)
        right = [right_neighbour(said, origin, self.stage.brief) for origin in origins[:4]]
        if (
            all(right)
            and (said.value.is_specific or len(origins) == 1)
            and not is_derived(said.value, self._close(said), [])
        ):
            return Claim(self.stage, said, "misplaced", right[0])
        return None

    def _is_on_record(self, said: Mention) -> bool:
        value, known = said.value, record(self.run)
        if value.kind in ("id", "url", "version") and known.has_code(value, self.reply.step):
            return True
        if any(other.reply.holds(value) for other in self.earlier):
            return True
        studied = self.stage.sources if self.is_small else []
        return any(
            reading not in studied
            and (source.unit or not value.unit or not self.is_small or abs(source.amount or 99) > 31)
            for source, reading in known.matches(value, self.reply.step)
        )

    @cached_property
    def earlier(self) -> list[Stage]:
        team = stages(self.run)
        position = team.index(self.stage)
        return [stage for stage in team[max(position - 30, 0) : position] if stage not in self.stage.heard]

    def _is_derived(self, said: Mention, *, widely: bool) -> bool:
        value = said.value
        if (value.minutes or value.days) and any(_ZONE.search(t.text) for t in (self.reply, *self.told)):
            if value.days and any(m.value.minutes for m in said.statement.mentions):
                return True  # Another zone's time may fall on another day.
            shifts = (abs(a - b) for a in value.minutes for m in self.mentions for b in m.value.minutes)
            if any(shift % 30 == 0 for shift in shifts):
                return True
        rows = sum(len(source.statements) for source in self.stage.found) if self.is_small else 100
        if widely and value.kind == "number" and value.step == 1 and 12 < (value.amount or 0) <= rows:
            return True
        topic = said.statement.terms | self.stage.brief.terms
        upstream = (s for other in self.stage.heard[:4] for s in other.found if len(s.text) < 3000)
        known = self.mentions + ([m for s in upstream for m in s.mentions] if value.amount is None else [])
        far = [m for m in known if m.statement.is_record or not _is_label(m.value, m.reading)]
        if len(far) > 50:
            far.sort(key=lambda m: not m.context & topic)
        named = [
            m.value for m in far[:200] if m.statement.label and m.statement.label <= said.statement.terms
        ]
        if value.amount and widely and 1 < len(named) <= 8 and is_derived(value, named, []):
            return True
        return is_derived(value, self._close(said), far, widely=widely)

    def _close(self, said: Mention) -> list[Value]:
        """The other values that the speaker names or was told."""
        pairs = ((value, text) for text in (self.reply, *self.told) for value in text.values[:_MAX_CLAIMS])
        return [
            value for value, text in pairs if not same_value(value, said.value) and not _is_label(value, text)
        ]

    def _pointed_names(self, statements: list[Statement]) -> list[Mention]:
        """The names that the reply gives as its answer or as its authority."""
        if self.run.is_transcript or not self.is_grounded:
            return []
        names = [
            n for s in statements if _TWO_CAPITALS.search(s.text) for n in s.names if " " in n.value.text
        ]
        if names and len(self.reply.text) < 1000 and any("name" in ask.kinds for ask in self._asks()):
            return [name for name in names if name.value.text.istitle()]
        cited = (
            n
            for n in names
            if _CITED.search(n.before)
            or n.value.text.startswith(("Dr", "Prof"))
            or (n.value.text.istitle() and n.after.startswith(("'s ", "’s ")))
        )
        return list(cited)[:_MAX_CLAIMS]

    def _asks(self) -> list[Ask]:
        return [*self.stage.asks, *(ask for stage in stages(self.run)[-1:] for ask in stage.asks)]

    def _check_name(self, said: Mention) -> Claim | None:
        names = [name for source in self.stage.sources for name in source.names] if self.is_small else []
        if origins := [name for name in names if name.value.key == said.value.key]:
            is_cell = all(
                o.cell.start > o.statement.cells[0].end and (o.cell.column or o.tag) for o in origins
            )
            right = [right_neighbour(said, origin, self.stage.brief) for origin in origins[:4] if is_cell]
            return Claim(self.stage, said, "misplaced", right[0]) if right and all(right) else None
        words = wordy(terms(said.value.text)) - _TITLES
        read = [*self.stage.sources, *self.told]
        unseen = words.difference(*(reading.terms for reading in read)) if self.is_small else frozenset()
        if not unseen or not all(
            reading.text.isascii() or not re.search("[一-鿿]", reading.text) for reading in read
        ):
            return None
        unseen = record(self.run).unknown_terms(unseen, self.reply.step)
        unseen = unseen.difference(*(other.reply.terms for other in self.earlier))
        opening = terms(said.value.text.split()[0]) if said.value.start == said.statement.row.start else None
        if not unseen or unseen == opening:
            return None  # Any word is capitalised at the start of a sentence.
        for name in names:
            theirs = terms(name.value.text)
            if (
                len(theirs) == len(words)
                and len(theirs - words) == len(unseen) == 1
                and not theirs <= self.reply.terms
            ):
                return Claim(self.stage, said, "changed", name)
        return Claim(self.stage, said, "unsupported") if unseen == words else None


def _supports(source: Mention, said: Mention) -> bool:
    """A small bare number, such as a page or a bay, is no source for "5 days" unless its words agree."""
    if (
        said.value.unit is None
        or source.value.unit
        or abs(source.value.amount or 0) > 31
        or source.value.step < 1
    ):
        return True
    words = wordy(said.near | terms(said.value.text))
    return bool(words & (source.near | source.statement.heading)) or bool(source.cell.column)


def _is_word(value: Value) -> bool:
    """Whether an id is more likely a term, such as "Q3", "CO2" or "24-hour"."""
    is_short = sum(map(str.isdigit, value.text)) < 3 and len(value.text) < 8
    return value.kind == "id" and (is_short or bool(_TERM.fullmatch(value.text)))


def _is_rescaled(said: Value, source: Mention) -> bool:
    """Whether a field with no unit holds the amount in a smaller one, such as cents, seconds or bytes."""
    raw = source.value
    is_field = source.statement.is_record or source.before.endswith("=")
    if not (said.unit and said.amount and raw.amount and raw.kind == "number" and is_field):
        return False
    return any(
        abs(raw.amount / factor - said.amount) <= said.slack
        for factor in _FACTORS.get(said.dimension, (1000,))
    )


def _is_label(value: Value, reading: Reading) -> bool:
    """Whether a number names something, as in "Tram 6", and so enters no sum."""
    before, after = (
        reading.text[max(value.start - 12, 0) : value.start],
        reading.text[value.end : value.end + 14],
    )
    is_named = re.search(
        r"(?:\b(?!For |About |With |At |Of |Only |All )[A-Z][a-z]+ |#)$", before
    ) and not re.match(r" (?:\w+s|people|of)\b", after)
    return value.kind == "id" or (value.text.isdecimal() and not value.is_year and bool(is_named))


def _is_retold(said: Mention, original: Mention) -> bool:
    """Whether a small number, which could be a count, stands in the very words of its source."""
    counts_the_same = wordy(terms(said.after[:20])) & terms(original.after[:20])
    return original.value.kind == "number" and bool(counts_the_same) and len(said.near & original.near) >= 2
