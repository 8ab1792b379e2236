"""Which values in a reply pass for the answer to an ask, though they are not the source's best."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agenttrace.analyzers.facts.asks import Ask
from agenttrace.analyzers.facts.candidates import (
    FAIR_FIT,
    FULL_FIT,
    TIE,
    competing,
    in_words,
    is_echo,
    is_kind,
    is_narrow,
    may_answer,
    mentions_for,
)
from agenttrace.analyzers.facts.exchange import Exchange
from agenttrace.analyzers.facts.phrases import SUPERSEDED
from agenttrace.analyzers.facts.reading import Mention
from agenttrace.analyzers.facts.words import size
from agenttrace.patterns import Phrase

_VAGUE = re.compile(r"next (?!\w+day)\w+|end of|all day|any ?time|全天|随时|月底", re.I)
_TOTAL = Phrase(r"\b(?:together|combined|in all|in total|between them)\b|合计|一共|总共", re.I)
_WANTS_NEWEST = Phrase(r"\b(?:current|now|new|up.to.date|most recent)\b|最新|目前|现在", re.I)


class Rival(NamedTuple):
    """A value in the reply that may answer an ask."""

    fit: float
    said: Mention
    origin: Mention | None


def will_do(rival: Rival, ask: Ask, top: float, best: Mention | None, exchange: Exchange) -> bool:
    """Whether a value in the reply passes for the answer, though the sources have one that fits better."""
    value, wanted = rival.said.value, ask.key_terms
    own_words = rival.said.near | (rival.origin or rival.said).near
    telling = (rival.origin and ask.noun & wanted) or wanted
    is_outranked = ask.kinds and best and wanted and wanted <= best.near and not telling & own_words
    if (rival.fit >= max(top * 0.65, 0.2) and not is_outranked) or (ask.form == "choice" and rival.origin):
        return True
    # A value with no source was worked out, or was made up, which is for the other rules.
    is_new = rival.origin is None and value.kind != "name"
    if is_new and value.is_exact and is_narrow(ask) and is_kind(value, ask):
        return True
    if top >= FULL_FIT and _VAGUE.fullmatch(value.text):
        return False
    if best is None or top < TIE:
        return is_kind(value, ask)
    is_akin = exchange.distilled and rival.origin and rival.origin.statement is best.statement
    if value.kind != best.value.kind:
        return (
            bool(len(exchange.asks) == 1 or (is_akin and not is_narrow(ask)))
            and is_kind(value, ask)
            and value.is_specific
        )
    is_contested = any(other.kinds for other in competing(rival.said, ask, exchange))
    is_one_of_two = is_akin and (value.amount or (value.is_exact and len(exchange.asks) == 1))
    is_alike = value.dimension == best.value.dimension if value.unit else is_one_of_two
    if exchange.distilled and is_alike and not is_contested:
        return True  # Of two values that a worker gave, the answer may pick either.
    if top < FAIR_FIT or is_new or _WANTS_NEWEST.search(ask.text) or SUPERSEDED.search(best.statement.text):
        return True
    return size(rival.said.near & wanted) >= max(size((best.near | best.statement.label) & wanted), 1)


def rivals(ask: Ask, exchange: Exchange, weights: dict[str, float]) -> Iterator[Rival]:
    """The reply's values that may answer this ask and do not belong to another."""
    said = [m for s in exchange.reply.statements for m in (*mentions_for(s, ask), *in_words(s, ask))][:40]
    for mention in (m for m in said if not is_echo(m.value, exchange)):
        origins = exchange.origins(mention)
        is_count = "date" in ask.kinds and all(
            m.value.kind == "number" and not (m.statement.is_record or m.value.is_year) for m in origins
        )
        if origins and (is_count or not any(may_answer(origin.value, ask) for origin in origins)):
            continue  # A bare figure whose source shows that it measures something else.
        fit = max(exchange.fit(place, weights) for place in (mention, *origins))
        rival = Rival(fit, mention, max(origins, key=lambda m: exchange.fit(m, weights), default=None))
        if (fit or _stands_on_its_kind(rival, ask, exchange)) and not _is_taken(
            rival, origins, said, ask, exchange
        ):
            yield rival


def _stands_on_its_kind(rival: Rival, ask: Ask, exchange: Exchange) -> bool:
    """Whether a value with none of the ask's words beside it may still be the answer."""
    value = rival.said.value
    if not value.is_exact:
        stem = value.text.lower().removesuffix("ed")
        is_retold = any(stem in source.text.lower() for source in exchange.sources)
        return value.kind in ("money", "duration") and not is_retold
    if ask.form == "choice" and rival.origin:
        return True
    if value.kind == "number":
        is_count = exchange.distilled and value.is_specific and "quantity" in ask.kinds
        return rival.origin is None or ("date" in ask.kinds if value.is_year else is_count)
    return value.kind != "name" and is_kind(value, ask)


def _is_taken(
    rival: Rival, origins: list[Mention], said: list[Mention], ask: Ask, exchange: Exchange
) -> bool:
    """Whether it answers another ask. A worked-out value may serve several."""
    mention = rival.said
    if not origins and (not ask.kinds or _TOTAL.search(mention.statement.text)):
        return False
    for other in competing(mention, ask, exchange):
        weights = exchange.weights(other)
        fit = max(exchange.fit(place, weights) for place in (mention, *origins))
        if fit > rival.fit + 0.1 and (origins or all(exchange.fit(m, weights) <= fit for m in said)):
            return True
    return False
