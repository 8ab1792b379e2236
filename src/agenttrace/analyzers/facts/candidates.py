"""Which values in the sources could answer an ask, and how well each fits it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agenttrace.analyzers.facts.asks import Ask
from agenttrace.analyzers.facts.exchange import Exchange
from agenttrace.analyzers.facts.phrases import WEEKDAY
from agenttrace.analyzers.facts.reading import Mention, Reading, Statement
from agenttrace.analyzers.facts.values import Kind, Value, same_value
from agenttrace.analyzers.facts.words import share, terms

_AMOUNT_KINDS = frozenset({"money", "percent", "duration", "quantity"})
_IN_WORDS: dict[Kind, re.Pattern[str]] = {
    "date": re.compile(
        r"\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun|to|yester)day|tomorrow|tonight|immediately|next \w+"
        r"|end of|ago\b)"
        r"|[今明后昨]天|周[一二三四五六日]|月底|立即",
        re.I,
    ),
    "time": re.compile(r"\b(?:closed|all day|a?round the clock|any ?time)\b|全天|随时|不开", re.I),
    "money": re.compile(
        r"\b(?:free|no (?:\w+ )?(?:charge|fee|cost)|waived|nothing|in full|included|the same)\b|免|全额|不收",
        re.I,
    ),
    "duration": re.compile(
        r"\b(?:an? (?:\w+ )?(?:minute|hour|day|week|fortnight|month|year|decade|century)"
        r"|daily|weekly|monthly|hourly|annually|overnight"
        r"|same.day|next.day|indefinite\w*|lifetime)\b|当天|次日|终身|永久",
        re.I,
    ),
    "number": re.compile(
        r"\b(?:no|none|one|single|once|twice|both|all of|half|unlimited)\b|没有|不限|全部|一[个次台人]", re.I
    ),
}
SOME_FIT, FAIR_FIT, GOOD_FIT, FULL_FIT = 0.3, 0.45, 0.6, 0.85
_DOER = re.compile(r"(?:[eo]r|ist)s?$|[人员方商]$")
TIE = 0.115


def with_kinds(ask: Ask, sources: Sequence[Reading]) -> Ask:
    """An ask for "the lot" wants the kind of value that the sources label "lot"."""
    noun = ask.noun
    if ask.form not in ("open", "choice") or not noun or ask.wants_reason or not ask.is_definite:
        return ask
    statements = (
        s for source in sources if noun <= source.terms for s in source.statements if noun <= s.context
    )
    labelled = [
        m.value
        for statement in statements
        for m in (*statement.mentions, *statement.names)
        if noun <= m.tag and not terms(m.value.text) <= ask.weights.keys() and _may_be_labelled(m, ask)
    ]
    kinds = frozenset(value.kind for value in labelled) - {"name"}
    if not labelled or len(kinds) > 1:
        return ask
    return replace(ask, form="value", kinds=kinds or frozenset({"name", "id"}))


def _may_be_labelled(mention: Mention, ask: Ask) -> bool:
    """Any word may stand beside a name, a page number or a term such as "Q1"."""
    value = mention.value
    if value.kind == "name":
        return bool(
            ask.form == "choice" or _DOER.search(ask.head) or (mention.cell.column and value.text.istitle())
        )
    if value.key:
        return len(value.key) > 2
    is_amount = value.kind not in ("number", "ordinal") or (bool(mention.cell.column) and not value.is_year)
    return is_amount and ask.form != "choice"


def is_narrow(ask: Ask) -> bool:
    """Whether it wants one sort of value, and not just any amount."""
    return not ask.kinds >= _AMOUNT_KINDS


def is_telling(ask: Ask, fit: float, mention: Mention) -> bool:
    """Whether its kind or its words tie the value to the ask."""
    value = mention.value
    if not ask.kinds:
        return fit >= GOOD_FIT and value.kind != "time"  # Any line of a log has a time.
    return fit >= SOME_FIT or (
        is_narrow(ask)
        and is_kind(value, ask)
        and value.kind not in ("number", "name")
        and (value.kind != "quantity" or value.dimension in ask.kinds)
    )


def is_echo(value: Value, exchange: Exchange) -> bool:
    if value.kind == "name":
        return terms(value.text) <= exchange.brief.terms
    if value.kind == "version" or not value.is_exact:
        return value.text.lower() in exchange.brief.text.lower()
    return any(same_value(given, value) and (given.unit or not value.unit) for given in exchange.brief.values)


def is_kind(value: Value, ask: Ask) -> bool:
    if value.kind == "name" and ask.kinds == {"name"}:
        return not (value.text.islower() or any(map(str.isdigit, value.text)))  # It is no person's.
    if value.is_year and "date" in ask.kinds:
        return True
    is_stopwatch = value.kind == "time" and "duration" in ask.kinds and value.text[1::3] == ":"
    return value.kind in ask.kinds or value.dimension in ask.kinds or is_stopwatch


def may_answer(value: Value, ask: Ask) -> bool:
    if not ask.kinds:
        return value.kind != "name" and not value.is_year
    # Tables and JSON keep the unit in the header.
    return is_kind(value, ask) or (
        value.kind == "number" and bool(ask.kinds & _AMOUNT_KINDS) and not value.is_year
    )


def mentions_for(statement: Statement, ask: Ask) -> list[Mention]:
    found = [*statement.mentions, *statement.names] if "name" in ask.kinds else statement.mentions
    return [mention for mention in found if may_answer(mention.value, ask)] if found else []


def ranked_candidates(ask: Ask, exchange: Exchange, weights: dict[str, float]) -> list[tuple[float, Mention]]:
    """The values in the sources that could answer, best first."""
    topic = exchange.brief.terms | exchange.reply.terms
    wants_a_day = ask.kinds == {"date"}
    scored = []
    for statement in exchange.statements:
        mentions = mentions_for(statement, ask)
        if not mentions and wants_a_day:
            mentions = [m for m in in_words(statement, ask) if WEEKDAY.exact.fullmatch(m.value.text)]
        for mention in mentions:
            fit = exchange.fit(mention, weights)
            if _is_plausible(mention, fit, ask, exchange) and not is_echo(mention.value, exchange):
                # Among equals, prefer the row that the exchange is about, and the plainest label.
                row, label = share(statement.label or statement.terms, topic), share(mention.near, topic)
                scored.append((fit + 0.08 * row + 0.03 * label, mention))
    return sorted(scored, key=lambda pair: -pair[0])[:50]


def _is_plausible(mention: Mention, fit: float, ask: Ask, exchange: Exchange) -> bool:
    """Any date may answer "when", but a bare number or a name needs the ask's words beside it."""
    value = mention.value
    if value.is_year:
        return bool(mention.tag & ask.key_terms) or (
            "date" not in ask.kinds and fit >= GOOD_FIT and mention.statement.is_record
        )
    if value.kind == "number" and "name" in ask.kinds:
        return bool(mention.tag & ask.key_terms)
    if is_kind(value, ask) and (exchange.distilled or value.kind not in ("number", "name")):
        return True
    if value.kind == "name":
        return fit > 0
    if "date" in ask.kinds and not mention.statement.is_record:
        return False
    return bool(mention.near & ask.key_terms) or (fit >= GOOD_FIT and bool(ask.kinds))


def in_words(statement: Statement, ask: Ask) -> Iterator[Mention]:
    """Answers with no figure in them: "on Friday", "free", "none"."""
    for kind, pattern in _IN_WORDS.items():
        for cell in statement.cells if kind in ask.kinds else ():
            found = pattern.search(statement.reading.text, cell.start, cell.end)
            # In "£42 a month" the period belongs to the amount.
            if found and not any(
                m.value.unit and m.value.end + 1 == found.start() for m in statement.mentions
            ):
                yield Mention(Value(kind, found[0], *found.span()), statement, cell)


def fits_another(mention: Mention, fit: float, ask: Ask, exchange: Exchange) -> bool:
    others = competing(mention, ask, exchange)
    return any(exchange.fit(mention, exchange.weights(other)) > fit + 0.2 for other in others)


def is_spent(mention: Mention, ask: Ask, exchange: Exchange) -> bool:
    """Whether the value goes by the words of another ask, and the reply never uses those of this one."""
    said = (m.near for m in exchange.reply.mentions if same_value(m.value, mention.value))
    near = mention.near.union(*said)
    for other in competing(mention, ask, exchange):
        ours, theirs = ask.weights.keys() - other.weights.keys(), other.key_terms - ask.weights.keys()
        if theirs & near and ours and not ours & (near | exchange.reply.terms):
            return True
    return False


def competing(mention: Mention, ask: Ask, exchange: Exchange) -> Iterator[Ask]:
    """The other asks that could claim the value. A loose part of a question claims only by its noun."""
    for other in exchange.asks:
        if other is ask or other.form == "whether" or not may_answer(mention.value, other):
            continue
        is_name = not other.kinds and other.head.rpartition(" ")[2].istitle()
        if not is_name and (other.kinds or not exchange.distilled or other.noun & mention.near):
            yield other
