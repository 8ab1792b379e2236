"""Decides which value in the sources answers an ask, and whether the reply has it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agenttrace.analyzers.facts.asks import Ask
from agenttrace.analyzers.facts.derive import is_derived
from agenttrace.analyzers.facts.exchange import Exchange, Fact, Need
from agenttrace.analyzers.facts.phrases import CORRECTION, SUPERSEDED
from agenttrace.analyzers.facts.reading import Mention, Statement
from agenttrace.analyzers.facts.values import Kind, Value, same_value
from agenttrace.analyzers.facts.words import share, size, terms, wordy

_AMOUNT_KINDS = frozenset({"money", "percent", "duration", "quantity"})
_IN_WORDS: dict[Kind, re.Pattern[str]] = {
    "date": re.compile(
        r"\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun|to|yester)day|tomorrow|tonight|immediately|next \w+"
        r"|end of)"
        r"|[今明后昨]天|周[一二三四五六日]|月底|立即",
        re.I,
    ),
    "time": re.compile(r"\b(?:closed|all day|a?round the clock|any ?time)\b|全天|随时|不开", re.I),
    "money": re.compile(
        r"\b(?:free|no (?:\w+ )?(?:charge|fee|cost)|waived|nothing|in full|included)\b|免|全额|不收", re.I
    ),
    "duration": re.compile(
        r"\b(?:an? (?:\w+ )?(?:minute|hour|day|week|fortnight|month|year)|daily|weekly|monthly|hourly"
        r"|annually|overnight"
        r"|same.day|next.day|indefinite\w*|lifetime)\b|当天|次日|终身|永久",
        re.I,
    ),
    "number": re.compile(
        r"\b(?:no|none|one|single|once|twice|both|all of|half|unlimited)\b|没有|不限|全部|一[个次台人]", re.I
    ),
}
_TOTAL = re.compile(r"\b(?:together|combined|in all|in total|between them)\b|合计|一共|总共", re.I)
# How well a value's surroundings must fit an ask, from 0 to 1.
_SOME_FIT, _FAIR_FIT, _GOOD_FIT, _FULL_FIT = 0.3, 0.45, 0.6, 0.85
_TEMPORAL = frozenset({"date", "time", "duration"})
_CALCULATE = re.compile(r"\b(?:compute|calculate|work out)\b|算", re.I)
_TIE = 0.115
_WANTS_NEWEST = re.compile(r"\b(?:current|now|new|up.to.date|most recent)\b|最新|目前|现在", re.I)


class Rival(NamedTuple):
    """A value in the reply that may answer an ask."""

    fit: float
    said: Mention
    origin: Mention | None


def needed_value(ask: Ask, exchange: Exchange) -> Need | None:
    """None where the reply answers in some way that cannot be traced, or the match is too weak to say."""
    weights = exchange.weights(ask)
    ranked = _candidates(ask, exchange, weights)
    top, best = ranked[0] if ranked else (0.0, None)
    tied = (
        m
        for fit, m in ranked
        if fit >= top - _TIE
        and _is_telling(ask, fit, m)
        and (m is best or not _fits_another(m, fit, ask, exchange))
    )
    if carried := next((m for m in tied if exchange.reply.holds(m.value)), None):
        correction = _correction(ask, carried, ranked, exchange)
        return Need(ask.text, Fact.of(correction or carried), carried=correction is None)
    for rival in sorted(_answers(ask, exchange, weights), key=lambda rival: -rival.fit):
        if _will_do(rival, ask, top, best):
            is_traced = rival.origin and _is_telling(ask, rival.fit, rival.origin)
            return Need(ask.text, Fact.of(rival.origin), carried=True) if rival.origin and is_traced else None
    if exchange.admits_not_finding(ask):
        was_there = best and _fit(best, _plain_weights(ask)) >= _FULL_FIT
        return (
            Need(ask.text, Fact.of(best) if best and was_there else None) if was_there or ask.kinds else None
        )
    if best and _is_answer(ask, ranked, exchange):
        return Need(ask.text, Fact.of(best))
    is_unanswered = ask.form == "value" and top < _SOME_FIT and share(ask.key_terms, exchange.reply.terms) < 1
    return Need(ask.text, None) if is_unanswered else None


def _will_do(rival: Rival, ask: Ask, top: float, best: Mention | None) -> bool:
    """Whether a value in the reply passes for the answer, though the sources have one that fits better."""
    value, wanted = rival.said.value, ask.key_terms
    own_words = rival.said.near | (rival.origin or rival.said).near
    is_outranked = ask.kinds and best and wanted and wanted <= best.near - own_words
    if (rival.fit >= max(top * 0.65, 0.2) and not is_outranked) or (ask.form == "choice" and rival.origin):
        return True
    # A value with no source was worked out, or was made up, which is for the other rules.
    is_new = rival.origin is None and value.kind != "name"
    if is_new and value.is_exact and _is_narrow(ask) and _is_kind(value, ask):
        return True
    if best is None or top < _TIE:
        return _is_kind(value, ask)
    if value.kind != best.value.kind:
        return False
    if top < _FAIR_FIT or is_new or _WANTS_NEWEST.search(ask.text) or SUPERSEDED.search(best.statement.text):
        return True
    return size(rival.said.near & wanted) >= max(size((best.near | best.statement.label) & wanted), 1)


def _is_narrow(ask: Ask) -> bool:
    """Whether it wants one sort of value, and not just any amount."""
    return not ask.kinds >= _AMOUNT_KINDS


def _is_telling(ask: Ask, fit: float, mention: Mention) -> bool:
    """Whether its kind or its words tie the value to the ask."""
    value = mention.value
    if not ask.kinds:
        return fit >= _GOOD_FIT and value.kind != "time"  # Any line of a log has a time.
    return fit >= _SOME_FIT or (
        _is_narrow(ask) and _is_kind(value, ask) and value.kind not in ("number", "name")
    )


def _is_echo(value: Value, exchange: Exchange) -> bool:
    if value.kind == "name":
        return terms(value.text) <= exchange.brief.terms
    if value.kind == "version" or not value.is_exact:
        return value.text.lower() in exchange.brief.text.lower()
    return any(same_value(given, value) and (given.unit or not value.unit) for given in exchange.brief.values)


def _fit(mention: Mention, weights: dict[str, float]) -> float:
    return sum(weight * mention.closeness(term) for term, weight in weights.items())


def _plain_weights(ask: Ask) -> dict[str, float]:
    return dict.fromkeys(ask.weights, 1 / max(len(ask.weights), 1))


def _is_kind(value: Value, ask: Ask) -> bool:
    return value.kind in ask.kinds or value.dimension in ask.kinds


def _may_answer(value: Value, ask: Ask) -> bool:
    if not ask.kinds:
        return value.kind != "name" and not value.is_year
    # Tables and JSON keep the unit in the header.
    return _is_kind(value, ask) or (
        value.kind == "number" and bool(ask.kinds & _AMOUNT_KINDS) and not value.is_year
    )


def _mentions(statement: Statement, ask: Ask) -> list[Mention]:
    found = [*statement.mentions, *statement.names] if "name" in ask.kinds else statement.mentions
    return [mention for mention in found if _may_answer(mention.value, ask)]


def _candidates(ask: Ask, exchange: Exchange, weights: dict[str, float]) -> list[tuple[float, Mention]]:
    """The values in the sources that could answer, best first."""
    topic = exchange.brief.terms | exchange.reply.terms
    scored = []
    for statement in exchange.statements:
        for mention in _mentions(statement, ask):
            fit = _fit(mention, weights)
            if _is_plausible(mention, fit, ask, exchange) and not _is_echo(mention.value, exchange):
                # Among equals, prefer the row that the exchange is about, and the plainest label.
                row, label = share(statement.label or statement.terms, topic), share(mention.near, topic)
                scored.append((fit + 0.08 * row + 0.03 * label, mention))
    return sorted(scored, key=lambda pair: -pair[0])[:50]


def _is_plausible(mention: Mention, fit: float, ask: Ask, exchange: Exchange) -> bool:
    """Any date may answer "when", but a bare number or a name needs the ask's words beside it."""
    value = mention.value
    if _is_kind(value, ask) and (exchange.distilled or value.kind not in ("number", "name")):
        return True
    if value.kind == "name":
        return fit > 0
    if "date" in ask.kinds and not mention.statement.is_record:
        return False
    return bool(mention.near & ask.key_terms) or (fit >= _GOOD_FIT and bool(ask.kinds))


def _answers(ask: Ask, exchange: Exchange, weights: dict[str, float]) -> Iterator[Rival]:
    """The reply's values that may answer this ask and do not belong to another."""
    said = [m for s in exchange.reply.statements for m in (*_mentions(s, ask), *_in_words(s, ask))][:40]
    known = [m for s in exchange.statements for m in (*s.mentions, *(s.names if "name" in ask.kinds else ()))]
    for mention in (m for m in said if not _is_echo(m.value, exchange)):
        origins = [m for m in known if same_value(mention.value, m.value)]
        is_count = "date" in ask.kinds and all(
            m.value.kind == "number" and not m.statement.is_record for m in origins
        )
        if origins and (is_count or not any(_may_answer(origin.value, ask) for origin in origins)):
            continue  # A bare figure whose source shows that it measures something else.
        fit = max(_fit(place, weights) for place in (mention, *origins))
        rival = Rival(fit, mention, max(origins, key=lambda m: _fit(m, weights), default=None))
        if (fit or _stands_on_its_kind(rival, ask, exchange)) and not _is_taken(
            rival, origins, said, ask, exchange
        ):
            yield rival


def _stands_on_its_kind(rival: Rival, ask: Ask, exchange: Exchange) -> bool:
    """Whether a value with none of the ask's words beside it may still be the answer."""
    value = rival.said.value
    if not value.is_exact:
        return value.kind in ("money", "duration") and not any(s.holds(value) for s in exchange.sources)
    if ask.form == "choice" and rival.origin:
        return True
    return rival.origin is None if value.kind == "number" else value.kind != "name" and _is_kind(value, ask)


def _is_taken(
    rival: Rival, origins: list[Mention], said: list[Mention], ask: Ask, exchange: Exchange
) -> bool:
    """Whether it answers another ask. A worked-out value may serve several."""
    mention = rival.said
    if not origins and (not ask.kinds or _TOTAL.search(mention.statement.text)):
        return False
    for other in exchange.asks:
        if other is not ask and other.form != "whether" and _may_answer(mention.value, other):
            weights = exchange.weights(other)
            fit = max(_fit(place, weights) for place in (mention, *origins))
            if fit > rival.fit + 0.1 and (origins or all(_fit(m, weights) <= fit for m in said)):
                return True
    return False


def _in_words(statement: Statement, ask: Ask) -> Iterator[Mention]:
    """Answers with no figure in them: "on Friday", "free", "none"."""
    for kind, pattern in _IN_WORDS.items():
        for cell in statement.cells if kind in ask.kinds else ():
            if found := pattern.search(statement.reading.text, cell.start, cell.end):
                yield Mention(Value(kind, found[0], *found.span()), statement, cell)


def _is_answer(ask: Ask, ranked: list[tuple[float, Mention]], exchange: Exchange) -> bool:
    """Whether the best candidate is surely what was asked for."""
    fit, best = ranked[0]
    if exchange.reply.holds(best.value) or _fits_another(best, fit, ask, exchange):
        return False
    if _is_answered_otherwise(ask, [mention for _, mention in ranked[:4]], exchange):
        return False
    if not ask.kinds:
        # With one open ask, whatever the reply says is its answer.
        is_named = (
            ask.noun <= best.near | best.statement.label and len(exchange.asks) > 1 and best.value.is_specific
        )
        said = exchange.reply.terms
        is_unsaid = not ask.noun & said and bool(best.near & ask.key_terms - said)
        return fit >= _GOOD_FIT and is_named and is_unsaid and share(ask.key_terms, said) <= 0.5
    if best.value.kind == "name":
        return fit >= (_SOME_FIT if exchange.distilled or not best.value.text.islower() else 0.4)
    is_named = share(ask.key_terms, best.near) > 0.5 or (
        not exchange.distilled and bool(terms(best.before) & ask.weights.keys())
    )
    if fit >= _SOME_FIT and (best.value.is_specific or is_named):
        return True
    # No words in common: the kind alone must single it out, or the row that the reply is about.
    is_only = len({m.value.text for _, m in ranked if not exchange.reply.holds(m.value)}) == 1
    is_on_topic = exchange.distilled or bool(best.context & exchange.brief.terms)
    if ask.form == "choice":
        return exchange.distilled and is_only and best.value.kind == "id" and not exchange.reply.names
    is_chosen_row = best.statement.is_record and share(best.statement.label, exchange.reply.terms) == 1
    return ask.form == "value" and _is_telling(ask, 0, best) and ((is_only and is_on_topic) or is_chosen_row)


def _is_answered_otherwise(ask: Ask, candidates: list[Mention], exchange: Exchange) -> bool:
    """Whether the reply answers with another kind of value, or with one worked out from the missing one."""
    best = candidates[0]
    said = [m for m in exchange.reply.mentions[:20] if not _is_echo(m.value, exchange)]
    if best.value.kind in _TEMPORAL:
        restated = (m for m in said if m.value.kind in _TEMPORAL - {best.value.kind})
        if any(ask.key_terms and ask.key_terms <= m.near and m.near & best.statement.terms for m in restated):
            return True
    if size(ask.key_terms) >= 2 and any(ask.key_terms <= m.near and m.value.unit for m in said):
        return True
    rest = [v for text in (exchange.brief, exchange.reply) for v in text.values[:10]]
    for new in (m.value for m in said if not any(source.holds(m.value) for source in exchange.sources)):
        if new.is_specific and not ask.kinds and _CALCULATE.search(exchange.brief.text):
            return True  # The rest was asked for as a means to this.
        known = [value for value in rest if value is not new] + [m.value for m in candidates[1:]]
        if is_derived(new, [best.value, *known], [], widely=False) and not is_derived(
            new, known, [], widely=False
        ):
            return True
    return False


def _correction(
    ask: Ask, carried: Mention, ranked: list[tuple[float, Mention]], exchange: Exchange
) -> Mention | None:
    """The newer value, where the reply passed on one that the source goes on to correct."""
    if CORRECTION.search(carried.statement.text):
        return None
    known = carried.context | exchange.brief.terms
    for _, mention in ranked:
        cue = CORRECTION.search(mention.before) if mention.value.kind == carried.value.kind else None
        if cue and not exchange.reply.holds(mention.value):
            subject = wordy(terms(mention.before[: cue.start()].rpartition(": ")[2]))
            if subject & ask.weights.keys() and share(subject, known) > 0.7:
                return mention
    return None


def _fits_another(mention: Mention, fit: float, ask: Ask, exchange: Exchange) -> bool:
    others = (other for other in exchange.asks if other is not ask and _may_answer(mention.value, other))
    return any(_fit(mention, exchange.weights(other)) > fit + 0.2 for other in others)
