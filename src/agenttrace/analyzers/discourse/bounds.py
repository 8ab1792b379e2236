"""Limits on an amount, such as "no more than $300" or "at least 12 seats"."""

from collections.abc import Iterator
from dataclasses import dataclass

from agenttrace.analyzers.discourse.text import Cue, Passage
from agenttrace.analyzers.facts import Value

_BOUNDS = Cue(
    r"(?P<floor>at least|no (?:less|fewer|lower) than|minimum|(?:stay\w*|be|kept) (?:at or )?above)"
    r"|under|below|at most|no (?:more|higher|longer) than|less than|up to|within|max(?:imum)?|budget"
    r"|(?:not|never|don't) (?:\w+ )?(?:exceed|over|above|more than)|cap(?:ped)?|limit|ceiling",
    "(?P<floor>至少|不低于|不少于)|不[得能要]?超过|预算|上限|最多",
)
_PER_UNIT = Cue(r"per|each|every|any|a (?:night|head|month|day|person)", "每")
# The figure follows its cue closely: "a budget for the trip of $900".
FARTHEST_FIGURE = 20


@dataclass(frozen=True, slots=True)
class Bound:
    sentence: Passage
    limit: Value
    is_floor: bool

    @property
    def is_rate(self) -> bool:
        return is_rate(self.sentence)

    def comparable(self, text: Passage) -> list[Value]:
        """The amounts in the text that have the limit's unit, other than the limit itself."""
        return [v for v in text.values if v.unit == self.limit.unit and v.amount != self.limit.amount]

    def excludes(self, value: Value) -> bool:
        amount, limit = value.amount or 0, self.limit.amount or 0
        return amount < limit if self.is_floor else amount > limit

    def breach(self, value: Value) -> str:
        side = "under the minimum" if self.is_floor else "over the limit"
        return f"{value.text} is {side} of {self.limit.text}"


def bounds(passage: Passage) -> Iterator[Bound]:
    for sentence in _BOUNDS.sentences(passage):
        for clause in sentence.clauses:
            if cue := _BOUNDS.search(clause):
                for limit in clause.after(cue).values[:1]:
                    if limit.unit and limit.amount and limit.start <= FARTHEST_FIGURE:
                        yield Bound(sentence, limit, cue["floor"] is not None)


def is_rate(text: Passage) -> bool:
    return _PER_UNIT.search(text) is not None
