"""Needed facts that are words and not values: conditions, exceptions, and answers to a yes or no."""

from collections.abc import Iterator

from agenttrace.analyzers.facts.asks import Ask
from agenttrace.analyzers.facts.need import Exchange, Fact, Need
from agenttrace.analyzers.facts.phrases import EXCEPTION, NEGATION, PROVISO, QUALIFIER, RESTRICTION
from agenttrace.analyzers.facts.reading import Statement
from agenttrace.analyzers.facts.words import Terms, share, size, terms, wordy


def needed_conditions(exchange: Exchange) -> Iterator[Need]:
    """The restrictions in the sources that bear on what was asked."""
    asked = next((a for form in ("terms", "whether") for a in exchange.asks if a.form == form), None)
    if not exchange.asks or not (asked or exchange.distilled):
        return
    conditions = [fact for statement in exchange.statements if (fact := _condition(statement))][:20]
    carried = {fact: _is_carried(fact, exchange) for fact in conditions}
    for fact in sorted(conditions, key=lambda fact: -_relevance(fact, exchange)):
        is_exception = bool(EXCEPTION.search(fact.text))
        alike = (kept for other, kept in carried.items() if not is_exception or EXCEPTION.search(other.text))
        if _is_needed(fact, asked, exchange, none_carried=not any(alike)):
            if carried[fact] or not _may_be_paraphrased(fact, exchange):
                yield Need((asked or exchange.asks[0]).text, fact, carried[fact])
            if not carried[fact]:
                return


def needed_statement(ask: Ask, exchange: Exchange) -> Need | None:
    """The sentence that answers an ask which the reply does not touch."""
    wanted = ask.key_terms
    if not wanted or share(wanted, exchange.reply.terms) > 0.25 or exchange.admits_not_finding(ask):
        return None
    weights = exchange.weights(ask)

    def fit(statement: Statement) -> float:
        return sum(weight for term, weight in weights.items() if term in statement.terms)

    sentences = [
        s for s in exchange.statements if not s.is_record and size(wordy(s.terms - exchange.brief.terms)) >= 3
    ]
    best = max(sentences, key=fit, default=None)
    if best is None or fit(best) < 0.6 or not best.terms & wanted - exchange.reply.terms:
        return None
    fact = Fact(best.text, best)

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
            clause = text[proviso.start() :] if proviso and proviso[0].isascii() else text
            return Fact(clause.strip(" .。"), statement)
    return None


def _relevance(fact: Fact, exchange: Exchange) -> float:
    """How many words of the brief the statement uses. Those that the reply passes over count double."""
    shared = wordy(fact.statement.terms & exchange.brief.terms)
    return size(shared) + size(shared - exchange.reply.terms)


def _is_needed(fact: Fact, asked: Ask | None, exchange: Exchange, *, none_carried: bool) -> bool:
    statement = fact.statement
    relevance = _relevance(fact, exchange)
    if asked and asked.form == "terms":
        return relevance >= (1 if none_carried else 4) or (exchange.distilled and none_carried)
    # The reply keeps a statement and cuts off the proviso that limits it.
    main = statement.terms - terms(fact.text)
    is_cut = size(main & exchange.reply.terms) >= 2 and share(main, exchange.reply.terms) >= 0.5
    if exchange.distilled:
        return is_cut or (asked is not None and relevance >= 3)
    about_the_ask = asked is not None and size(wordy(statement.terms) & asked.key_terms) >= 2
    return about_the_ask and (is_cut or relevance >= 4)


def _own_terms(fact: Fact, exchange: Exchange) -> Terms:
    """The words that set the fact apart from the rest of the sources."""
    own = wordy(terms(fact.text))
    elsewhere = (s.terms for s in exchange.statements if s is not fact.statement)
    return own.difference(*elsewhere) or own


def _is_carried(fact: Fact, exchange: Exchange) -> bool:
    own = _own_terms(fact, exchange)
    if share(own, exchange.reply.terms) >= 0.34 or size(own & exchange.reply.terms) >= 2:
        return True
    values = [m.value for m in fact.statement.mentions if m.value.text in fact.text and m.value.unit]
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
    return size(ours) >= size(theirs) or size(wordy(ours - theirs - exchange.brief.terms)) >= 2
