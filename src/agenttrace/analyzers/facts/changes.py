"""Finds the original of a value that was changed on the way, or taken from the wrong place."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import product
from math import log10

from agenttrace.analyzers.facts.phrases import CORRECTION, NEGATION, SUPERSEDED, WEEKDAY
from agenttrace.analyzers.facts.reading import Mention, Reading, Statement
from agenttrace.analyzers.facts.values import Value, same_value
from agenttrace.analyzers.facts.words import Terms, share, size, terms, wordy
from agenttrace.patterns import Phrase

_PER = re.compile(
    r"\s?(?:(?:per |/)?\w+ ?)??(?:\bper |\ban? |\beach |\bevery |/ ?)(hour|day|night|week|month|year|annum)\b"
    r"|\s?(hour|dai|night|week|month|year|annual)ly\b|/([天日周月年晚])"
)
_PER_BEFORE = re.compile(r"每(小时|[天日周月年晚])\D{0,4}$")
_SAME_PER = {
    "dai": "day",
    "night": "day",
    "annum": "year",
    "annual": "year",
    "日": "天",
    "晚": "天",
}
_BASIS = re.compile(
    r"(# ?(?:each|apiece|pp|(?:per|a) (?:person|head|guest|adult|seat|user|unit|item))\b"
    r"|#/[人位件]|每[人位件]#)"
    r"|# (?:in total|altogether|for (?:everyone|all of|the (?:whole|entire|group|lot)))|(?:总共|一共|合计)#"
)
_TAX = re.compile(r"(?:(\b(?:ex|excl\w*|plus|before)\.? |[不未]含)|\binc\w*\.? |含)(?:VAT|tax|税)")
_BOUND = re.compile(
    r"(?:(at least|minimum of|no less than|至少|不低于|不少于)|at most|up to|maximum of|no more than|最多"
    r"|不超过) ?$"
)
_TREND = re.compile(
    r"(?:(\bup|rose|grew|increased?|增长|上涨|上升)|\bdown|fell|dropped|declined?|decreased?|下降|下跌"
    r"|减少)(?: by| of|了)? ?$"
)
_MINUS = re.compile(r"(?:(?<![\dC°])[-−]|minus |零下)#|# below")
_GENERIC = terms("price total amount time date")
_MANY_VALUES = 80
"""Among this many values, one that looks like a slip of the pen turns up by chance."""
_CONDITIONAL = Phrase(
    r"[?？]|\b(?:if|unless|only|except|until|when|whether|without|before|after|provided)\b|[如若除仅只才否]",
    re.I,
)
_VERB = Phrase(r"\b(?:is|are|was|were|does|do|did|can|will|has|have)(?:n['’]t|not)?\b|可|支持|含|能|需")
_DENIAL = re.compile(r"\b(?:non-|cannot\b|never\b)|[不未]")
_CLOSED_SETS = [
    WEEKDAY,
    Phrase(r"\b(?:north|south|east|west)\b", re.I),
]
_RANGE = Phrase(r"\bweek(?:day|end)|day ?(?:[-–]|to|through) ?[A-Z]|工作日|周末|[至到]周")
_IDENTIFYING = re.compile(r"\b[A-Z][\w-]*|\w*\d\w*|周[一二三四五六日]", re.A)


def is_slip(said: Value, source: Value) -> bool:
    """Whether one looks miscopied from the other: a digit, their order, a power of ten or the unit."""
    if said.amount and source.amount:
        if said.amount == source.amount:
            return bool(said.unit and source.unit) and said.dimension == source.dimension
        if said.unit != source.unit and source.unit:
            return False
        power = log10(abs(said.amount / source.amount))
        return abs(power - round(power)) < 1e-9 or _is_typo(f"{said.amount:.10g}", f"{source.amount:.10g}")
    if said.days and source.days:
        (y, m, d), (year, month, day) = said.days[0], source.days[0]
        return (m, d) == (day, month) or (m != month) + (d != day) + bool(y and year and y != year) == 1
    if said.minutes and source.minutes:
        return abs(said.minutes[0] - source.minutes[0]) == 720
    return bool(said.key and source.key) and said.kind == source.kind and _is_typo(said.key, source.key)


def _is_typo(a: str, b: str) -> bool:
    if len(a) == 2 and a == b[::-1]:
        return True
    if min(len(a), len(b)) < 3 or max(len(a), len(b)) > 60:
        return False
    if len(a) == len(b):
        wrong = sum(x != y for x, y in zip(a, b, strict=True))
        return wrong == 1 or (wrong == 2 and sorted(a) == sorted(b))
    return len(a) > 5 and SequenceMatcher(None, a, b).ratio() > 0.85


def original_of(
    said: Mention, sources: Sequence[Mention], subject: Terms, *, slips_only: bool
) -> Mention | None:
    """The source's value for the same thing, if the speaker omits it. Sharing `subject` proves nothing."""
    best, best_score = None, 0.0
    own = wordy(said.near) - subject
    for source in sources:
        slip = is_slip(said.value, source.value)
        if not (slip or (not slips_only and _is_comparable(said.value, source))):
            continue
        theirs = wordy(source.near | source.statement.label) - subject
        shared = size(own & theirs)
        is_same_thing = shared >= 1 and (shared >= 2 or max(share(own, theirs), share(theirs, own)) >= 0.5)
        around = size(wordy(said.statement.terms & source.context))
        if source.cell.column and not terms(source.cell.column) & said.statement.terms:
            is_same_thing = False
        is_sure = (
            slip
            and not said.value.is_year
            and len(sources) < _MANY_VALUES
            and (around >= 1 or len(source.value.text) > 4)
            and (
                source.value.kind == said.value.kind
                or source.statement.is_record
                or len(source.value.text) > 2
            )
        )
        score = shared + around / 4 + 3 * slip
        if (is_same_thing or is_sure) and score > best_score and not _is_given(source, said):
            best, best_score = source, score
    return best


def _is_given(source: Mention, said: Mention) -> bool:
    return any(same_value(other, source.value) for other in said.reading.values if other is not said.value)


def _is_comparable(said: Value, source: Mention) -> bool:
    value = source.value
    if value.kind == "number" and said.amount and source.statement.is_record:
        return not value.is_year
    if said.kind == value.kind == "quantity" and said.amount == value.amount:
        return True
    return (said.kind, said.dimension, said.is_year) == (value.kind, value.dimension, value.is_year)


def with_other_terms(said: Mention, origins: Sequence[Mention]) -> Mention | None:
    """The source, where the figure is kept and its period, its direction or its sign is not."""
    for read in (_per, _basis, _tax, _bound, _trend, _sign):
        ours = read(said) if read is not _sign or said.value.dimension == "temperature" else ""
        if ours and all(read(origin) not in ("", ours) for origin in origins):
            return origins[0]
    return None


def _per(mention: Mention) -> str:
    found = _PER.match(mention.after) or _PER_BEFORE.search(mention.before)
    word = found[found.lastindex or 0] if found else ""
    return _SAME_PER.get(word, word)


def _basis(mention: Mention) -> str:
    found = _BASIS.search(f"{mention.before[-4:]}#{mention.after}") if mention.value.kind == "money" else None
    return "" if found is None else "each" if found[1] else "all"


def _tax(mention: Mention) -> str:
    found = _TAX.search(f"{mention.before[-5:]}#{mention.after[:24]}")
    return "" if found is None else "without" if found[1] else "with"


def _bound(mention: Mention) -> str:
    found = _BOUND.search(mention.before)
    return "" if found is None else "least" if found[1] else "most"


def right_neighbour(said: Mention, origin: Mention, brief: Reading) -> Mention | None:
    """The value that belongs to what `said` is given for, where `origin` stands under another label."""
    if CORRECTION.search(origin.statement.text):
        return None
    kind = (origin.value.kind, origin.value.dimension)
    for other in origin.reading.names if origin.value.kind == "name" else origin.reading.mentions:
        if (other.value.kind, other.value.dimension) != kind or same_value(said.value, other.value):
            continue
        if other.value.amount == 0:
            continue  # It is given in words, as "free" or "none".
        own_row, its_row = (
            size(wordy(said.context & m.statement.terms) - terms(said.value.text)) for m in (origin, other)
        )
        if own_row <= its_row and (labels := _labels(origin, other)):
            # A row's label may run on into other names, which say nothing about what the row is for.
            ours, theirs = labels[0] & _opening(origin) or labels[0], labels[1] & _opening(other) or labels[1]
            if (
                ours
                and theirs
                and _is_mislabelled(said, other, ours, theirs, brief, origin.statement is other.statement)
            ):
                return other
    return None


def _is_mislabelled(
    said: Mention, other: Mention, ours: Terms, theirs: Terms, brief: Reading, same_row: bool
) -> bool:
    """Whether `said`, whose label in the source is `ours`, is given under `theirs`."""
    reply = said.reading
    if rightly := [m for m in (*reply.mentions, *reply.names) if same_value(m.value, other.value)]:
        # Both are given, each under the other's name.
        is_crossed = all(ours & m.near and not theirs & m.near for m in rightly)
        return is_crossed and bool(theirs & said.near) and not ours & said.near
    claimed = share(theirs, said.statement.terms & brief.terms)
    if (
        other.value.start - other.statement.row.start < 3
        and claimed
        and not SUPERSEDED.search(other.statement.text)
    ):
        claimed = 1  # The value heads its row, and any word of the rest may pick that row out.
    return (
        claimed > (0.49 if other.statement.is_record and not same_row else 0.5)
        and not ours & said.statement.terms
        and not ours <= brief.terms
    )


def _labels(a: Mention, b: Mention) -> tuple[Terms, Terms] | None:
    """The words that tell two parallel values apart: their rows' labels, or their columns' names."""
    first, second = a.statement, b.statement
    if first is not second and max(a.value.start - first.row.start, b.value.start - second.row.start) < 3:
        return wordy(first.terms - second.terms), wordy(second.terms - first.terms)
    if first.is_record and second.is_record:
        if first is second:
            return (terms(a.cell.column) - b.near, terms(b.cell.column) - a.near) if a.cell.column else None
        if a.cell.column != b.cell.column or (not a.cell.column and a.near != b.near):
            return None
        ours, theirs = first.label or first.heading, second.label or second.heading
        return (
            (ours - theirs, theirs - ours)
            if ours != theirs
            else (first.heading - second.heading, second.heading - first.heading)
        )
    if first.is_record or second.is_record:
        return None
    if first.label and second.label and first is not second:
        is_parallel = a.near - first.label == b.near - second.label or (a.near - first.label) & (
            b.near - second.label
        )
        return (first.label - second.context, second.label - first.context) if is_parallel else None
    if first is second and max(len(a.before), len(b.before)) <= (20 if a.before.isascii() else 10):
        # A list of short entries: "adults £9, children £4".
        return terms(a.before) - b.near - _GENERIC, terms(b.before) - a.near - _GENERIC
    ours, theirs = (terms(" ".join(_IDENTIFYING.findall(m.before))) for m in (a, b))
    is_alike = a.near - ours == b.near - theirs or wordy(a.near & b.near)
    return (ours - b.near, theirs - a.near) if is_alike else None


def reversed_statement(
    own: Sequence[Statement], sources: Sequence[Reading]
) -> tuple[Mention, Mention] | None:
    """A clause of the reply, and the clause of the source that says the same but for a "not"."""
    for said, words, denies in (clause for statement in own for clause in _plain_clauses(statement)):
        rows = (
            s
            for source in sources
            if words <= source.terms
            for s in source.statements[:100]
            if words <= s.terms
        )
        theirs = (clause for statement in rows for clause in _plain_clauses(statement))
        alike = [
            (source, opposes)
            for source, other, opposes in theirs
            if words <= other and share(other, words) >= 0.66
        ]
        if alike and all(opposes != denies for _, opposes in alike):
            return said, alike[0][0]
    return None


def swapped_word(
    own: Sequence[Statement], sources: Sequence[Reading], told: Sequence[Reading]
) -> tuple[Mention, Mention] | None:
    """A weekday or the like that the agent never read, in a sentence whose source has another."""
    for statement, pattern in product(own, _CLOSED_SETS):
        for said in _members(statement, pattern):
            word = terms(said.value.text)
            if any(word <= text.terms for text in told) or any(_RANGE.search(s.text) for s in sources):
                continue
            about = statement.terms - word
            rows = [s for source in sources for s in source.statements[:100]]
            origin = max(rows, key=lambda s: size(s.context & about), default=None)
            if origin is None or size(origin.context & about) < 2:
                continue
            # It may have been read, if only in a table's row that has less to do with the sentence.
            holders = (s for s in rows if word <= s.terms or said.value.text in s.text)
            if any(
                not s.is_record or size(s.context & about) == size(origin.context & about) for s in holders
            ):
                continue
            found = max(_members(origin, pattern), key=lambda m: size(m.near & about), default=None)
            if found and not terms(found.value.text) <= statement.reading.terms:
                return said, found
    return None


def _members(statement: Statement, pattern: Phrase) -> list[Mention]:
    return [
        Mention(Value("name", word[0], *word.span(), key=word[0].lower()), statement, cell)
        for cell in (statement.cells if pattern.search(statement.text) else ())
        for word in pattern.exact.finditer(statement.reading.text, cell.start, cell.end)
    ]


def _plain_clauses(statement: Statement) -> Iterator[tuple[Mention, Terms, bool]]:
    """Each unconditional clause, its terms, and whether it denies."""
    if statement.is_record or not _VERB.search(statement.text) or _CONDITIONAL.search(statement.text):
        return
    for cell in statement.cells:
        text = statement.cell_text(cell).strip(" .。")
        if _VERB.search(text) and size(words := terms(_DENIAL.sub(" ", text))) >= 2:
            start = statement.reading.text.index(text, cell.start)
            clause = Mention(
                Value("name", text, start, start + len(text), key=text.replace(" ", "_")), statement, cell
            )
            yield clause, words, bool(NEGATION.search(text))


def _opening(mention: Mention) -> Terms:
    statement = mention.statement
    return terms(statement.cell_text(statement.cells[0]))


def _trend(mention: Mention) -> str:
    found = _TREND.search(mention.before)
    return "" if found is None or mention.value.kind != "percent" else "up" if found[1] else "down"


def _sign(mention: Mention) -> str:
    return "minus" if _MINUS.search(f"{mention.before[-7:]}#{mention.after[:7]}") else "plus"
