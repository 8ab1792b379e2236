"""Finds workers that gave one receiver different values, or definitions, for the same thing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product

from agenttrace.analyzers.facts.exchange import Fact
from agenttrace.analyzers.facts.phrases import COMPARES
from agenttrace.analyzers.facts.reading import Mention, Statement
from agenttrace.analyzers.facts.stages import Stage, stages
from agenttrace.analyzers.facts.values import same_value
from agenttrace.analyzers.facts.words import Terms, share, size, terms, wordy
from agenttrace.model.run import Run
from agenttrace.patterns import Phrase

_RECONCILES = Phrase(
    r"\b(?:conflict|disagree|discrepan|differ|inconsisten|contradict|mismatch|reconcil|outdated"
    r"|out of date|stale|supersed"
    r"|older|newer|more (?:recent|reliable)|authoritative|official|majority|whereas|however|instead"
    r"|rather than|defin|basis)"
    r"|不一致|矛盾|冲突|差异|出入|为准|过时|口径",
    re.I,
)
_DEFINES = re.compile(r"\b(?:is defined as|defined as|means|counted as|counting)\b|定义为|是指", re.I)
_SCOPE = Phrase(
    r"(?:\b(?:(includ(?:ing|es)|inclusive of|after)|exclud(?:ing|es)|exclusive of|before) |(?<!不)(含)"
    r"|不含)(\w+)",
    re.I,
)
_DEFINING_WORD = Phrase("clu[ds]|defin|means|count[ei]|after|before|含|定义|是指")
_MAX_WORKERS, _MAX_VALUES = 12, 20


@dataclass(frozen=True, slots=True)
class Conflict:
    receiver: Stage
    sides: tuple[tuple[Stage, Fact], tuple[Stage, Fact]]


def conflicts(run: Run) -> Iterator[Conflict]:
    for receiver in stages(run):
        workers = [stage for stage in receiver.heard[-_MAX_WORKERS:] if stage.found]
        if len(workers) < 2:
            continue
        # Rival options, of which the receiver picks one, are no disagreement.
        compares = COMPARES.search(receiver.brief.text)
        values = {stage: [] if compares else _about_the_task(stage, receiver) for stage in workers}
        defining = {stage for stage in workers if _DEFINING_WORD.search(stage.reply.text)}
        for a, b in combinations(workers, 2):
            if a.agent == b.agent or a in b.heard:
                continue
            facts = _values(a, b, values, receiver) or (_definitions(a, b) if {a, b} <= defining else None)
            if facts and not _RECONCILES.search(receiver.reply.text):
                yield Conflict(receiver, ((a, facts[0]), (b, facts[1])))
                break


def _about_the_task(worker: Stage, receiver: Stage) -> list[Mention]:
    """The reply's values that stand in a sentence on something which the receiver was asked."""
    asked = frozenset(term for ask in receiver.asks for term in ask.weights)
    statements = worker.reply.statements[:_MAX_VALUES] if asked else []
    return [m for statement in statements if statement.terms & asked for m in statement.mentions][
        :_MAX_VALUES
    ]


def _values(
    a: Stage, b: Stage, values: dict[Stage, list[Mention]], receiver: Stage
) -> tuple[Fact, Fact] | None:
    for ours, theirs in product(values[a], values[b]):
        if not _is_same_thing(ours, theirs, a, b, receiver) or not _disagree(ours, theirs):
            continue
        used = [mention for mention in (ours, theirs) if receiver.reply.holds(mention.value)]
        followed, other = (a, b) if used == [ours] else (b, a)
        names_the_other = (
            other.brief.terms - followed.brief.terms - receiver.brief.terms
        ) & receiver.reply.terms
        # Giving both leaves the choice to the reader, and a second witness settles it.
        if (
            len(used) == 1
            and not names_the_other
            and sum(stage.reply.holds(used[0].value) for stage in values) == 1
        ):
            return Fact.of(ours), Fact.of(theirs)
    return None


def _disagree(ours: Mention, theirs: Mention) -> bool:
    x, y = ours.value, theirs.value
    if (
        (x.kind, x.dimension) != (y.kind, y.dimension)
        or x.kind in ("id", "url")
        or not x.is_specific
        or x.is_year
    ):
        return False
    return not (same_value(x, y) or same_value(y, x) or ours.reading.holds(y) or theirs.reading.holds(x))


def _is_same_thing(ours: Mention, theirs: Mention, a: Stage, b: Stage, receiver: Stage) -> bool:
    shared = wordy(ours.near & theirs.near)
    if (
        size(shared) < 2
        or not shared & receiver.brief.terms
        or len(shared) < min(len(ours.near), len(theirs.near)) * 0.6
    ):
        return False
    # A word of the question that only one of them uses makes it another thing.
    apart = (
        (ours.statement.terms ^ theirs.statement.terms)
        & (a.brief.terms ^ b.brief.terms)
        & receiver.brief.terms
    )
    return not apart and not (
        _labels(ours) - theirs.statement.terms and _labels(theirs) - ours.statement.terms
    )


def _labels(mention: Mention) -> Terms:
    """The years and codes that the sentence is about."""
    others = (m.value for m in mention.statement.mentions if m is not mention)
    return terms(" ".join(value.text for value in others if value.kind == "id" or value.is_year))


def _definitions(a: Stage, b: Stage) -> tuple[Fact, Fact] | None:
    for ours in a.reply.statements[:_MAX_VALUES]:
        for theirs in b.reply.statements[:_MAX_VALUES]:
            if _scopes_clash(ours, theirs) or _definitions_clash(ours, theirs):
                return Fact(ours.text, ours), Fact(theirs.text, theirs)
    return None


def _scopes_clash(ours: Statement, theirs: Statement) -> bool:
    """One figure includes what the other leaves out, such as tax."""
    first, second = (
        {terms(m[3]): bool(m[1] or m[2]) for m in _SCOPE.finditer(s.text)} for s in (ours, theirs)
    )
    clash = any(what and second.get(what, included) != included for what, included in first.items())
    return clash and bool({m.value.kind for m in ours.mentions} & {m.value.kind for m in theirs.mentions})


def _definitions_clash(ours: Statement, theirs: Statement) -> bool:
    first, second = _DEFINES.split(ours.text, maxsplit=1), _DEFINES.split(theirs.text, maxsplit=1)
    if len(first) < 2 or len(second) < 2 or share(terms(first[0][-30:]), terms(second[0][-30:])) < 0.5:
        return False
    x, y = terms(first[1]), terms(second[1])
    return (x - wordy(x)) != (y - wordy(y)) or max(share(x, y), share(y, x)) < 0.5
