"""Finds the specific values in a text.

Two cheap patterns find the places where a value may be. Only there are the costly patterns tried.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from heapq import merge
from string import ascii_letters

import re2

from agenttrace.analyzers.facts.moments import MONTHS, date_from_month, moment_at
from agenttrace.analyzers.facts.numerals import (
    CHINESE_DIGIT,
    CHINESE_NUMBER,
    ENGLISH,
    ENGLISH_NUMBER,
    number,
)
from agenttrace.analyzers.facts.units import CLASSIFIERS, SCALES, UNITS, Unit
from agenttrace.analyzers.facts.values import Value, convert, kind_of, same_value

_CUES = [*ENGLISH, "half", "quarter", "noon", "midday", "midnight"]
_SIGN = re.compile(rf"[0-9@:半{CHINESE_DIGIT[1:-1]}](?:(?<!:)|//)")
_NUMBER_WORD = re2.compile(
    rf"[^A-Za-z](?:{'|'.join(f'[{cue[0]}{cue[0].upper()}]{cue[1:]}' for cue in _CUES)})\b".encode()
)
_CODE_CHARS = frozenset(f"{ascii_letters}_-")
_TOKEN_BEFORE = re.compile(r"[A-Za-z][A-Za-z_.+-]*+$")
_TOKEN = re.compile(r"[A-Za-z0-9]+(?:[-_.][A-Za-z0-9]+)*")
_URL = re.compile(r"[a-z]+://[!#-&*-;=?-Z_a-z~]*[\w/=#]", re.A)
_EMAIL = re.compile(r"[\w.+-]{1,64}@[A-Za-z][\w-]*(?:\.[A-Za-z][\w-]*)+", re.A)
_VERSION = re.compile(
    r"(?:[vV](?=\d)|(?=\d+\.\d+\.\d))(\d+(?:\.\d+)*)(?:\.x|-(?:alpha|beta|rc)[\w.]*\w)?(?!\w)", re.A
)
_DIGIT_ID = re.compile(
    r"10\.\d{4,5}/[\w./()-]*\w|(?:0|(?<=\+))\d{1,4}(?:[ -]\d{2,8}){2,4}|\d+(?:-\d+){2,}|\d+-0\d+"
    r"|\d\d?-\d{4,}|0\d{3,}",
    re.A,
)
# Most figures are followed by nothing that a date, a time, a version or an id could go on with.
_PLAINLY_AN_AMOUNT = re.compile(
    r"[1-9](?:\d*+(?:[,;%)\]}\"'|\n]|\. (?!\w)|$)|\d{0,2}\.(?!\w)|\d\d+ [A-Za-z|])", re.A
)
_NUMBER = re.compile(
    rf"\d{{1,3}}(?:,\d{{3}}){{1,6}}(?!\d)(?:\.\d{{1,12}})?|\d{{1,18}}(?:\.\d{{1,18}})?|{ENGLISH_NUMBER}"
    rf"|{CHINESE_NUMBER}",
    re.I | re.A,
)
_CHINESE_WORDS = "|".join(sorted((w for w in (*UNITS, *SCALES) if w[0] > "\u3000"), key=len, reverse=True))
_NEXT_WORD = re.compile(
    r"(?:\)? |[-\u00a0\u202f]|[多余])?(?:(?:working|business|calendar|full|clear|more|consecutive|degrees) )?"
    rf"({_CHINESE_WORDS}|per cent\b|fl\.? ?oz\b|km/h|m/s|sq\.? ?(?:ft|m)\b|square (?:met|f)\w+|° ?[CF]"
    r"|[A-Za-zµμł]+(?:[²³]|(?<=\bm)[23]\b)?|[%‰×€£¢℃℉]|(?:(?<=\D\d)|(?<=\D[12]\d))号(?![楼线门院馆厅])|分(?=\d\d?秒)|(?:(?<=时\d)|(?<=时\d\d))分)"
)
_PHRASES = {"分": "min", "per cent": "%", "square f": "sqft", "square m": "sqm"}
_WORD_BEFORE = re.compile(r"(?:[$£€¥￥₹₩]|\b[A-Za-z]{2,9}+\.?,?|[百千万]分之) ?$", re.A)
_HEDGES_BEFORE = (
    "about", "around", "roughly", "nearly", "almost", "over", "under", "some", "than", "close to", "circa",
    "estimated", *"~≈约近超", "大概", "超过", "不到",
)  # fmt: skip
_APPROXIMATELY = re.compile(r"approx\w*\.?\Z")
_HEDGES_AFTER = ("左右", "上下", "出头", "多", "余", "+", " or so")
_FRACTIONS = {"百分之": 1.0, "千分之": 0.1, "万分之": 0.01}
_RANGE = re.compile(r" ?(?:[-–—~至到(]|to|and|or|[x×]) ?")

_NAMED_TIMES = {"noon": 720, "midday": 720, "midnight": 0}
_FRACTION = re.compile(r"[ -]and[ -](?:a[ -]half|a[ -]quarter|three[ -]quarters?)| ?½|个?半")
_LIST_NUMBER = re.compile(r"(?:^|\n|(?<=[#*\n ]) )\d\d?[.)、] ?[^\d\s]")
_MINUTES = re.compile(r"\d\d?[ms]")
_HALF = re.compile(
    r"(?:[Hh]alf an? |半|(?:[Tt]hree[ -])?[Qq]uarters? of an )(hour|day|year|个?小时|天|年|个月)"
)


def extract_values(text: str) -> list[Value]:
    """Every amount, date, time, version, id and URL in `text`, in order."""
    values: list[Value] = []
    floor = 0
    for start, end in _places(text):
        if start < floor or (value := _read(text, start, floor)) is None:
            continue
        if not value.key:
            value.hedged = value.hedged or _is_hedged(text, value.start)
        if values and _is_remainder(text, values[-1], value):
            value = _joined(text, values.pop(), value)
        elif values and value.start - values[-1].end < 6:
            _share_range(text, values, value)
        values.append(value)
        floor = max(value.end, end)
    return values


def _places(text: str) -> Iterator[tuple[int, int]]:
    """Each digit, sign of an address, and number word, in order."""
    signs = map(re.Match.span, _SIGN.finditer(text))
    # One byte a character keeps the offsets. A match starts with a separator, so the text does too.
    found = (word.span() for word in _NUMBER_WORD.finditer(b" " + text.encode("ascii", "replace")))
    words = [(start, end - 1) for start, end in found if not text[end - 1 : end].isalnum()]
    return merge(words, signs) if words else signs


def _is_hedged(text: str, start: int) -> bool:
    before = text[max(start - 14, 0) : start].removesuffix("\n").removesuffix(" ").lower()
    return before.endswith(_HEDGES_BEFORE) or ("approx" in before and bool(_APPROXIMATELY.search(before)))


def holds_value(text: str, value: Value) -> bool:
    """Whether `text` states `value`, in any spelling, fair rounding or other unit."""
    return any(same_value(said, value) for said in extract_values(text))


def _read(text: str, at: int, floor: int) -> Value | None:
    char = text[at]
    if char in ":@":
        return _address(text, at, floor)
    if char.isdecimal():
        if at > floor and text[at - 1] in _CODE_CHARS and (code := _code(text, at, floor)):
            return code
        return _from_digits(text, at, floor)
    if text.startswith("alf a dozen", at + 1):
        return Value("number", text[at : at + 12], at, at + 12, 6, step=1)
    if half := _HALF.match(text, at):
        return Value("duration", half[0], at, half.end(), _part(half[0]), UNITS[half[1]], 0.1)
    word = _TOKEN.match(text, at)
    if word and word[0].lower() in _NAMED_TIMES:
        return Value("time", word[0], at, word.end(), minutes=(_NAMED_TIMES[word[0].lower()],))
    if text.endswith("分之", 0, at):
        return _amount(text, at, floor)
    return moment_at(text, at) or _amount(text, at, floor)


def _address(text: str, at: int, floor: int) -> Value | None:
    start = at
    while (
        start > max(floor, at - 64)
        and text[start - 1].isascii()
        and text[start - 1] not in " \n\t\"'(<[:=,*`|"
    ):
        start -= 1
    found = (_URL if text[at] == ":" else _EMAIL).match(text, start)
    if found is None:
        return None
    key = found[0].lower().split("://")[-1].removeprefix("www.").rstrip("/")
    return Value("url" if text[at] == ":" else "id", found[0], start, found.end(), key=key)


def _code(text: str, at: int, floor: int) -> Value | None:
    """The id or version whose letters come just before the digit at `at`."""
    letters = _TOKEN_BEFORE.search(text, max(floor, at - 40), at)
    if letters is None or letters[0] == "x" or _is_currency(letters[0]):
        return None
    if letters[0] == "T" and letters.start() == floor > 0:
        return None
    return _version(text, letters.start()) or _id(text, letters.start())


def _is_currency(word: str) -> bool:
    unit = UNITS.get(word.lower())
    return unit is not None and unit.dimension == "money" and unit.factor == 1 and (len(word) < 4)


def _id(text: str, start: int, pattern: re.Pattern[str] = _TOKEN) -> Value | None:
    found = pattern.match(text, start)
    if found is None:
        return None
    if text.startswith("@", found.end()) and (email := _address(text, found.end(), start)):
        return email
    key = found[0].lower().replace("-", "").replace("_", "").replace(" ", "")
    return Value("id", found[0], start, found.end(), key=key)


def _version(text: str, start: int) -> Value | None:
    found = _VERSION.match(text, start)
    return Value("version", found[0], start, found.end(), key=found[1]) if found else None


def _from_digits(text: str, at: int, floor: int) -> Value | None:
    if _PLAINLY_AN_AMOUNT.match(text, at):
        return _amount(text, at, floor)
    return moment_at(text, at) or _version(text, at) or _id(text, at, _DIGIT_ID) or _amount(text, at, floor)


def _amount(text: str, at: int, floor: int) -> Value | None:
    found = _NUMBER.match(text, at)
    if found is None:
        return None
    written = found[0]
    value = Value(
        "number",
        written,
        at,
        found.end(),
        number(written),
        step=10.0 ** -len(written.replace("点", ".").partition(".")[2]),
    )
    if before := _WORD_BEFORE.search(text, max(floor, at - 12), at):
        word = before[0].rstrip("., ")
        if word.lower() in MONTHS and (date := date_from_month(text, before.start())):
            return date
        if word in _FRACTIONS:
            value.unit, value.start = Unit("%", "percent", _FRACTIONS[word]), before.start()
        elif _is_currency(word):
            value.unit, value.start = UNITS[word.lower()], before.start()
    _read_fraction(text, value)
    _read_suffixes(text, value)
    if value.kind != "ordinal" and value.unit and value.dimension == "duration":
        _read_fraction(text, value)
    following = text[value.end : value.end + 1]
    runs_on = (
        following.isascii() and following.isalnum() and following != "x" and text[value.end - 1].isascii()
    )
    if (
        written[0].isdecimal()
        and runs_on
        and not (value.dimension == "duration" and _MINUTES.match(text, value.end))
    ):
        return _id(text, at)
    if value.unit is None and (
        not _stands_alone(written, following) or _LIST_NUMBER.match(text, max(at - 1, 0))
    ):
        return None
    if value.unit:
        value.kind = kind_of(value.unit)
    elif following and following in CLASSIFIERS and not value.is_year:
        value.end += 1
    value.text = text[value.start : value.end]
    value.hedged = text.startswith(_HEDGES_AFTER, found.end()) or text.startswith(_HEDGES_AFTER, value.end)
    return value


def _stands_alone(written: str, following: str) -> bool:
    """Whether a number with no unit is a number. "One" and single Chinese numerals are mostly words."""
    if written.isascii():
        return written.lower() != "one"
    return len(written) > 2 or (written != "一" and following != "" and following in CLASSIFIERS)


def _read_suffixes(text: str, value: Value) -> None:
    """Take in a scale, then a unit."""
    for _ in range(2):
        found = _NEXT_WORD.match(text, value.end)
        if found is None:
            return
        written, attached = found[1], found.start(1) == value.end
        word = _PHRASES.get(written[:8], written.lower().replace(" ", "").replace(".", ""))
        scale = SCALES.get(word)
        if word in ("m", "b", "mm") and (value.unit or (attached and written in ("M", "B"))):
            scale = 1e9 if word == "b" else 1e6
        if scale and value.amount is not None:
            value.amount, value.step, value.scale = round(value.amount * scale, 6), value.step * scale, scale
            value.end = found.end()
            continue
        if attached and word in ("号", "st", "nd", "rd", "th"):
            value.kind, value.end = "ordinal", found.end()
        elif value.unit is None and (unit := _unit(word, written, attached, value)):
            value.unit, value.end = unit, found.end()
        return


def _unit(word: str, written: str, attached: bool, value: Value) -> Unit | None:
    if word == "年" and value.is_year:
        return None
    if word in CLASSIFIERS and len(value.text) == 1 and not value.text.isdecimal():
        return None  # "三块" counts pieces more often than money.
    if word in ("p", "x", "×") and not attached:
        return None
    if word in ("pound", "pounds"):
        return None  # Weight or money: with no unit it compares with both.
    if written in ("C", "F") and ((value.amount or 0) > 12 or value.step < 1):
        return UNITS[f"°{word}"]
    if written in ("Ki", "Mi", "Gi", "Ti"):
        return UNITS[f"{word}b"]
    if written == "V":
        return UNITS["volt"]
    if len(written) == 1 and written in "GMTSH":
        return None
    return UNITS.get(word)


def _share_range(text: str, values: list[Value], last: Value) -> None:
    """In "3-5 days", "9-11 May" and "9 to 11 am", the bare number takes its meaning from the other."""
    first = values[-1]
    if not _RANGE.fullmatch(text, first.end, last.start):
        return
    if "(" in text[first.end : last.start] and first.amount != last.amount:
        return
    if first.kind in ("number", "ordinal") and first.amount is not None and not first.is_year:
        whole = int(first.amount)
        if last.unit and last.text[0].isalnum():
            scale = last.scale if first.scale == 1 else 1
            values[-1] = replace(
                first, kind=last.kind, unit=last.unit, amount=first.amount * scale, step=first.step * scale
            )
        elif last.days and last.days[0][2] > whole > 0:
            values[-1] = Value("date", first.text, first.start, first.end, days=((*last.days[0][:2], whole),))
        elif last.minutes and whole <= 12:
            values[-1] = Value(
                "time", first.text, first.start, first.end, minutes=(whole * 60, (whole + 12) % 24 * 60)
            )
    elif first.days and last.amount and (last.unit is None or last.text.endswith("日")):
        year, month, day = first.days[0]
        if 0 < day < last.amount <= 31:
            last.kind, last.days = "date", ((year, month, int(last.amount)),)
            last.amount = last.unit = None


def _is_remainder(text: str, first: Value, last: Value) -> bool:
    """Whether the two are one amount, as "2 hours 45 minutes" is."""
    if not (first.unit and last.unit) or text[first.end : min(last.start, first.end + 6)] not in (
        "",
        " ",
        " and ",
    ):
        return False
    is_minutes = first.unit.name == "h" and last.text.endswith("m")
    is_smaller = (last.amount or 0) * last.unit.factor < first.unit.factor
    return is_minutes or (
        first.dimension == last.dimension != "money" and first.unit != last.unit and is_smaller
    )


def _joined(text: str, first: Value, last: Value) -> Value:
    assert first.unit and last.unit
    unit = last.unit if last.dimension == first.dimension else UNITS["min"]
    amount = convert(first.amount or 0, first.unit, unit) + (last.amount or 0)
    return replace(
        first, text=text[first.start : last.end], end=last.end, amount=amount, unit=unit, step=last.step
    )


def _read_fraction(text: str, value: Value) -> None:
    if found := _FRACTION.match(text, value.end):
        value.amount, value.step, value.end = (value.amount or 0) + _part(found[0]), 0.25, found.end()


def _part(words: str) -> float:
    return 0.75 if "three" in words.lower() else 0.25 if "quarter" in words.lower() else 0.5
