"""What an agent was asked, had before it and said, and the facts that this made necessary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from propcache.api import cached_property

from agenttrace.analyzers.facts.asks import Ask
from agenttrace.analyzers.facts.phrases import NEGATION, NOT_FOUND, QUALIFIER, RESTRICTION
from agenttrace.analyzers.facts.reading import Mention, Reading, Statement
from agenttrace.analyzers.facts.values import Value, same_value
from agenttrace.analyzers.facts.words import Terms, share, size, terms
from agenttrace.model.findings import Evidence


@dataclass(frozen=True, slots=True)
class Fact:
    text: str
    statement: Statement
    value: Value | None = None

    @classmethod
    def of(cls, mention: Mention) -> "Fact":
        return cls(mention.value.text, mention.statement, mention.value)

    def evidence(self) -> Evidence:
        return self.statement.evidence(self.text)

    def written_in(self, reading: Reading) -> str | None:
        """How `reading` puts this fact, if it holds it."""
        if self.value:
            return reading.find(self.value)
        if self.text in reading.text:
            return self.text
        wanted = terms(self.text)
        if share(wanted, reading.terms) < 0.6:
            return None
        # A question on the same subject has most of a condition's words, and is not the condition.
        retold = (
            s for s in reading.statements if share(wanted, s.context) >= 0.6 and s.text[-1] not in "?？"
        )
        is_restriction = RESTRICTION.search(self.text)
        return next(
            (
                s.text
                for s in retold
                if not is_restriction or QUALIFIER.search(s.text) or NEGATION.search(s.text)
            ),
            None,
        )


@dataclass(frozen=True, slots=True)
class Need:
    asked: str
    fact: Fact | None
    """None if the sources do not hold it."""
    carried: bool = False

    @property
    def is_worded(self) -> bool:
        """Whether a word ties the fact to the ask, and not only its kind."""
        return self.fact is not None and bool(terms(self.asked) & self.fact.statement.context)


@dataclass(eq=False)
class Exchange:
    """What an agent was asked, had before it and said."""

    brief: Reading
    asks: Sequence[Ask]
    sources: Sequence[Reading]
    reply: Reading
    distilled: bool
    """Whether the sources are other agents' replies, where little is said that was not asked for."""
    purposes: Mapping[Mention, Terms]
    """For a value in such a reply, the words of the ask that it answered there."""
    _origins: dict[Mention, list[Mention]] = field(default_factory=dict, init=False)
    _weights: dict[Ask, dict[str, float]] = field(default_factory=dict, init=False)

    @cached_property
    def source_terms(self) -> Terms:
        return frozenset().union(*(source.terms for source in self.sources), *self.purposes.values())

    @cached_property
    def statements(self) -> list[Statement]:
        return [statement for source in self.sources for statement in source.statements]

    @cached_property
    def _admissions(self) -> list[Statement]:
        return [statement for statement in self.reply.statements if NOT_FOUND.search(statement.text)]

    def origins(self, said: Mention) -> list[Mention]:
        """The places in the sources that hold this value."""
        if said not in self._origins:
            is_name = said.value.kind == "name"
            known = (m for source in self.sources for m in (source.names if is_name else source.mentions))
            self._origins[said] = [m for m in known if same_value(said.value, m.value)]
        return self._origins[said]

    def weights(self, ask: Ask) -> dict[str, float]:
        """The ask's terms, as shares of 1. A word that no source uses says little against a match."""
        if ask not in self._weights:
            raw = {t: w if t in self.source_terms else w * 0.3 for t, w in ask.weights.items()}
            total = sum(raw.values())
            self._weights[ask] = {term: weight / total for term, weight in raw.items()}
        return self._weights[ask]

    def fit(self, mention: Mention, weights: dict[str, float]) -> float:
        """How well a value's surroundings fit an ask, from 0 to 1."""
        purpose = self.purposes.get(mention, ())
        if not purpose and mention.context.isdisjoint(weights):
            return 0.0
        return sum(w if term in purpose else w * mention.closeness(term) for term, w in weights.items())

    def origin(self, said: Terms) -> Statement | None:
        """The statement in the sources that these words most likely retell."""
        best = max(self.statements, key=lambda s: size(s.context & said), default=None)
        return best if best and size(best.context & said) >= min(2, size(said)) else None

    def admits_not_finding(self, ask: Ask) -> bool:
        return any(len(self.asks) == 1 or s.terms & ask.weights.keys() for s in self._admissions)

    def denies(self, ask: Ask) -> bool:
        """Whether the reply says in any words that there is no such thing."""
        clauses = (s.cell_text(cell) for s in self.reply.statements for cell in s.cells)
        return any(
            NEGATION.search(text) and (len(self.asks) == 1 or terms(text) & ask.weights.keys())
            for text in clauses
        )
