"""Numbers, money and times as people read them. None is shown as unknown, never as zero."""

import math
from collections.abc import Iterable
from datetime import UTC, datetime

UNKNOWN = "unknown"


def number(value: float | None, digits: int = 0) -> str:
    return UNKNOWN if value is None else f"{value:,.{digits}f}"


def compact(value: float | None) -> str:
    """Three significant digits from 10,000 up, such as `12.3k` and `4.56M`."""
    if value is None or abs(value) < 10_000:
        return number(value)
    rounded = float(f"{value:.3g}")
    size, suffix = next(unit for unit in ((1e9, "B"), (1e6, "M"), (1e3, "k")) if abs(rounded) >= unit[0])
    return f"{rounded / size:,g}{suffix}"


def money(usd: float | None) -> str:
    """Cents from ten cents up. Below that, four decimals, since one call costs less than a cent."""
    if usd is None:
        return UNKNOWN
    if usd < 0:
        return f"-{money(-usd)}"
    if usd == 0 or usd >= 0.09995:
        return f"${usd:,.2f}"
    return f"${usd:.4f}" if usd >= 0.00005 else "<$0.0001"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    if seconds < 0:
        return f"-{duration(-seconds)}"
    if 0 < seconds < 0.0005:
        return "<1 ms"
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    if round(seconds) < 3600:
        return "{} min {} s".format(*divmod(round(seconds), 60))
    return "{:,} h {} min".format(*divmod(round(seconds / 60), 60))


def percent(share: float | None) -> str:
    """A share that is neither none nor all never rounds to 0% or 100%."""
    if share is None:
        return UNKNOWN
    if 0 < share <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:,.0%}"


def moment(time_ns: int | None) -> str:
    if time_ns is None:
        return UNKNOWN
    return datetime.fromtimestamp(time_ns // 10**9, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def clip(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def share(part: float | None, whole: float | None) -> float | None:
    return None if part is None or not whole else part / whole


def round_up(value: float, sizes: Iterable[float]) -> float:
    """For a chart's axis: the first of `sizes`, which end in 10, that reaches `value` at its power of ten."""
    power = 10.0 ** math.floor(math.log10(value))
    return next((size * power for size in sizes if size * power >= value), value)
