"""A specific value in a text, and when two of them are the same."""

import re
from dataclasses import dataclass
from typing import Literal

from agenttrace.analyzers.facts.units import Unit

Kind = Literal[
    "number", "ordinal", "money", "percent", "duration", "quantity",
    "date", "time", "version", "id", "url", "name",
]  # fmt: skip
_KINDS: dict[str, Kind] = {"money": "money", "percent": "percent", "duration": "duration"}
Day = tuple[int, int, int]
"""Year, month and day, each 0 where the text leaves it out."""


@dataclass(slots=True, eq=False)
class Value:
    kind: Kind
    text: str
    """As written: `source[start:end]`."""
    start: int
    end: int
    amount: float | None = None
    unit: Unit | None = None
    step: float = 0.0
    """The place of the last digit written: 0.1 for 2.4, and 100,000 for 1.2 million."""
    scale: float = 1.0
    """The multiplier that a word such as "million" put into `amount`."""
    hedged: bool = False
    """Whether a word such as "about" comes with it."""
    key: str = ""
    """The plain spelling of a version, id, URL or name."""
    days: tuple[Day, ...] = ()
    """Each reading of a date: 03/04/2025 has two."""
    minutes: tuple[int, ...] = ()
    """Each reading of a time of day: "half past five" has two."""

    @property
    def dimension(self) -> str:
        return self.unit.dimension if self.unit else ""

    @property
    def is_year(self) -> bool:
        return (
            self.kind == "number"
            and len(self.text) == 4
            and "1800" <= self.text < "2100"
            and self.text.isdecimal()
        )

    @property
    def is_exact(self) -> bool:
        """False for words that stand in for a value, such as "Friday" or "free"."""
        return bool(self.amount is not None or self.key or self.days or self.minutes)

    @property
    def is_specific(self) -> bool:
        """False for what any text may hold by chance: a small bare number or an ordinal."""
        if self.kind == "number":
            return self.step < 1 or abs(self.amount or 0) > 12
        return self.kind != "ordinal"

    @property
    def slack(self) -> float:
        """How far the true amount may lie from this one, if this is a fair rounding of it."""
        size = abs(self.amount or 0)
        round_step = self.step
        while 0 < round_step < size and size % (round_step * 10) == 0:
            round_step *= 10
        if self.hedged:
            fives = 5 * round_step if size % (5 * round_step) == 0 else 0
            return max(min(round_step, size * 0.1), min(fives, size * 0.03), min(self.step / 2, size * 0.2))
        # With no "about", only large figures are taken to end in rounded zeros.
        zeros = min(round_step / 2, size * 0.01) if size >= 1000 and not self.is_year else 0
        return max(min(self.step / 2, size * 0.05), zeros)


def same_value(said: Value, source: Value) -> bool:
    """Whether `said` is a fair way to write `source`: another spelling, a rounding or a conversion."""
    if said.amount is not None and source.amount is not None:
        return _same_amount(said, source, said.amount, source.amount)
    if said.days and source.days:
        return any(_same_day(a, b) for a in said.days for b in source.days)
    if said.minutes and source.minutes:
        leeway = 10 if said.hedged else 0
        return any(abs(a - b) <= leeway for a in said.minutes for b in source.minutes)
    if said.kind == "duration" and said.unit and source.kind == "time" and ":" in source.text:
        return _is_on_stopwatch(said.amount or 0, said.unit, said.slack, source.text)
    if source.kind == "duration" and said.kind == "time":
        return same_value(source, said)
    if said.amount is not None and source.days:
        year, _, day = source.days[0]
        return said.amount == (day if said.kind == "ordinal" else year) and said.unit is None
    return _same_key(said, source)


def convert(amount: float, unit: Unit, to: Unit) -> float:
    return (amount * unit.factor + unit.offset - to.offset) / to.factor


def _same_amount(said: Value, source: Value, amount: float, truth: float) -> bool:
    gap = abs(abs(amount) - abs(truth))
    if said.unit and source.unit and said.unit != source.unit:
        if said.dimension != source.dimension or (
            said.kind == "money" and said.unit.name != source.unit.name
        ):
            return False
        # Months are uneven, a kilobyte may be 1,024 bytes, and conversions are done in the head.
        leeway = {"duration": 0.015, "data": 0.05, "temperature": 0.02, "money": 0, "percent": 0}.get(
            said.dimension, 0.005
        )
        return abs(amount - convert(truth, source.unit, said.unit)) <= max(said.slack, abs(amount) * leeway)
    if gap == 0 or (gap <= abs(amount) * 0.2 and gap <= said.slack * 1.0001):
        return True
    if source.unit is None and source.scale == 1 and said.scale != 1:
        # A table headed "millions" holds 22.7 for "22.7 million".
        return abs(abs(amount) - abs(truth) * said.scale) <= said.slack
    if said.kind == "percent" and source.unit is None and 0 < abs(truth) < 1:
        return abs(abs(amount) - abs(truth) * 100) <= said.slack
    return False


def _same_day(said: Day, source: Day) -> bool:
    if said[2] and not source[2]:
        return False
    return all(a == b or not a or not b for a, b in zip(said, source, strict=True))


def _same_key(said: Value, source: Value) -> bool:
    a, b = said.key or said.text, source.key or source.text
    if a == b:
        return True
    if "version" in (said.kind, source.kind):
        return f"{b}.".startswith(f"{a}.") or a in (f"{b}.0", f"{b}.0.0")
    if said.kind == source.kind == "name":
        return set(a.split()) <= set(b.split())
    return said.kind in ("id", "url") and source.kind in ("id", "url") and len(a) > 3 and a in b


def kind_of(unit: Unit) -> Kind:
    return _KINDS.get(unit.dimension, "quantity")


def _is_on_stopwatch(amount: float, unit: Unit, slack: float, written: str) -> bool:
    """Whether "2:11:46" or "3:45" is this duration, read from hours or from minutes."""
    parts = [int(part) for part in re.findall(r"\d+", written)[:3]]
    seconds = sum(part * 60**place for place, part in enumerate(reversed(parts)))
    return any(abs(amount - length / unit.factor) <= slack for length in (seconds, seconds * 60))
