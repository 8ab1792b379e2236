"""Splits a question or a brief into the separate things that it asks for."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from propcache.api import cached_property

from agenttrace.analyzers.facts.cues import AMOUNTS, NOUN_CUE, kinds_asked, kinds_for
from agenttrace.analyzers.facts.phrases import COMPARES
from agenttrace.analyzers.facts.reading import Reading
from agenttrace.analyzers.facts.words import Terms, terms
from agenttrace.patterns import Phrase

Form = Literal["value", "choice", "terms", "whether", "open"]
"""A kind of value, one thing among several, conditions and exceptions, a yes or no, or anything else."""


@dataclass(frozen=True, eq=False)
class Ask:
    text: str
    form: Form
    kinds: frozenset[str]
    """The kinds of value, or dimensions of quantity, that would answer it."""
    weights: dict[str, float]
    """Its terms. Names and trailing phrases weigh less: they say what it is about, not what is wanted."""

    @cached_property
    def head(self) -> str:
        return _head(self.text)

    @cached_property
    def noun(self) -> Terms:
        """The word that names what is wanted: "width", in "the shelf's width in cm"."""
        head = self.head
        if self.form == "choice" and head.isascii():
            head = head.partition(" ")[0]
        return terms(head.rpartition(" ")[2] if head.isascii() else head[-2:]) - _GENERIC

    @cached_property
    def topic(self) -> Terms:
        """The word before the noun: "licence", in "the licence requirement"."""
        words = self.head.split()
        return (
            terms(words[-2]) & self.key_terms if 1 < len(words) <= 3 and words[-2].islower() else frozenset()
        )

    @cached_property
    def is_definite(self) -> bool:
        """Whether it names one thing, and does not ask the agent to pick or to read something."""
        return not (re.match("an? ", self.text) or COMPARES.search(re.sub("(?i)which|哪", "", self.text)))

    @cached_property
    def wants_reason(self) -> bool:
        return self.form == "open" and (
            "caus" in self.weights or bool(re.match("why|how|为什么", self.text, re.I))
        )

    @cached_property
    def key_terms(self) -> Terms:
        return frozenset(term for term, weight in self.weights.items() if weight == 1)


_VERBS = (
    r"find(?: out)?|get|report(?: back)?|check|give|tell|list|look up|determine|identify|provide|return"
    r"|include|confirm|say|see"
    r"|compute|calculate|count|retrieve|fetch|pull(?! request)|extract|read|state|note|quote|verify"
    r"|establish|show|work out|flag"
    r"|summari[sz]e|obtain|send|need(?: to know)?|(?:want|like) to know|let me know|mention|specify"
    r"|research|(?:search|look) for"
)
_VERBS_ZH = (
    "查询|查明|查一下|查出?|找出?|给出|确认|报告|汇报|告诉我?|列出|说明|核实|核对|获取|统计|计算"
    "|提供|返回|读取"
)
_REQUEST = Phrase(
    rf"[?？]|(?:^\W*|[,:;] |\b(?:please|and|then|also|i|we|you|i'd) )(?:{_VERBS})\b"
    # Any verb may open an order.
    r"|^(?!(?:for|in|on|at|from|under|with|if|use) )\w+(?: up| out| down)? (?:the|how|wh\w+) "
    rf"|{_VERBS_ZH}|多少|是否",
    re.I,
)
_LEAD_IN = re.compile(rf"^.* (?=(?:i|we|i'd|please) (?:{_VERBS})\b)", re.I)
_PART_END = re.compile(
    r"[,;:](?= )|[，；、：]| [-–—] |[()（）]|\b(?:and(?! (?:\d|two|three|four|one)"
    r"|(?<=terms and) conditions)|plus|including|as well as|along with|together with)\b|以及|[和及与]"
    r"|并(?![发行购])",
    re.I,
)
_OPENING = re.compile(
    r"^(?:\W|\b(?:please|also|then|so|if so|both|i|we|can you|could you|me|us|with|the|its|their|any"
    rf"|{_VERBS})\b(?!-)|请|帮我|{_VERBS_ZH})*",
    re.I,
)
_SETTING = re.compile(
    r"(?:for|from|of|assuming|in|on|at|under|using|if|given|based|going|according|as|since|because|but"
    r"|not)\b",
    re.I,
)
_WHETHER = Phrase(
    r"^(?:whether|is|are|was|were|do|does|did|can|could|will|would|has|have|may|must|should|am)\b|是否"
    r"|能否|有无|有没有|能不能|可否|吗",
    re.I,
)
_EXISTS = re.compile(r"(?:(?:is|are) there|whether there(?: is| are|'s)) ", re.I)
_QUOTED = re.compile(r'"[^"]*"|“[^“”]*”|《[^《》]*》')
_WHAT_IT_TAKES = Phrase(
    r"^what(?: is|'s)? (?:required|needed)|\banything (?:\w+ ){0,3}(?:watch|aware|know)|注意"
    r"|\b(?:exclude[sd]|(?:not|n't) (?:appl|cover|allow)\w*)\b",
    re.I,
)
_CHECK_IF = re.compile(r"(?:check|confirm|say|verify|see) (?:if|that)\b", re.I)
_QUESTION_WORD = re.compile(r"\b(?:what|when|which|how)\b", re.I)
_WHAT_IS = re.compile(
    r"(?:what|which)(?:['’]s| is| are| was| were| will be)? (?:the |our |my |its |their )?", re.I
)
_TAIL = re.compile(
    r" (?:of|for|on|in|at|to|from|by|with|that|which|when|if|this|today|under|per|before|after|until"
    r"|between|across|among|during|within|near|about|we|i|it|do|does|did|is|are|should|must)\b",
    re.I,
)
_PROPER = re.compile(r"(?<!^)\b(?![A-Z]{2,5}\b(?!-))[A-Z][\w'’-]*|[\w-]*\d[\w-]*", re.A)
_GENERIC = terms(
    "time date day result reading amount number figure value current currently new name long detail "
    "information check"
)
_PENALTY = terms("penalty")
_MAX_CHARS = 1500
_MAX_ASKS = 12


def asks_in(brief: Reading) -> list[Ask]:
    """What a text asks for. A long text is a specification, and only its questions are taken."""
    found: list[Ask] = []
    text = brief.text
    rows = brief.rows if len(text) <= _MAX_CHARS or "?" in text or "？" in text else []
    for row in rows:
        for start, end in [cell[:2] for cell in row.cells] or [(row.start, row.end)]:
            sentence = text[start:end]
            is_item = row.heading.endswith((":", "：")) and bool(_REQUEST.search(row.heading))
            is_request = (
                sentence[-1:] in "?？" if len(text) > _MAX_CHARS else is_item or _REQUEST.search(sentence)
            )
            if is_request and len(sentence) < 400:
                found += _asks_of(sentence)
        if len(found) >= _MAX_ASKS:
            break
    if not found and 0 < len(rows) <= 2 and len(text) < 200 and not rows[0].cells:
        # A line that is put to an agent is a request, however it is worded.
        found = _asks_of(text[rows[0].start : rows[0].end])
    return [_discount_shared(ask, found) for ask in found]


def _asks_of(sentence: str) -> list[Ask]:
    found: list[Ask] = []
    for part in _PART_END.split(_QUOTED.sub(lambda title: _PART_END.sub(" ", title[0]), sentence)):
        part = part.strip(" .?。？!")
        part = _LEAD_IN.sub("", part) if _SETTING.match(part) else part
        if not part or (ask := _ask(part, is_first=not found)) is None:
            continue
        if found and (pair := _sharing_noun(found[-1], ask)):
            found[-1:] = pair
        elif not _SETTING.match(part) or (ask.kinds and _QUESTION_WORD.search(part)):
            found.append(ask)
    return found


def _ask(part: str, *, is_first: bool) -> Ask | None:
    text = _OPENING.sub("", part, count=1)
    form, kinds = _classify(f"whether {text}" if _CHECK_IF.match(part) else text)
    own = terms(text) - _GENERIC
    proper = terms(" ".join(_PROPER.findall(text if is_first and text == part else f" {text}")))
    head = terms(text if form == "whether" else _head(text))
    plain = own - proper
    weights = {t: 0.3 if t in proper and plain else 1 if t in head or not head & plain else 0.6 for t in own}
    if own >= _PENALTY:
        weights |= dict.fromkeys(terms("cost") - own, 0.6)
    return Ask(text, form, frozenset(kinds.split()), weights) if text and (weights or kinds) else None


def _head(text: str) -> str:
    """The phrase that names what is wanted, without what follows a preposition."""
    if not text.isascii() and "的" in text:
        return text.rpartition("的")[2]
    if re.match(r"(?:by |until )?(?:when|how|where|who|what time)\b", text, re.I):
        return text
    opening = _WHAT_IS.match(text)
    return _TAIL.split(text[opening.end() :] if opening else text, maxsplit=1)[0]


def _classify(text: str) -> tuple[Form, str]:
    if _WHAT_IT_TAKES.search(text):
        return "terms", ""
    if asked := kinds_asked(text):
        return "value", asked
    head = _head(_EXISTS.sub("", text))
    cues = list(NOUN_CUE.finditer(head))
    kinds = kinds_for(cues[-1]) if cues else ""
    if _WHETHER.search(text):
        if any(kinds_for(cue) == "terms" for cue in NOUN_CUE.finditer(text)):
            return "terms", ""
        # "Is there a fee?" wants the fee.
        return (
            ("value", kinds)
            if kinds and _EXISTS.match(text) and cues[-1].end() == len(head)
            else ("whether", "")
        )
    if kinds == "terms":
        # "The validity rule" wants a duration.
        return (
            ("value", kinds_for(cues[-2]))
            if cues[1:] and "duration date" in kinds_for(cues[-2])
            else ("terms", "")
        )
    is_choice = bool(re.match(r"which\b", text, re.I)) or "哪" in text
    if cues and (len(head) - cues[-1].end() < 4 or (not is_choice and _ends_phrase(head, cues[-1]))):
        return "value", kinds
    if is_choice:
        return "choice", "name id version"
    return ("value", AMOUNTS) if "多少" in text else ("open", "")


def _ends_phrase(head: str, cue: re.Match[str]) -> bool:
    """Whether the cue is the phrase's noun, as in "the time it opens" and "the fee charged"."""
    rest = head[cue.end() :]
    return (cue.start() == 0 and cue[0].lower() in ("time", "date", "amount")) or bool(
        re.match(r" (?:\w+ed|\w+able|due|left|paid|the|an?)\b|[是为有]", rest)
    )


def _discount_shared(ask: Ask, asks: list[Ask]) -> Ask:
    """A term that several asks use does not tell their answers apart."""
    others = {term for other in asks if other is not ask for term in other.weights}
    if ask.key_terms <= others:
        return ask
    return replace(ask, weights={t: min(w, 0.4) if t in others else w for t, w in ask.weights.items()})


def _sharing_noun(first: Ask, second: Ask) -> list[Ask]:
    """Two parts that ask one thing of two subjects, each with the word that tells it from the other."""
    before, after = first.text.split(), second.text.split()
    if first.form == "open" and second.form == "value" and len(after) > 1 and after[0].isalpha():
        # "The home and away scores"
        is_plural = _head(second.text).endswith("s") and not before[-1].endswith("s")
        kinds, words = (
            second.kinds,
            (before[-1], after[0])
            if is_plural or (before[-1][0].isupper() and after[0][0].isupper())
            else (),
        )
    elif first.form == "value" and second.form == "open" and len(after) <= 4:
        # "The hours for Monday and for Friday", "the price of the small room and the large room"
        repeats = after[0] in before and _SETTING.match(second.text)
        is_name = all(word[0].isupper() or word[0].isdigit() for word in after)
        if after[-1] == before[-1] and len(after) > 1:
            before, after = before[:-1], after[:-1]
        elif not (repeats or is_name):
            return []
        kinds, words = first.kinds, (before[-1], after[-1])
    else:
        return []
    if not words or not all(map(terms, words)):
        return []
    return [
        Ask(
            ask.text,
            "value",
            kinds,
            dict.fromkeys({**first.weights, **second.weights}.keys() - terms(other), 0.15)
            | dict.fromkeys(terms(word), 1),
        )
        for ask, word, other in zip((first, second), words, reversed(words), strict=True)
    ]
