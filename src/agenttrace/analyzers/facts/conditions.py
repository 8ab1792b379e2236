"""Needed facts that are words and not values: conditions, exceptions, and answers to a yes or no."""

import re
from collections.abc import Iterator

from agenttrace.analyzers.facts.asks import Ask
from agenttrace.analyzers.facts.exchange import Exchange, Fact, Need
from agenttrace.analyzers.facts.phrases import EXCEPTION, NEGATION, NOT_FOUND, PROVISO, QUALIFIER, RESTRICTION
from agenttrace.analyzers.facts.reading import Statement
from agenttrace.analyzers.facts.words import Terms, share, size, terms, wordy
from agenttrace.patterns import Phrase

_BUT = re.compile(r"\b(?:but|though|although)\b|但|不过")
_REASON = Phrase(r"\b(?:because|caused|cause|due to|reason)\b|原因|由于|导致", re.I)


def needed_conditions(exchange: Exchange) -> Iterator[Need]:
    """The restrictions in the sources that bear on what was asked."""
    asked = next((a for form in ("terms", "whether") for a in exchange.asks if a.form == form), None)
    if not exchange.asks or not (asked or exchange.distilled):
        return
    conditions = [
        fact for s in exchange.statements if (fact := _condition(s) or _objection(s, asked, exchange))
    ][:20]
    carried = {fact: _is_carried(fact, exchange) for fact in conditions}
    for fact in sorted(conditions, key=lambda fact: -_relevance(fact, exchange)):
        if asked and asked.form == "terms":
            is_exception = EXCEPTION.search(fact.text)
            alike = [
                kept for other, kept in carried.items() if not is_exception or EXCEPTION.search(other.text)
            ]
            # "The licence requirement", once the reply speaks of the licence, is not met by one on brakes.
            is_beside = asked.topic & exchange.reply.terms and not asked.topic & fact.statement.context
            is_needed = not is_beside and _is_asked_for(fact, exchange, alike)
        else:
            is_needed = _decides(fact, asked, exchange)
        if is_needed and carried[fact]:
            yield Need((asked or exchange.asks[0]).text, fact, carried=True)
        elif is_needed and not _is_for_other_cases(fact, exchange):
            if not _may_be_paraphrased(fact, exchange):
                yield Need((asked or exchange.asks[0]).text, fact)
            return


def needed_statement(ask: Ask, exchange: Exchange) -> Need | None:
    """The sentence that answers an ask which the reply does not touch."""
    wanted = ask.key_terms
    if not wanted or share(wanted, exchange.reply.terms) > 0.25 or exchange.admits_not_finding(ask):
        return None
    weights = exchange.weights(ask)

    def fit(statement: Statement) -> float:
        return sum(weight for term, weight in weights.items() if term in statement.terms)

    least = 2 if exchange.distilled else 3
    sentences = [
        s
        for s in exchange.statements
        if not s.is_record and size(wordy(s.terms - exchange.brief.terms)) >= least
    ]
    best = max(sentences, key=fit, default=None)
    if best is None or fit(best) < 0.6 or not best.terms & wanted - exchange.reply.terms:
        return None
    if exchange.distilled and NOT_FOUND.search(best.text):
        return None
    fact = Fact(best.text, best)
    # A yes or a no can be given in any words, but not the amount that goes with it.
    if ask.form == "whether" and not any(m.value.amount and m.value.is_specific for m in best.mentions):
        return None
    if ask.wants_reason and not _REASON.search(best.text):
        return None
    if _is_carried(fact, exchange) or any(
        _may_retell(said.terms, fact, exchange) for said in exchange.reply.statements
    ):
        return None
    return Need(ask.text, fact)


def _condition(statement: Statement) -> Fact | None:
    cells = (
        [statement.cell_text(cell) for cell in statement.cells] if statement.is_record else [statement.text]
    )
    for text in cells:
        if len(text) < 400 and RESTRICTION.search(text) and size(terms(text)) >= 2:
            proviso = PROVISO.search(text)
            proviso = proviso if proviso and proviso[0].isascii() else _BUT.search(text)
            clause = (
                text[proviso.start() :]
                if proviso and RESTRICTION.exact.search(text, proviso.start())
                else text
            )
            return Fact(clause.strip(" .。"), statement)
    return None


def _objection(statement: Statement, asked: Ask | None, exchange: Exchange) -> Fact | None:
    """A worker's "but", where the user asks for caveats or it bears on the yes or no."""
    but = _BUT.search(statement.text) if asked and exchange.distilled else None
    if not (but and asked):
        return None
    clause = statement.text[but.start() :].strip(" .。")
    is_apt = asked.form == "terms" or terms(clause) & asked.key_terms
    return Fact(clause, statement) if is_apt and size(terms(clause)) >= 3 else None


def _relevance(fact: Fact, exchange: Exchange) -> float:
    """How many words of the brief the statement uses. Those that the reply passes over count double."""
    shared = wordy(fact.statement.terms & exchange.brief.terms)
    return size(shared) + size(shared - exchange.reply.terms)


def _is_asked_for(fact: Fact, exchange: Exchange, carried: list[bool]) -> bool:
    """The brief asks for conditions. `carried` tells, for each of this sort, whether the reply has it."""
    relevance = _relevance(fact, exchange)
    if any(carried):
        return relevance >= 4
    return relevance >= 1 or len(carried) == 1 or exchange.distilled or _follows_on(fact.statement, exchange)


def _decides(fact: Fact, asked: Ask | None, exchange: Exchange) -> bool:
    """Nobody asked for conditions, but this one limits what the reply says, or settles a yes or no."""
    statement, relevance = fact.statement, _relevance(fact, exchange)
    main = statement.terms - terms(fact.text)
    is_cut = size(main & exchange.reply.terms) >= 2 and share(main, exchange.reply.terms) >= 0.5
    if exchange.distilled:
        is_proviso = _BUT.match(fact.text) or PROVISO.exact.match(fact.text)
        return is_cut or bool(
            asked and (relevance >= 3 or (is_proviso and statement.terms & asked.key_terms))
        )
    about_the_ask = asked is not None and size(wordy(statement.terms) & asked.key_terms) >= 2
    passed_over = asked.key_terms & statement.terms - exchange.reply.terms if asked else frozenset()
    return about_the_ask and (is_cut or (relevance >= 4 and bool(passed_over)))


def _is_for_other_cases(fact: Fact, exchange: Exchange) -> bool:
    return _is_under_another_name(fact.statement, exchange) or _is_out_of_range(fact.statement, exchange)


def _is_under_another_name(statement: Statement, exchange: Exchange) -> bool:
    """Whether it is labelled "Saver:", where the brief names "Flex" and another line has that label."""
    label = statement.label
    if (
        len(label) != 1
        or label & exchange.brief.terms
        or RESTRICTION.search(statement.text.partition(":")[0])
    ):
        return False
    named = terms(" ".join(name.value.text for name in exchange.brief.names))
    return any(len(other.label) == 1 and other.label <= named for other in exchange.statements)


def _is_out_of_range(statement: Statement, exchange: Exchange) -> bool:
    """Whether it opens with a bound, as in "children under 12", that the brief's figures lie outside."""
    figures = [value.amount for value in exchange.brief.values if value.amount]
    for mention in statement.mentions[:1]:
        bound = re.search(r"\b(?:(under|below|up to)|over|above) $", mention.before)
        if bound and figures and (limit := mention.value.amount) and not RESTRICTION.search(mention.before):
            return all((figure > limit) == bool(bound[1]) for figure in figures)
    return False


def _own_terms(fact: Fact, exchange: Exchange) -> Terms:
    """The words that set the fact apart from the rest of the sources."""
    own = wordy(terms(fact.text))
    elsewhere = (s.terms for s in exchange.statements if s is not fact.statement)
    return own.difference(*elsewhere) or own


def _is_carried(fact: Fact, exchange: Exchange) -> bool:
    own = _own_terms(fact, exchange)
    if share(own, exchange.reply.terms) >= 0.34 or size(own & exchange.reply.terms) >= 2:
        return True
    values = [
        m.value
        for m in fact.statement.mentions
        if m.value.text in fact.text and (m.value.unit or m.value.days or m.value.minutes)
    ]
    return any(exchange.reply.holds(value) and not exchange.brief.holds(value) for value in values)


def _may_be_paraphrased(fact: Fact, exchange: Exchange) -> bool:
    """Whether the reply qualifies or denies something, and nothing else in the sources accounts for it."""
    for said in exchange.reply.statements:
        parts = [terms(text) for text in map(said.cell_text, said.cells) if QUALIFIER.search(text)]
        parts += [said.terms] if NEGATION.search(said.text) else []
        if any(_may_retell(part, fact, exchange) for part in parts):
            return True
    return False


def _may_retell(said: Terms, fact: Fact, exchange: Exchange) -> bool:
    """Whether no other statement in the sources accounts for these words better than the fact's does."""
    origin = exchange.origin(said)
    if origin is None:
        return True
    ours, theirs = said & fact.statement.context, said & origin.context
    if origin is fact.statement and fact.text not in (origin.text, origin.text[:-1]):
        ours = said & terms(fact.text)  # The rest of the sentence may hold a condition of its own.
        return size(ours) >= size(theirs - ours) or size(theirs - ours) < 3
    return size(ours) >= size(theirs) or size(wordy(ours - theirs - exchange.brief.terms)) >= 2


def _follows_on(statement: Statement, exchange: Exchange) -> bool:
    """Whether it continues, in the same paragraph, a sentence on the brief's subject."""
    statements = statement.reading.statements
    position = statements.index(statement)
    if position == 0 or not statement.text[0].isalpha():
        return False
    previous = statements[position - 1]
    between = statement.reading.text[previous.row.end : statement.row.start]
    return "\n" not in between and size(wordy(previous.terms & exchange.brief.terms)) >= 2
