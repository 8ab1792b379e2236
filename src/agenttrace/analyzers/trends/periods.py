"""Stretches of the calendar in one time zone."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Self

from agenttrace.model.errors import AgentTraceError

DAY, WEEK = timedelta(days=1), timedelta(weeks=1)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)


@dataclass(frozen=True, slots=True)
class Period:
    """From `start` up to, but not including, `end`. Both are in the same zone."""

    start: datetime
    end: datetime

    @classmethod
    def week_of(cls, day: date, zone: tzinfo = UTC) -> Self:
        monday = datetime.combine(day - day.weekday() * DAY, time(), zone)
        return cls(monday, monday + WEEK)

    @classmethod
    def last_full_week(cls, now: datetime) -> Self:
        return cls.week_of(now.date() - WEEK, now.tzinfo or UTC)

    @classmethod
    def named(cls, week: str, zone: tzinfo = UTC) -> Self:
        if not (match := re.fullmatch(r"(\d{4})-?W(\d{1,2})", week.strip(), re.IGNORECASE)):
            raise AgentTraceError(f"{week} is not an ISO week, such as 2026-W40")
        year, number = map(int, match.groups())
        try:
            return cls.week_of(date.fromisocalendar(year, number, 1), zone)
        except ValueError as error:
            raise AgentTraceError(f"{year} has no week {number}") from error

    @property
    def previous(self) -> "Period":
        """The period that ends where this starts: as many calendar days or, failing whole days, hours."""
        if self.start.time() == self.end.time():
            # Arithmetic within one zone follows the wall clock.
            return Period(self.start - (self.end - self.start), self.start)
        start, end = self.start.astimezone(UTC), self.end.astimezone(UTC)
        return Period((start - (end - start)).astimezone(self.start.tzinfo), self.start)

    @property
    def start_ns(self) -> int:
        return (self.start - _EPOCH) // _TICK * 1000

    @property
    def end_ns(self) -> int:
        return (self.end - _EPOCH) // _TICK * 1000

    @property
    def first_day(self) -> date:
        return self.start.date()

    @property
    def last_day(self) -> date:
        return (self.end - _TICK).date()

    @property
    def whole_days(self) -> bool:
        return self.start.time() == self.end.time() == time()

    @property
    def week(self) -> str | None:
        """Its name, if it is an ISO week."""
        if self.whole_days and self.start.weekday() == 0 and self.end - self.start == WEEK:
            return week_name(self.first_day)
        return None

    def day_of(self, time_ns: int) -> date:
        return datetime.fromtimestamp(time_ns // 10**9, self.start.tzinfo).date()


def week_name(day: date) -> str:
    year, week, _ = day.isocalendar()
    return f"{year}-W{week:02}"


def days_between(first: date, last: date) -> list[date]:
    return [first + offset * DAY for offset in range((last - first).days + 1)]
