"""Reduces a text to the terms that carry its meaning."""

import re
from collections.abc import Set
from functools import lru_cache
from itertools import chain, filterfalse

from Stemmer import Stemmer

from agenttrace.analyzers.facts.vocabulary import CHINESE_STOP_WORDS, STOP_WORDS, SYNONYMS

Terms = frozenset[str]
_LONGEST_KEPT, _MOST_KEPT = 32, 100_000


def _stem(word: str) -> str:
    # A stemmer keeps state, so threads cannot share one.
    return str(Stemmer("english", 0).stemWord(word))


_LISTED = {word: _stem(line.split()[0]) for line in SYNONYMS.splitlines() for word in line.split()}
_MEANINGS = {_stem(word): meaning for word, meaning in _LISTED.items()}
_STOP = frozenset(STOP_WORDS.split())
_WORD = re.compile(
    r"[A-Z]?[a-zà-ÿ]+(?:-(?:in|out|off|up)\b(?!-)|\d*)|[A-Z]+(?![a-z])\d*|\d{1,3}(?:,\d{3})+(?!\d)|\d+|[一-鿿]+"
)
_CHINESE_KNOWN = re.compile(
    "({})".format(
        "|".join(
            sorted(
                (w for w in (*_MEANINGS, *CHINESE_STOP_WORDS.split()) if not w.isascii()),
                key=len,
                reverse=True,
            )
        )
    )
)


def terms(text: str) -> Terms:
    """Stems of English words and pairs of Chinese characters, with synonyms merged."""
    return frozenset(chain.from_iterable(map(_terms_of_token, text.split())))


def size(found: Terms) -> float:
    """About how many words these terms are. Chinese pairs overlap, so each after the first is half a word."""
    pairs = sum(map("一".__le__, found))
    return len(found) - max(pairs - 1, 0) / 2


def share(part: Set[str], within: Set[str]) -> float:
    """How much of `part` is in `within`."""
    return len(part & within) / len(part) if part else 0.0


def wordy(found: Terms) -> Terms:
    return frozenset(filterfalse(str.isdigit, found))


class _Tokens(dict[str, tuple[str, ...]]):
    """The terms of each stretch between spaces. This is the audit's hottest look-up, hence a plain dict."""

    def __missing__(self, token: str) -> tuple[str, ...]:
        found = tuple(chain.from_iterable(map(_terms_of_word, _WORD.findall(token))))
        if len(token) <= _LONGEST_KEPT:
            if len(self) >= _MOST_KEPT:
                self.clear()
            self[token] = found
        return found


_terms_of_token = _Tokens().__getitem__


@lru_cache(maxsize=50_000)
def _terms_of_word(word: str) -> tuple[str, ...]:
    if word[0] < "一":
        lower = word.lower().replace(",", "").replace("-", "")
        if lower in _STOP and not (len(word) == 1 and word in "DEGMST"):
            return ()
        stem = _stem(lower).lstrip("0") or "0"
        return (_LISTED.get(lower) or _MEANINGS.get(stem, stem),)
    found: list[str] = []
    for n, piece in enumerate(_CHINESE_KNOWN.split(word)):
        if n % 2 == 0:
            found += [piece[i : i + 2] for i in range(len(piece) - 1)]
        elif piece in _MEANINGS:
            found.append(_MEANINGS[piece])
    return tuple(found)
