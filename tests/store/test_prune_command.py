import time

import pytest
from click.testing import CliRunner

from agenttrace.cli import main
from agenttrace.store import open_store

from support.requests import DAY, span, traces_request


@pytest.fixture
def aged():
    store = open_store(".agenttrace", create=True)
    store.write(traces_request(*(span(age + 1, start=time.time_ns() - age * DAY) for age in (0, 10, 40, 50))))
    return store


def prune(*options):
    return CliRunner().invoke(main, ["prune", *options])


@pytest.mark.parametrize(("age", "days_left"), [("30d", 2), ("1w", 1), ("90d", 4), ("2001-01-01", 4)])
def test_older_days_are_deleted(aged, age, days_left):
    days = aged.days()
    assert prune("--older-than", age).exit_code == 0
    assert aged.days() == days[-days_left:]


def test_a_dry_run_says_what_would_go(aged):
    days = aged.days()
    assert (
        f"Would delete 2 days, {days[0]} to {days[1]} (" in prune("--older-than", "30d", "--dry-run").stdout
    )
    assert aged.days() == days


@pytest.mark.parametrize("age", ["30", "-1d", "3m", "2026-13-01", "2999-01-01", "9" * 30 + "d"])
def test_an_unclear_age_deletes_nothing(aged, age):
    result = prune(f"--older-than={age}")
    assert (result.exit_code, len(aged.days())) == (2, 4)
    assert "such as 30d" in result.stderr


def test_there_must_be_a_store():
    result = prune("--older-than", "1d")
    assert result.exit_code == 2
    assert "there is no store at .agenttrace" in result.stderr
