"""Sentences, content words and cue phrases, each worked out only when a rule asks."""

import re
from collections.abc import Iterator, Set
from functools import lru_cache

from propcache.api import cached_property

from agenttrace.analyzers.facts import Value, extract_values, same_value
from agenttrace.analyzers.facts.words import share
from agenttrace.patterns import Phrase

# What a speaker is doing shows at the start and the end of a message. The middle of a long one is material.
EDGE_CHARS = 1000

_CHINESE = re.compile("[\u4e00-\u9fff]+")
_WORD = re.compile(r"[^\W_\u4e00-\u9fff]{2,}")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+")
_SENTENCE = re.compile(r"(?:[^.!?\n。！？；]++|[.!?](?=\S))*[.!?。！？；]?")
_CLAUSE_BREAK = re.compile(
    r"[,;:] |[，：]| (?=(?:but|because|since|so|although|while|whereas|which|and (?:not|leave)) )"
)
_FUNCTION_WORDS = """
    about above after again against all already also am an and another any anything are as at back be because
    been before being below between both but by can cannot could did do does doing don done down during each
    either else even ever every everything few first for from further get give go going good got had has have
    having he her here him his how however if in instead into is it its just know last let like ll made make
    many may me might more most much must my need needs new next no nor not nothing now of off ok okay on once
    one only onto or other our out over own per please re really right same see shall she should since so some
    something still such sure take tell than thank thanks that the their them then there these they thing this
    those though through to too under until up upon us use used using ve very via want was way we well were
    what when where whether which while who whom whose why will with within without would yes yet you your
"""
_STOP = frozenset(_FUNCTION_WORDS.split())
_CHINESE_STOP = re.compile("[的了是在我你您们请和与把就也都这那个吗呢吧并再先]")


class Passage:
    """A message, a sentence or a tool's result."""

    def __init__(self, raw: str) -> None:
        self.raw = raw

    @cached_property
    def prose(self) -> str:
        """The text without its code blocks and, if it is long, its middle."""
        text = "\n".join(self.raw.split("```")[::2]) if "```" in self.raw else self.raw
        return text if len(text) <= 2 * EDGE_CHARS else f"{text[:EDGE_CHARS]}\n{text[-EDGE_CHARS:]}"

    @cached_property
    def lower(self) -> str:
        """The prose for cues to search, one character further on so that each word follows a separator."""
        return "\n" + self.prose.replace("İ", "i").lower().replace("’", "'")

    @cached_property
    def is_chinese(self) -> bool:
        return not self.prose.isascii() and bool(_CHINESE.search(self.prose))

    @cached_property
    def terms(self) -> frozenset[str]:
        """The stems of its content words. Chinese has no spaces, so each pair of characters counts as one."""
        found = set(map(stem, set(_WORD.findall(self.lower)) - _STOP))
        if self.is_chinese:
            for chunk in _CHINESE.findall(_CHINESE_STOP.sub(" ", self.prose)):
                found.update(chunk[i : i + 2] for i in range(len(chunk) - 1))
        return frozenset(found)

    @cached_property
    def common_terms(self) -> frozenset[str]:
        """Its terms without the proper names."""
        return self.terms - Passage(" ".join(_NAME.findall(self.prose))).terms

    @cached_property
    def values(self) -> list[Value]:
        return extract_values(self.prose)

    @cached_property
    def sentences(self) -> list["Passage"]:
        return [Passage(part) for part in map(str.strip, _SENTENCE.findall(self.prose)) if part]

    @cached_property
    def clauses(self) -> list["Passage"]:
        return [Passage(part) for part in _CLAUSE_BREAK.split(self.prose) if part.strip()]

    @property
    def is_question(self) -> bool:
        return self.raw.endswith(("?", "？"))

    def states(self, value: Value) -> bool:
        return any(same_value(own, value) for own in self.values)

    def before(self, found: re.Match[str]) -> "Passage":
        """What precedes a cue's match."""
        return Passage(self.prose[: max(found.start() - 1, 0)])

    def after(self, found: re.Match[str]) -> "Passage":
        """What follows a cue's match."""
        return Passage(self.prose[found.end() - 1 :])


class Cue:
    """Phrases that mark a speech act, as lower-case patterns. English ones match whole words.

    A cue starts with a set of separators, not with a word boundary, which lets `re` skip to the next word.
    """

    def __init__(self, english: str, chinese: str = "") -> None:
        self._patterns = english, chinese
        self._english = Phrase(rf"[ \n*\"(](?:{english})(?![a-z])")
        self._chinese = Phrase(chinese) if chinese else None

    def __or__(self, other: "Cue") -> "Cue":
        english, chinese = (
            "|".join(filter(None, pair)) for pair in zip(self._patterns, other._patterns, strict=True)
        )
        return Cue(english, chinese)

    def search(self, passage: Passage) -> re.Match[str] | None:
        found = self._english.search(passage.lower)
        if found is None and self._chinese and passage.is_chinese:
            return self._chinese.search(passage.lower)
        return found

    def sentences(self, passage: Passage) -> Iterator[Passage]:
        """The sentences that hold the cue."""
        if self.search(passage):
            yield from filter(self.search, passage.sentences)

    def first(self, passage: Passage) -> Passage | None:
        return next(self.sentences(passage), None)

    def asserted(self, passage: Passage) -> Passage | None:
        """The first sentence that says it outright: not as a question, a condition or a denial."""
        for sentence in self.sentences(passage):
            found = self.search(sentence)
            before = sentence.before(found) if found else sentence
            if sentence.is_question or _CONDITION.search(before):
                continue
            if not _DENIAL.search(
                Passage(before.raw[-4 if sentence.is_chinese else -24 :].rpartition(",")[2])
            ):
                return sentence
        return None


_CONDITION = Cue("if|once|when|whether|until|unless|before|as soon as", "如果|是否|一旦|等到")
_DENIAL = Cue(r"not|no|never|cannot|\w+n't|without|nothing|rather than|instead of", "不|没|未|无法")


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """Enough of a stem for "booking", "booked" and "books" to meet."""
    if not word.isalpha():
        return word
    for suffix in ("ations", "ation", "ings", "ing", "ies", "ied", "ed", "es", "s"):
        if word.endswith(suffix) and len(word) - len(suffix) >= 3 and not word.endswith("ss"):
            word = word.removesuffix(suffix)
            break
    if len(word) > 3 and (word[-1] in "ey" or word[-1] == word[-2]):
        word = word[:-1]
    return word[:7]


def stems(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


def likeness(a: Set[str], b: Set[str]) -> float:
    return min(share(a, b), share(b, a))
