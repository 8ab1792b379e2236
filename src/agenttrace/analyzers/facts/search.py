"""Looks for a fact that the user names, such as an expected answer, among texts."""

from collections.abc import Iterable

from agenttrace.analyzers.facts.extract import extract_values
from agenttrace.analyzers.facts.need import Fact
from agenttrace.analyzers.facts.reading import Reading
from agenttrace.analyzers.facts.values import Value, same_value
from agenttrace.analyzers.facts.words import share, size, terms
from agenttrace.model.steps import Step


def value_of(expected: str) -> Value | None:
    """The value that `expected` comes down to, or None if it is mostly words."""
    values = extract_values(expected)
    if len(values) != 1:
        return None
    rest = expected[: values[0].start] + " " + expected[values[0].end :]
    return values[0] if size(terms(rest)) <= (3 if values[0].is_specific else 0) else None


def states(text: str, expected: str) -> bool:
    """Whether `text` holds `expected`, a value or a phrase, in any spelling."""
    return locate(expected, [Reading(text, Step(span_id="", agent=""), "")]) is not None


def locate(expected: str, readings: Iterable[Reading]) -> Fact | None:
    """The first place that holds `expected`, in any spelling."""
    value, wanted = value_of(expected), terms(expected)
    values = extract_values(expected)
    for reading in readings:
        if value:
            matches = (
                [m for m in reading.mentions if _either_way(value, m.value)] if _has(reading, value) else []
            )
            if matches:
                return Fact.of(max(matches, key=lambda m: len(m.context & wanted)))
        elif wanted and share(wanted, reading.terms) >= 0.7 and all(_has(reading, v) for v in values):
            best = max(reading.statements, key=lambda s: len(s.context & wanted))
            start = best.text.lower().find(expected.lower())
            if start >= 0:
                return Fact(best.text[start : start + len(expected)], best)
            if share(wanted, best.context) >= 0.7:
                return Fact(best.text, best)
    return None


def _has(reading: Reading, value: Value) -> bool:
    return any(_either_way(value, other) for other in reading.values)


def _either_way(a: Value, b: Value) -> bool:
    # "March 2025" is a fair way to write a day in it, but does not hold that day.
    return same_value(a, b) or (b.amount is not None and a.amount is not None and same_value(b, a))
