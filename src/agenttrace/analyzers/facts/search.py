"""Looks for a fact that the user names, such as an expected answer, among texts."""

import re
from collections.abc import Iterable

from agenttrace.analyzers.facts.exchange import Fact
from agenttrace.analyzers.facts.extract import extract_values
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
    value = value_of(expected)
    found = (
        _value_in(reading, value, expected) if value else _words_in(reading, expected) for reading in readings
    )
    return next(filter(None, found), None)


def _value_in(reading: Reading, value: Value, expected: str) -> Fact | None:
    if not _has(reading, value):
        return None
    matches = (mention for mention in reading.mentions if _either_way(value, mention.value))
    best = max(matches, key=lambda mention: len(mention.context & terms(expected)), default=None)
    return Fact.of(best) if best else None


def _words_in(reading: Reading, expected: str) -> Fact | None:
    literal = re.compile(rf"(?<![A-Za-z0-9]){re.escape(expected.strip(' .。'))}(?![A-Za-z0-9])", re.I)
    for statement in reading.statements if literal.search(reading.text) else ():
        if found := literal.search(statement.text):
            return Fact(found[0], statement)
    wanted = terms(expected)
    if share(wanted, reading.terms) < 0.7 or not all(_has(reading, v) for v in extract_values(expected)):
        return None
    best = max(reading.statements, key=lambda statement: len(statement.context & wanted), default=None)
    return Fact(best.text, best) if best and share(wanted, best.context) >= 0.7 else None


def _has(reading: Reading, value: Value) -> bool:
    return any(_either_way(value, other) for other in reading.values)


def _either_way(a: Value, b: Value) -> bool:
    # "March 2025" is a fair way to write a day in it, but does not hold that day.
    return same_value(a, b) or (b.amount is not None and a.amount is not None and same_value(b, a))
