"""Decides which value in the sources answers an ask, and whether the reply has it."""

from itertools import pairwise

from agenttrace.analyzers.facts.asks import Ask
from agenttrace.analyzers.facts.candidates import (
    FULL_FIT,
    GOOD_FIT,
    SOME_FIT,
    TIE,
    fits_another,
    is_echo,
    is_kind,
    is_spent,
    is_telling,
    mentions_for,
    ranked_candidates,
)
from agenttrace.analyzers.facts.derive import is_derived
from agenttrace.analyzers.facts.exchange import Exchange, Fact, Need
from agenttrace.analyzers.facts.phrases import CALCULATE, COMPARES, CORRECTION, LOOSE_AMOUNT
from agenttrace.analyzers.facts.reading import Mention, Statement
from agenttrace.analyzers.facts.rivals import rivals, will_do
from agenttrace.analyzers.facts.words import share, size, terms, wordy

_TEMPORAL = frozenset({"date", "time", "duration"})


def needed_value(ask: Ask, exchange: Exchange) -> Need | None:
    """None where the reply answers in some way that cannot be traced, or the match is too weak to say."""
    weights = exchange.weights(ask)
    ranked = ranked_candidates(ask, exchange, weights)
    if ask.form == "value" and len(ranked) > 1:
        # A value that the reply gives for another ask leaves this one to the next best.
        spent = [m for _, m in ranked[:4] if exchange.reply.holds(m.value) and is_spent(m, ask, exchange)]
        ranked = [(fit, m) for fit, m in ranked if m not in spent] or ranked
    top, best = ranked[0] if ranked else (0.0, None)
    tied = (
        m
        for fit, m in ranked
        if fit >= top - TIE
        and is_telling(ask, fit, m)
        and (m is best or not fits_another(m, fit, ask, exchange))
    )
    if carried := next((m for m in tied if exchange.reply.holds(m.value)), None):
        correction = _correction(ask, carried, ranked, exchange)
        return Need(ask.text, Fact.of(correction or carried), carried=correction is None)
    for rival in sorted(rivals(ask, exchange, weights), key=lambda rival: -rival.fit):
        if will_do(rival, ask, top, best, exchange):
            is_traced = rival.origin and is_telling(ask, rival.fit, rival.origin)
            return Need(ask.text, Fact.of(rival.origin), carried=True) if rival.origin and is_traced else None
    if best and _lost_a_comparison(best, weights, exchange):
        return None
    if exchange.admits_not_finding(ask):
        was_there = best and exchange.fit(best, _plain_weights(ask)) >= FULL_FIT
        return (
            Need(ask.text, Fact.of(best) if best and was_there else None) if was_there or ask.kinds else None
        )
    if best and _is_answer(ask, ranked, exchange):
        return Need(ask.text, Fact.of(best))
    is_unanswered = ask.form == "value" and top < SOME_FIT and share(ask.key_terms, exchange.reply.terms) < 1
    return Need(ask.text, None) if is_unanswered else None


def _plain_weights(ask: Ask) -> dict[str, float]:
    return dict.fromkeys(ask.weights, 1 / max(len(ask.weights), 1))


def _is_answer(ask: Ask, ranked: list[tuple[float, Mention]], exchange: Exchange) -> bool:
    """Whether the best candidate is surely what was asked for."""
    fit, best = ranked[0]
    if exchange.reply.holds(best.value) or fits_another(best, fit, ask, exchange):
        return False
    if not exchange.distilled and _is_title(best.statement):
        return False
    is_bare = best.value.kind == "number" and not (best.statement.is_record or exchange.distilled)
    if is_bare and ask.kinds and "number" not in ask.kinds and not best.value.is_year:
        return False  # Only a table leaves the unit off.
    if exchange.denies(ask) and (
        fit < SOME_FIT or not ask.weights.keys() & exchange.reply.terms <= best.context
    ):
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
        return fit >= GOOD_FIT and is_named and is_unsaid and share(ask.key_terms, said) <= 0.5
    if _is_answered_in_words(ask, fit, exchange):
        return False
    is_tied = best.near & ask.weights.keys() or best in exchange.purposes or best.statement.is_record
    if best.value.kind == "number" and not is_tied:
        return False
    if best.value.kind == "name":
        return _is_the_name(ask, ranked, exchange)
    is_named = share(ask.key_terms, best.near) > 0.5 or (
        not exchange.distilled and bool(terms(best.before) & ask.weights.keys())
    )
    if fit >= SOME_FIT and (best.value.is_specific or is_named):
        return True
    # No words in common: the kind alone must single it out, or the row that the reply is about.
    unsaid = [m for _, m in ranked if not exchange.reply.holds(m.value)]
    on_topic = [m for m in unsaid if wordy(m.context & exchange.brief.terms)]
    is_only = len({m.value.text for m in unsaid}) == 1 or (
        on_topic == [best] and size(wordy(best.context & exchange.brief.terms)) >= 2
    )
    # A reply that answers the other asks has read the right source.
    is_on_topic = exchange.distilled or len(exchange.asks) > 1 or bool(best.context & exchange.brief.terms)
    if ask.form == "choice":
        return exchange.distilled and is_only and best.value.kind == "id" and not exchange.reply.names
    is_chosen_row = best.statement.is_record and share(best.statement.label, exchange.reply.terms) == 1
    return ask.form == "value" and is_telling(ask, 0, best) and ((is_only and is_on_topic) or is_chosen_row)


def _is_title(statement: Statement) -> bool:
    """A page's first line names its subject, so it shares the ask's words without answering it."""
    page = statement.reading
    is_first_line = statement is page.statements[0] and page.text.lstrip().startswith(f"{statement.text}\n")
    return (
        is_first_line
        and len(page.statements) > 2
        and not statement.is_record
        and statement.text[-1] not in ".。"
    )


def _lost_a_comparison(best: Mention, weights: dict[str, float], exchange: Exchange) -> bool:
    """Whether the user wanted one of several options, and the reply gives this figure for another."""
    if not (exchange.distilled and COMPARES.search(exchange.brief.text)):
        return False
    others = (m for source in exchange.sources if source is not best.reading for m in source.mentions)
    given = (m for m in others if m.value.kind == best.value.kind and exchange.reply.holds(m.value))
    return any(exchange.fit(m, weights) >= exchange.fit(best, weights) for m in given)


def _is_the_name(ask: Ask, ranked: list[tuple[float, Mention]], exchange: Exchange) -> bool:
    fit, best = ranked[0]
    said = (name.value for name in exchange.reply.names if name.value.text[0].isupper())
    if (not ask.is_definite or fit < SOME_FIT) and any(
        is_kind(n, ask) and not is_echo(n, exchange) for n in said
    ):
        return False  # Another name may do as well.
    is_worded = ask.key_terms & best.context or best in exchange.purposes
    if not (best.value.text.isascii() or (best.near | best.statement.label) & ask.weights.keys()):
        return False  # Chinese has no capitals, so only a label shows that a word is a name.
    if best.value.text.islower():
        return fit >= 0.4
    is_alone = exchange.distilled and len(ranked) == 1 and " " in best.value.text
    return (fit >= SOME_FIT and bool(is_worded or not exchange.distilled)) or (
        is_alone and ask.form == "value"
    )


def _is_answered_in_words(ask: Ask, fit: float, exchange: Exchange) -> bool:
    """Whether the reply retells a clause with the ask's words and no such value, as in "rolling contract"."""
    wanted = ask.key_terms & exchange.reply.terms
    return fit < SOME_FIT and any(
        wanted & (words := terms(statement.cell_text(cell)))
        and wordy(words & exchange.reply.terms - exchange.brief.terms)
        for statement in exchange.statements
        if wanted & statement.terms and not mentions_for(statement, ask)
        for cell in statement.cells
    )


def _is_answered_otherwise(ask: Ask, candidates: list[Mention], exchange: Exchange) -> bool:
    """Whether the reply answers with another kind of value, or with one worked out from the missing one."""
    best = candidates[0]
    said = [m for m in exchange.reply.mentions[:20] if not is_echo(m.value, exchange)]
    if (
        exchange.distilled
        and len(exchange.asks) == 1
        and any(
            (m.value.kind == "name") == (best.value.kind == "name")
            and not is_echo(m.value, exchange)
            and not exchange.origins(m)
            for m in (*said, *exchange.reply.names[:20])
        )
    ):
        return True  # With one thing asked, a new value is the answer, and is for the other rules.
    loose = {found[0].lower() for found in LOOSE_AMOUNT.finditer(exchange.reply.text)}
    if best.value.amount and any(
        all(word not in text.text.lower() for text in (exchange.brief, *exchange.sources)) for word in loose
    ):
        return True
    ends = [m for m in said if m.value.kind in ("date", "time")]
    if (
        best.value.kind == "duration"
        and not best.near & ask.key_terms
        and "time" not in ask.kinds
        and any(a.value.kind == b.value.kind and a.statement is b.statement for a, b in pairwise(ends))
    ):
        return True  # A start and an end give the length.
    if best.value.kind in _TEMPORAL:
        restated = (m for m in said if m.value.kind in _TEMPORAL - {best.value.kind})
        if any(ask.key_terms and ask.key_terms <= m.near and m.near & best.statement.terms for m in restated):
            return True
    if size(ask.key_terms) >= 2 and any(ask.key_terms <= m.near and m.value.unit for m in said):
        return True
    rest = [v for text in (exchange.brief, exchange.reply) for v in text.values[:10]]
    for new in (m.value for m in said if not any(source.holds(m.value) for source in exchange.sources)):
        if new.is_specific and CALCULATE.search(exchange.brief.text):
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
