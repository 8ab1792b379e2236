"""Recognises a value that was worked out from others: a sum, a ratio, a count, a date plus a period.

Enough numbers and operations can reach any value. So units must agree, and a wide search counts only
where the value is precise enough that a hit is unlikely to be chance.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import accumulate, combinations, permutations, product
from math import inf

from agenttrace.analyzers.facts.reading import Mention
from agenttrace.analyzers.facts.units import DAY, UNITS
from agenttrace.analyzers.facts.values import Value, convert

_PERIODS = (2, 3, 4, 7, 12, 24, 30, 52, 60, 365)
_MAX_CLOSE, _MAX_FAR = 14, 50
_CHANCE = 0.5
"""The most hits that a search may be expected to make by chance."""


def is_derived(value: Value, close: Sequence[Value], far: Sequence[Mention], *, widely: bool = True) -> bool:
    """`close` holds the values that the speaker names or was told; `far`, those in its tool results."""
    everything = _distinct([*_distinct(close)[:_MAX_CLOSE], *(mention.value for mention in far[:_MAX_FAR])])
    close = _distinct(close)
    if value.days:
        return _is_shifted_day(value, everything)
    if value.minutes:
        return _is_shifted_time(value, everything)
    if value.amount is None:
        return False
    near = [v for v in close if v.amount][:_MAX_CLOSE]
    spans = [*_spans(close[:_MAX_CLOSE])]
    if _hit(value, _one_step(value, near + spans)) or _hit(value, _totals(value, far)):
        return True
    if not widely:
        return False
    if value.amount >= 20 and any(abs(abs(r) - value.amount) < 1e-6 for r in _two_steps(value, near[:6])):
        return True
    # A small bare number in prose is a page or a rank more often than an amount of anything.
    stray = {m.value for m in far if value.unit and not m.value.is_specific and not m.statement.is_record} - {
        *close
    }
    wide = [v for v in everything if v.amount and v not in stray] + spans
    searches = (
        (_in_unit(value, span) or 0 for span in _spans(everything) if value.dimension == "duration"),
        _within_rows(value, [m for m in far if m.value not in stray]),
        _two_steps(value, near + spans),
        _mixed(value, near + spans, wide),
        _one_step(value, wide),
        _two_steps(value, [v for v in wide if v.kind in (value.kind, "percent")][:10] + near[:4] + spans[:2]),
    )
    return any(_unlikely_hit(value, list(results)) for results in searches)


def _hit(value: Value, results: Iterable[float]) -> bool:
    amount, slack = abs(value.amount or 0), value.slack * 1.0001
    return any(abs(abs(result) - amount) <= slack for result in results)


def _unlikely_hit(value: Value, results: list[float]) -> bool:
    amount = abs(value.amount or 0)
    alike = {round(abs(r), 6) for r in results if amount / 2 <= abs(r) <= amount * 1.5}
    miss = min((abs(result - amount) for result in alike), default=inf)
    window = value.step / 2 if miss <= value.step / 2 else value.slack
    return miss <= value.slack * 1.0001 and (len(alike) - 1) * 2 * window <= _CHANCE * amount


def _in_unit(target: Value, operand: Value) -> float | None:
    """The operand in the target's unit, if it measures the same thing or has no unit."""
    if operand.amount is None or (operand.is_year and target.dimension != "duration" and not target.is_year):
        return None
    if target.unit and operand.unit:
        same = target.dimension == operand.dimension
        return convert(operand.amount, operand.unit, target.unit) if same else None
    is_bare = operand.unit is None and operand.scale == 1
    return operand.amount * (target.scale if is_bare and operand.amount < 1000 and operand.step < 1 else 1)


def _one_step(target: Value, operands: Sequence[Value]) -> Iterator[float]:
    for a in operands:
        yield from _alone(target, a)
    for a, b in permutations(operands, 2):
        yield from _combined(target, a, b)
    like = [x for v in operands if v.kind == target.kind and (x := _in_unit(target, v))][:8]
    for count in range(3, len(like) + 1):
        yield from map(sum, combinations(like, count))
    if len(like) > 2:
        yield sum(like) / len(like)


def _alone(target: Value, a: Value) -> Iterator[float]:
    x = _in_unit(target, a)
    if x and a.kind == target.kind == "percent":
        yield 100 - x
    elif a.kind == "percent" and target.kind == "duration" and target.unit and a.amount:
        # What an uptime target leaves of a day, a week, a month or a year.
        yield from ((1 - a.amount / 100) * days * DAY / target.unit.factor for days in (1, 7, 30, 31, 365))
    elif x and a.kind == target.kind and a.kind not in ("duration", "number"):
        yield from (result for period in _PERIODS for result in (x * period, x / period))
    elif x and a.kind == target.kind == "number":
        yield from (x * 60, x / 60)  # A rate by the second, the minute or the hour.


def _combined(target: Value, a: Value, b: Value) -> Iterator[float]:
    x, y = _in_unit(target, a), _in_unit(target, b)
    p, q = a.amount or 1, b.amount or 1
    if x and y and a.dimension == b.dimension and a.is_year == b.is_year:
        yield from (x + y, x - y, (x + y) / 2)
    if a.is_year or b.is_year:
        return
    if a.dimension == b.dimension or not b.unit:
        ratio = (_in_unit(b, a) or p) / q
        if target.kind == "percent":
            yield from (100 * ratio, 100 * (ratio - 1), 100 * ratio / (1 + ratio))
        elif target.dimension in ("", "ratio") or (
            target.kind == "duration" and a.dimension == b.dimension and (a.unit or min(p, q) > 31)
        ):
            yield ratio
    if x and b.kind == "percent":
        yield from (x * q / 100, x * (1 + q / 100), x * (1 - q / 100), x / (1 + q / 100), x * 100 / q)
    elif (
        x
        and target.kind != "percent"
        and (a.unit or not target.unit or (not b.unit and target.kind != "duration"))
    ):
        yield from (x * q, x / q)
        if b.unit and b.kind == "duration":
            yield from (x * q * b.unit.factor / size for size in (3600, DAY, 30.4375 * DAY))
    elif a.kind == b.kind == "quantity" or (
        {a.kind, b.kind} == {"quantity", "duration"} and target.kind == "quantity"
    ):
        yield from (p * q, p / q, p * q / 1000, 60 * p / q)


def _mixed(target: Value, near: Sequence[Value], far: Sequence[Value]) -> Iterator[float]:
    for a, b in product(near, far):
        if a.amount != b.amount:
            yield from _combined(target, a, b)
            yield from _combined(target, b, a)


def _two_steps(target: Value, operands: Sequence[Value]) -> Iterator[float]:
    operands = operands[:12]
    for a, b in permutations(operands, 2):
        if _in_unit(target, a) is None or (target.unit and not a.unit):
            continue
        for result in _combined(target, a, b):
            partial = Value(target.kind, "", 0, 0, result or 1, target.unit, scale=target.scale)
            if a.kind == "money" and b.kind != "money":
                yield from (x for n in (12, 52, 365) for x in (result * n, result / n))
            for c in operands:
                if c is not a and c is not b:
                    yield from _combined(target, partial, c)


def _totals(target: Value, far: Sequence[Mention]) -> Iterator[float]:
    """The sums and means of neighbouring values in a row, in a column or of one kind."""
    groups: dict[object, list[float]] = defaultdict(list)
    for mention in far:
        value = mention.value
        if (x := _in_unit(target, value)) is not None and (
            mention.statement.is_record or value.kind == target.kind or x >= 100
        ):
            groups[mention.statement].append(x)
            groups[mention.reading, mention.cell.column, value.kind].append(x)
    is_precise = target.slack < abs(target.amount or 0) / 100
    for group in (group for group in groups.values() if len(group) > 1):
        yield from (sum(group), sum(group) / len(group))
        for start in range(min(len(group), 12) if is_precise or target.scale > 1 else 0):
            for count, total in list(enumerate(accumulate(group[start : start + 12]), 1))[1:]:
                yield from (total, total / count)


def _within_rows(target: Value, far: Sequence[Mention]) -> Iterator[float]:
    """One step between two values of a row, or of a column; and a sum of each row's product."""
    products: dict[tuple[int, int], float] = defaultdict(float)
    rows: dict[object, list[Value]] = defaultdict(list)
    for mention in far[: 2 * _MAX_FAR]:
        if mention.value.amount:
            rows[mention.statement].append(mention.value)
    for row in rows.values():
        for (i, a), (j, b) in permutations(enumerate(row[:6]), 2):
            yield from _combined(target, a, b)
            products[i - len(row), j - len(row)] += (a.amount or 0) * (b.amount or 0)
    yield from products.values()


def _ordinal(value: Value, year: int) -> int | None:
    own_year, month, day = value.days[0]
    try:
        return date(own_year or year, month, day or 15).toordinal()
    except ValueError:
        return None


def _year(values: Iterable[Value]) -> int:
    return next((v.days[0][0] for v in values if v.days and v.days[0][0]), 2001)


def _spans(values: Sequence[Value]) -> Iterator[Value]:
    """The time between each two dates, counted both ways that people count it, and each two times."""
    days = sorted({n for v in values if v.days and (n := _ordinal(v, _year(values)))})[:8]
    for a, b in combinations(days, 2):
        yield from (Value("duration", "", 0, 0, n, UNITS["day"]) for n in (b - a, b - a + 1))
    years = sorted(
        {int(v.amount or 0) if v.is_year else v.days[0][0] for v in values if v.is_year or v.days} - {0}
    )
    for a, b in combinations(years[:6], 2):
        yield from (Value("duration", "", 0, 0, n, UNITS["year"]) for n in (b - a, b - a - 1))
    times = sorted({v.minutes[0] for v in values if v.minutes})[:10]
    for a, b in combinations(times, 2):
        yield Value("duration", "", 0, 0, (b - a) / 60, UNITS["h"])
        if b - a > 720:
            yield Value("duration", "", 0, 0, 24 - (b - a) / 60, UNITS["h"])


def _periods(values: Iterable[Value], seconds: float) -> list[float]:
    return [(v.amount or 0) * v.unit.factor / seconds for v in values if v.unit and v.kind == "duration"]


def _is_shifted_day(target: Value, values: Sequence[Value]) -> bool:
    year = _year([target, *values])
    goal = _ordinal(target, year)
    gaps = {abs(goal - n) for v in values if goal and v.days and (n := _ordinal(v, year))}
    periods = _periods(values, DAY)
    periods += [v.amount for v in values if v.kind == "number" and v.amount in (7, 14, 28, 30, 60, 90)]
    for gap, days in product(gaps, periods):
        leeway = 16 if not target.days[0][2] else 1 if days < 28 else 3
        # Working days stretch by their weekends.
        if days >= 1 and (abs(gap - days) <= leeway or (days <= 30 and abs(gap - days * 1.4) <= 1.5)):
            return True
    return False


def _is_shifted_time(target: Value, values: Sequence[Value]) -> bool:
    periods = [minutes for minutes in _periods(values, 60) if minutes < 1440][:8]
    periods += [a + b for a, b in combinations(periods, 2)]
    gaps = {abs(a - b) for a in target.minutes for v in values for b in v.minutes}
    return any(
        min(abs(gap - minutes), abs(1440 - gap - minutes)) < 1 for gap, minutes in product(gaps, periods)
    )


def _distinct(values: Iterable[Value]) -> list[Value]:
    return list({(v.amount, v.unit, v.days, v.minutes): v for v in values}.values())
