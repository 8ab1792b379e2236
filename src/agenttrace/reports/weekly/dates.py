"""Days and periods as people write them."""

from collections.abc import Sequence
from datetime import date
from itertools import groupby

from agenttrace.analyzers.trends.periods import Period

MAX_STRETCHES = 6


def day(value: date) -> str:
    return f"{value:%a} {value.day} {value:%b}"


def days(first: date, last: date) -> str:
    """Such as "7–13 Dec 2026" or "28 Sep – 4 Oct 2026"."""
    end = f"{last.day} {last:%b %Y}"
    if first.year != last.year:
        return f"{first.day} {first:%b %Y} – {end}"
    if first.month != last.month:
        return f"{first.day} {first:%b} – {end}"
    return end if first == last else f"{first.day}–{end}"


def span(period: Period) -> str:
    if period.whole_days:
        return days(period.first_day, period.last_day)
    return " – ".join(f"{end.day} {end:%b %Y %H:%M}" for end in (period.start, period.end))


def stretches(ordered: Sequence[date]) -> str:
    """The latest stretches of consecutive days."""
    runs = groupby(enumerate(ordered), key=lambda item: item[1].toordinal() - item[0])
    found = [[value for _, value in members] for _, members in runs]
    text = ", ".join(days(members[0], members[-1]) for members in found[-MAX_STRETCHES:])
    if len(found) > MAX_STRETCHES:
        text += f", and earlier days back to {days(ordered[0], ordered[0])}"
    return text
