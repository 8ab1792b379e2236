"""Reads dates and times of day."""

import re

from agenttrace.analyzers.facts.numerals import CHINESE_DIGIT, ENGLISH_NUMBER, number
from agenttrace.analyzers.facts.values import Day, Value
from agenttrace.patterns import Screen

MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:size]: n for n, name in enumerate(MONTH_NAMES.split(), 1) for size in (9, 3)} | {"sept": 9}
_MONTH = rf"(?P<month>{'|'.join(sorted(MONTHS, key=len, reverse=True))})\b"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:1[5-9]|2[01])\d\d)(?!\d|[:.,]\d)"
_ZH = rf"(?:\d\d?|{CHINESE_DIGIT}{{1,3}})"

_DATES = [
    re.compile(pattern, re.I | re.A)
    for pattern in (
        r"(?P<year>[12]\d{3})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)(?!\d)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)(?=T\d{4})",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>0\d|1[0-2])(?![\d-])",
        r"(?P<day>\d\d?)(?P<either>[-/.])(?P<month>\d\d?)(?P=either)(?P<year>(?:19|20)\d\d|(?<=/)\d\d)(?!\d)",
        rf"{_DAY}(?: of |[ -])?{_MONTH}(?:(?:\.?,? |-){_YEAR})?",
        rf"(?:(?P<year>\d{{4}}) ?年 ?)?(?P<month>{_ZH}) ?月(?: ?(?P<day>{_ZH}) ?[日号])?",
    )
]
_AFTER_MONTH = re.compile(
    rf"{_MONTH}\.?,? (?:{_DAY}(?![\w%]|[:.,]\d)(?:,? (?=\d{{4}}))?)?(?:{_YEAR})?", re.I | re.A
)
_HALF_DAY = r"(?P<half> ?[ap]\.?m\b| in the (?:morning|afternoon|evening)| at night| tonight)"
_HOUR = rf"(?P<hour>\d\d?|{ENGLISH_NUMBER})"
_TIMES = [
    re.compile(pattern, re.I | re.A)
    for pattern in (
        rf"(?P<hour>\d\d?)[:：](?P<minute>[0-5]\d)(?::[0-5]\d(?:[.,]\d+)?)?(?!\d){_HALF_DAY}?",
        rf"{_HOUR}(?:[. -](?P<minute>[0-5]\d|{ENGLISH_NUMBER}))?(?: o['’]clock)?{_HALF_DAY}",
        rf"{_HOUR} o['’]clock",
        r"(?<=\d{8}T)(?P<hour>\d\d)(?P<minute>[0-5]\d)(?:[0-5]\d)?Z?(?!\d)",
        r"(?P<minute>half|quarter|five|ten|twenty) (?P<side>past|to(?:(?<=quarter to)"
        rf"|(?<=twenty to))) {_HOUR}{_HALF_DAY}?",
        rf"(?P<hour>{_ZH}) ?(?:点(?<!一点)|点(?=[半钟整])|(?<=十一)点|(?<=\d)时)"
        rf"(?:(?P<minute>半|[一三]刻|{_ZH}(?![\d个万亿倍米元公%]))分?)?",
    )
]
_PARTS = {"half": 30, "quarter": 15, "半": 30, "一刻": 15, "三刻": 45}
_ZH_HALF_DAY = re.compile("(凌晨|早上|早晨|上午|早)$|(中午|下午|傍晚|晚上|夜里|晚)$")
_ANY_MOMENT = Screen(f"^(?:{'|'.join(form.pattern for form in (*_DATES, *_TIMES))})", re.I)
_TELLING_CHARS = 60


def moment_at(text: str, start: int) -> Value | None:
    """The time of day or the date whose first number is at `start`."""
    if not _ANY_MOMENT.may_be_in(text[start : start + _TELLING_CHARS]):
        return None
    return _time_at(text, start) or _date_at(text, start)


def _date_at(text: str, start: int) -> Value | None:
    return next((_date(found) for pattern in _DATES if (found := pattern.match(text, start))), None)


def date_from_month(text: str, start: int) -> Value | None:
    """The date whose month's name is at `start`."""
    found = _AFTER_MONTH.match(text, start)
    return _date(found) if found and (found["day"] or found["year"]) else None


def _time_at(text: str, start: int) -> Value | None:
    found = next((found for pattern in _TIMES if (found := pattern.match(text, start))), None)
    if found is None:
        return None
    parts = found.groupdict()
    hour = int(number(parts["hour"]))
    written = (parts.get("minute") or "0").lower()
    minute = _PARTS.get(written) or int(number(written))
    if hour > 24 or minute > 59:
        return None
    half = (parts.get("half") or "").strip().lower()
    if not half and (zh := _ZH_HALF_DAY.search(text, max(start - 2, 0), start)):
        half = "am" if zh[1] else "pm"
    if hour > 12 or hour == 0 or parts["hour"][0] == "0":
        hours = [hour]
    elif half:
        hours = [hour % 12 + (0 if half.startswith(("am", "a.", "in the m")) else 12)]
    else:
        # Two digits and a colon are the 24-hour clock; "5:30" may be either half of the day.
        hours = [hour] if hour > 9 and (":" in found[0] or found[0][:4].isdecimal()) else [hour, hour + 12]
    minute *= -1 if (parts.get("side") or "").lower() == "to" else 1
    return Value("time", found[0], start, found.end(), minutes=tuple((h * 60 + minute) % 1440 for h in hours))


def _date(found: re.Match[str]) -> Value | None:
    parts = found.groupdict()
    if parts["month"] == "may":
        return None
    year, day = (int(number(parts.get(name) or "0")) for name in ("year", "day"))
    month = MONTHS.get(parts["month"].lower()) or int(number(parts["month"]))
    year += 2000 if 0 < year < 100 else 0
    readings: list[Day] = [(year, month, day), *([(year, day, month)] if parts.get("either") else [])]
    days = tuple(reading for reading in readings if 1 <= reading[1] <= 12 and reading[2] <= 31)
    return Value("date", found[0], found.start(), found.end(), days=days) if days else None
