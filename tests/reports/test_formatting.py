import pytest

from agenttrace.reports.formatting import clip, compact, duration, moment, money, number, percent


@pytest.mark.parametrize("show", [number, compact, money, duration, percent, moment])
def test_unknown_is_never_zero(show):
    assert show(None) == "unknown"


@pytest.mark.parametrize(
    ("show", "value", "text"),
    [
        (compact, 9_999, "9,999"),
        (compact, 12_345, "12.3k"),
        (compact, 999_950, "1M"),
        (compact, 4_560_000_000_000, "4,560B"),
        (money, 0, "$0.00"),
        (money, 0.00001, "<$0.0001"),
        (money, 0.0123, "$0.0123"),
        (money, 0.09999, "$0.10"),
        (money, -1234.5, "-$1,234.50"),
        (duration, 0.0001, "<1 ms"),
        (duration, 0.9999, "1.0 s"),
        (duration, 59.99, "1 min 0 s"),
        (duration, 3599.7, "1 h 0 min"),
        (percent, 0.005, "<1%"),
        (percent, 0.999, ">99%"),
        (percent, 1, "100%"),
        (moment, 1_790_000_000 * 10**9, "2026-09-21 14:13:20 UTC"),
    ],
)
def test_rounding_at_the_edges(show, value, text):
    assert show(value) == text


def test_clip_gives_one_short_line():
    assert clip("one\n  two three", 9) == "one two…"
