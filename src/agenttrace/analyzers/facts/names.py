"""Finds the names of people, places and things."""

import re

from agenttrace.analyzers.facts.units import UNITS
from agenttrace.analyzers.facts.values import Value
from agenttrace.analyzers.facts.vocabulary import STOP_WORDS

_CAPITAL = r"[A-ZÀ-Þ][A-Za-zÀ-ž]*(?:['’-][A-ZÀ-Þ][A-Za-zÀ-ž]+)*"
_NAME = re.compile(
    rf"(?<![\w./@-])(?:(?:(?:Dr|Mr|Ms|Mrs|Prof|St)\. )?{_CAPITAL}(?: (?:(?:van|von|de|al"
    rf"|&) )?{_CAPITAL}){{0,5}}"
    r"(?: \d{1,4}(?:\.\d\d)?[A-Z]?\b(?![:.,]\d|%))?|[a-z]{1,30}(?:[-_][a-z]{2,30}){1,5})(?![\w@]|-\w)"
)
_FIELD = re.compile(r"(?:: |：|=)([^\W\d][^:：,，。;；(（]{1,40}?)[\s.。]*(?:[(（]|$)")
_CALENDAR = re.compile(
    r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:days?)?|jan(?:uary)?|feb(?:ruary)?"
    r"|mar(?:ch)?"
    r"|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
    r"|true|false|null|none|info|warn|error|debug|utc|usd|eur|gbp)\b",
    re.I,
)
_STOP = frozenset(STOP_WORDS.split())


def names_in(text: str, start: int, end: int) -> list[Value]:
    """Capitalised words, and lower-case handles such as `idle_timeout`."""
    found = []
    for match in _NAME.finditer(text, start, end):
        first, _, rest = match[0].partition(" ")
        begin = match.start()
        if first.lower() in _STOP or _CALENDAR.fullmatch(first):
            begin += len(first) + 1
        elif (
            not rest
            and first.istitle()
            and text[max(begin - 3, 0) : begin].rstrip(" *")[-1:] in ("", *".!?\n-•")
        ):
            continue  # Any word is capitalised at the start of a sentence.
        if (
            match.end() - begin > 1
            and match[0].lower() not in UNITS
            and text[begin].isalpha()
            and not _CALENDAR.match(text, begin)
        ):
            found.append(_name(text, begin, match.end()))
    return found


def name_in_field(text: str, start: int, end: int, is_cell: bool) -> list[Value]:
    """A short worded value that fills a cell, or follows a key and a colon."""
    if not is_cell:
        field = _FIELD.search(text, start, end)
        if field is None:
            return []
        start, end = field.span(1)
    content = text[start:end].strip()
    words = content.split()
    if not 1 < len(content) <= 40 or len(words) > 4 or not content[0].isalpha() or _CALENDAR.match(content):
        return []
    if words[0].lower() in _STOP or (not content.isascii() and len(words) == 1 and len(content) > 14):
        return []
    start = text.index(content, start)
    return [_name(text, start, start + len(content))]


def _name(text: str, start: int, end: int) -> Value:
    return Value("name", text[start:end], start, end, key=text[start:end].lower())
