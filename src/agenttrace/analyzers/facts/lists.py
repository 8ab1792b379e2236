"""Finds the item that a reply left out of a list which was asked for."""

import re
from collections.abc import Iterator

from agenttrace.analyzers.facts.asks import Ask
from agenttrace.analyzers.facts.exchange import Exchange, Fact, Need
from agenttrace.analyzers.facts.reading import Statement
from agenttrace.analyzers.facts.words import Terms, size, terms
from agenttrace.patterns import Phrase

_WANTS_ALL = Phrase(r"\b(?:all|every|full|complete)\b|哪些|所有|全部", re.I)
_WANTS_SOME = Phrase(r"\b(?:which|any|some|one) of\b|\b(?:main|key|top|major)\b|主要", re.I)
_IS_SAMPLE = Phrase(r"\b(?:such as|among|others?|etc|mainly|mostly|chiefly)\b|等|主要", re.I)
_ASIDE = re.compile(r" ?[(（][^()（）]*[)）]")
_OPENS_LIST = re.compile(r"[:：]|\b(?:are|were|includes?|contains?) |包括|需要|[有为是]")
_BETWEEN_ITEMS = re.compile(r",? (?:and|plus) |[,;] |[、，；和及]")
_CLOSING = re.compile(r"(?: and |[和及])[^,，、]{1,40}(?=[,，](?!.{0,80}(?: and |[和及])))")
_BULLET = re.compile(r"(?:[-*•]|\d\d?[.)、]) ?")
_MAX_ITEMS, _MAX_ITEM_WORDS = 8, 5


def needed_item(ask: Ask, exchange: Exchange) -> Need | None:
    """The reply gives most of the list that the sources keep under the ask's words, and a shorter one."""
    is_plural = any(word.endswith("s") and terms(word) & ask.key_terms for word in ask.head.split())
    if ("name" not in ask.kinds and ask.kinds) or _WANTS_SOME.search(ask.text):
        return None
    if not ask.is_definite or not (is_plural or _WANTS_ALL.search(ask.text)):
        return None
    reply = exchange.reply
    if _IS_SAMPLE.search(reply.text):
        return None
    for label, items in _lists(exchange.statements):
        if (
            not (label & ask.key_terms or (exchange.distilled and _WANTS_ALL.search(ask.text)))
            or not 3 <= len(items) <= _MAX_ITEMS
        ):
            continue
        words = [terms(item.text) - label for item in items]
        missing = [item for item, own in zip(items, words, strict=True) if own and not own & reply.terms]
        given = frozenset().union(*words)
        # An item that was put in other words still takes up a place in the reply's list.
        places = sum(len(_items(s.text)) for s in reply.statements if s.terms & given)
        if missing and len(items) - len(missing) >= 2 * len(missing) and places < len(items):
            return Need(ask.text, missing[0])
    return None


def _items(text: str) -> list[str]:
    """The text cut into items. The one after a closing "and" is the last."""
    text = _ASIDE.sub("", text)
    closing = _CLOSING.search(text)
    return [item.strip(" .。") for item in _BETWEEN_ITEMS.split(text[: closing.end()] if closing else text)]


def _lists(statements: list[Statement]) -> Iterator[tuple[Terms, list[Fact]]]:
    """Each run of short items with the words over it: in a sentence, a JSON array or bullets."""
    bullets: dict[Terms, list[Fact]] = {}
    for statement in statements:
        if statement.is_record:
            fields: dict[str, list[Fact]] = {}
            for cell in statement.cells:
                fields.setdefault(cell.column, []).append(Fact(statement.cell_text(cell), statement))
            yield from ((terms(key), items) for key, items in fields.items())
        elif bullet := _BULLET.match(statement.text):
            bullets.setdefault(statement.heading, []).append(Fact(statement.text[bullet.end() :], statement))
        elif opening := _OPENS_LIST.search(statement.text):
            texts = _items(re.split("[;；]", statement.text[opening.end() :])[0])
            if all(size(terms(text)) <= _MAX_ITEM_WORDS for text in texts):
                yield terms(statement.text[: opening.end()]), [Fact(text, statement) for text in texts]
    yield from bullets.items()
