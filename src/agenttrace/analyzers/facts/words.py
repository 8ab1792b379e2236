"""Reduces a text to the terms that carry its meaning."""

import re
from collections.abc import Set
from functools import lru_cache

from Stemmer import Stemmer

from agenttrace.analyzers.facts.vocabulary import CHINESE_STOP_WORDS, STOP_WORDS, SYNONYMS

Terms = frozenset[str]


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
    return frozenset().union(*map(_terms_of_word, _WORD.findall(text)))


def size(found: Terms) -> float:
    """About how many words these terms are. Chinese pairs overlap, so each after the first is half a word."""
    pairs = sum(term >= "一" for term in found)
    return len(found) - max(pairs - 1, 0) / 2


def share(part: Set[str], within: Set[str]) -> float:
    """How much of `part` is in `within`."""
    return len(part & within) / len(part) if part else 0.0


def wordy(found: Terms) -> Terms:
    return frozenset(term for term in found if not term.isdigit())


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
