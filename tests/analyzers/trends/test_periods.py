from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from agenttrace.analyzers.trends.periods import Period
from agenttrace.analyzers.trends.trend import trend
from agenttrace.model.errors import AgentTraceError

from support.weeks import WEEK, run

BERLIN = ZoneInfo("Europe/Berlin")


def hours(period):
    return (period.end_ns - period.start_ns) / 3600e9


def test_a_week_runs_from_midnight_to_midnight_when_the_clocks_change():
    autumn, spring = Period.named("2026-W43", BERLIN), Period.named("2026-W13", BERLIN)
    assert (hours(autumn), hours(spring), hours(autumn.previous)) == (169, 167, 168)
    assert Period.named("2026-W44", BERLIN).previous == autumn
    assert autumn.week == "2026-W43"


def test_a_stretch_of_hours_is_set_against_as_many_hours():
    period = Period(datetime(2026, 10, 25, 0, tzinfo=BERLIN), datetime(2026, 10, 25, 6, tzinfo=BERLIN))
    assert hours(period) == hours(period.previous) == 7
    assert period.week is None


def test_week_53_exists_only_in_some_years():
    assert Period.named("2027-W01").previous.week == "2026-W53"
    assert Period.named("2026-W53").last_day == date(2027, 1, 3)
    with pytest.raises(AgentTraceError, match="2027 has no week 53"):
        Period.named("2027-W53")


def test_the_last_full_week_depends_on_the_zone():
    sunday_night = datetime(2027, 1, 3, 23, 30, tzinfo=UTC)
    assert Period.last_full_week(sunday_night).week == "2026-W52"
    assert Period.last_full_week(sunday_night.astimezone(BERLIN)).week == "2026-W53"


def test_a_run_belongs_where_it_started_to_the_nanosecond():
    starts = WEEK.start_ns - 1, WEEK.start_ns, WEEK.end_ns - 1, WEEK.end_ns, None
    found = trend([run(start_ns=start) for start in starts], WEEK)
    assert [figures.runs for figures in found.now.days.values()] == [1, 0, 0, 0, 0, 0, 1]
    assert found.before.figures.runs == 1


def test_days_are_those_of_the_zone():
    found = trend([run(day=0.45)], Period.named("2026-W40", BERLIN))
    assert found.now.days[date(2026, 9, 29)].runs == 1


def test_a_long_period_lists_only_the_days_from_its_first_run_to_its_last():
    decade = Period(datetime(2020, 1, 1, tzinfo=UTC), datetime(2030, 1, 1, tzinfo=UTC))
    assert len(trend([run(0), run(2)], decade).now.days) == 3
