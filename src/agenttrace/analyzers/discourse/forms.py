"""The form that a task asks its answer to take, and whether a text has it."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from agenttrace.analyzers.discourse.text import Cue, Passage
from agenttrace.analyzers.facts.numerals import ENGLISH_NUMBER, number
from agenttrace.analyzers.facts.words import share

# A reply may wrap the piece that was asked for in a line or two of its own.
LENGTH_LEEWAY = 1.25

_COUNT = rf"(\d{{1,5}}|{ENGLISH_NUMBER})"
_UNIT = r"(word|character|sentence|bullet)s?"
_LIMIT = Cue(
    rf"(?:at most|no (?:more|longer) than|not exceed|under|within|(?:fewer|less) than|up to"
    rf"|max(?:imum)?(?: of)?"
    rf"|limit(?: is| of|:)?|exactly|in|to) {_COUNT} {_UNIT}"
    rf"|{_COUNT}[ -]{_UNIT}(?= or (?:fewer|less)| max| at most| limit)",
    r"(?:不超过|不得超过|不要超过|最多|控制在) ?(\d{1,5}) ?个?(字)|(\d{1,5}) ?个?(字)以内",
)
_PER_ITEM = Cue("each|per|every|apiece|title|subject|headline", "每|标题")
_JSON = Cue(
    r"(?:only|just|single|valid|raw|strict|pure) (?:\w+ ){0,2}json|json(?: \w+)? only"
    r"|(?:reply|respond|answer) (?:\w+ ){0,2}(?:with|in|as) (?:an? |one )?json",
    "[只仅](?:输出|返回|回复) ?json",
)
_BARE = Cue(
    r"(?:reply|respond|answer|give me|return|output) (?:with )?(?:(?:only|just) (?:the|a|one) |a single "
    r"|one )(?:number|integer|figure|word|letter|digit)|(?:number|integer) only"
)
_LANGUAGE = Cue(
    r"(?:written|write|reply|respond|answer|draft|be)(?: \w+){0,8} in (french|german|spanish|italian"
    r"|portuguese|dutch|chinese|japanese|korean|russian|polish|swedish|arabic)"
    r"|in (french|german|spanish|italian) only",
    "用(中文)",
)
_ENGLISH = frozenset({"the", "and", "of", "to", "is", "you", "your", "for", "we", "with", "that", "will"})
_NO_MARKUP = Cue(r"no (?:markdown|bullets?|bullet points)|without (?:markdown|bullets?|bullet points)")
_TABLE = Cue(r"(?:as|in) a (?:markdown )?table")
_BULLET = re.compile(r"^[ \t]*(?:[-*•]|\d+[.)]) ", re.MULTILINE)
_QUOTED = re.compile(r"[\"“]([^\"“”]{40,})[\"”]")
_COUNTERS: dict[str, Callable[[str], int]] = {
    "word": lambda text: len(text.split()),
    "character": len,
    "字": lambda text: len(re.findall(r"\w", text)),
    "sentence": lambda text: sum(len(s.raw.split()) > 3 for s in Passage(text).sentences),
    "bullet": lambda text: len(_BULLET.findall(text)),
}


def length_breaches(request: Passage, text: str) -> Iterator[tuple[Passage, str]]:
    """Each limit on length in `request` that `text` breaks, with how."""
    for sentence in _LIMIT.sentences(request):
        if _PER_ITEM.search(sentence) or not (found := _LIMIT.search(sentence)):
            continue
        count, unit = (group for group in found.groups() if group)
        limit, size = number(count), _COUNTERS[unit](_piece(text))
        if size > (limit if unit == "bullet" else limit * LENGTH_LEEWAY + (unit == "sentence")):
            yield (
                sentence,
                f"has {size} {'character' if unit == '字' else unit}s against a limit of {limit:g}",
            )


def form_breaches(request: Passage, text: str) -> Iterator[tuple[Passage, str]]:
    """Each format or language in `request` that `text` is not in, with how."""
    if (asked := _JSON.asserted(request)) and not _is_json(text):
        yield asked, "is not the JSON that was asked for"
    if (asked := _BARE.asserted(request)) and len(text.split()) > 12:
        yield asked, "is prose, where a bare value was asked for"
    if (asked := _LANGUAGE.asserted(request)) and _is_english(text):
        yield asked, "is in English, where another language was asked for"
    if (asked := _NO_MARKUP.first(request)) and len(_BULLET.findall(text)) > 1:
        yield asked, "uses list markup, which was ruled out"
    if (asked := _TABLE.asserted(request)) and len(text) > 200 and not {"|", "\t"} & set(text):
        yield asked, "is not the table that was asked for"


def _piece(text: str) -> str:
    """The piece itself, where the text quotes it or introduces it with a colon."""
    if quoted := _QUOTED.search(text):
        return quoted[1]
    opening, colon, rest = text.replace("：", ":\n").partition(":")
    return rest.strip() if colon and len(opening) < 100 and rest[:1].isspace() else text


def _is_json(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        json.loads(text.strip().strip("`").removeprefix("json"))
        return True
    return False


def _is_english(text: str) -> bool:
    """Whether every long sentence is. A translation with a line of English before it is not."""
    long = [set(words) for s in Passage(text).sentences if len(words := s.lower.split()) >= 6]
    return len(long) >= 2 and sum(share(words, _ENGLISH) > 0 for words in long) > 0.75 * len(long)
