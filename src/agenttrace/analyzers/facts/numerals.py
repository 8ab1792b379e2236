"""Numbers written as words, in English and Chinese."""

import re

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
ENGLISH = {word: n for n, word in enumerate(_SMALL.split())} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), 2)
}
_ENGLISH_SCALES = {"thousand": 1e3, "million": 1e6, "billion": 1e9}
ENGLISH_WORD = "|".join(sorted(ENGLISH, key=len, reverse=True))
_BELOW_100 = rf"(?:(?:{_TENS.replace(' ', '|')})[ -](?:{'|'.join(_SMALL.split()[1:10])})|{ENGLISH_WORD})\b"
_BELOW_1000 = rf"{_BELOW_100}(?: hundred\b(?: (?:and )?{_BELOW_100})?)?"
ENGLISH_NUMBER = rf"{_BELOW_1000}(?: (?:thousand|million|billion)\b(?: (?:and )?{_BELOW_1000})?){{0,3}}"

_DIGITS = {char: n for n, char in enumerate("零一二三四五六七八九")} | {"两": 2, "〇": 0}
_PLACES = {"十": 10, "百": 100, "千": 1000}
_GROUPS = {"万": 1e4, "亿": 1e8}
CHINESE_DIGIT = "[零〇一二两三四五六七八九十]"
CHINESE_NUMBER = (
    rf"{CHINESE_DIGIT}(?:[零〇一二两三四五六七八九十百万亿]"
    rf"|千(?![克米瓦卡])){{0,15}}(?:点[零一二三四五六七八九]{{1,4}}(?![十刻分]))?"
)


def number(text: str) -> float:
    """The value of digits, or of a match of `ENGLISH_NUMBER` or `CHINESE_NUMBER`."""
    if text[0].isdecimal():
        return float(text.replace(",", ""))
    if text.isascii():
        return _english(text)
    whole, _, decimals = text.partition("点")
    return _chinese(whole) + (_chinese(decimals) / 10 ** len(decimals) if decimals else 0)


def _english(text: str) -> float:
    total = group = 0.0
    for word in re.split("[ -]", text.lower()):
        if word == "hundred":
            group *= 100
        elif word in _ENGLISH_SCALES:
            total, group = total + group * _ENGLISH_SCALES[word], 0
        else:
            group += ENGLISH.get(word, 0)
    return total + group


def _chinese(text: str) -> float:
    total = group = digit = 0.0
    for char in text:
        if char in _DIGITS:
            digit = digit * 10 + _DIGITS[char]
        elif char in _PLACES:
            group, digit = group + (digit or 1) * _PLACES[char], 0
        else:
            total, group, digit = total + (group + digit) * _GROUPS[char], 0, 0
    # A last digit straight after a place takes the next place down: 三千五 is 3,500.
    if len(text) > 2 and text[-1] in _DIGITS and (place := (_PLACES | _GROUPS).get(text[-2])):
        digit *= place / 10
    return total + group + digit
