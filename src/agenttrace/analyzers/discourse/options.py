"""The alternatives that a look-up lists, and which of them a later message or call takes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Set

from agenttrace.analyzers.discourse.actions import Action
from agenttrace.analyzers.discourse.dialogue import Utterance
from agenttrace.analyzers.discourse.text import Passage

LONGEST_LISTING = 1000

_ENTRY_BREAK = re.compile(r"\n|; |(?<=\w{2})\. |[；。]|\}, ?\{")
_LABEL_END = re.compile(r"[:,] |[：，]| [(|-]")


class Listing:
    """The entries of a result that are alike in form, such as rooms with their seats and prices."""

    def __init__(self, action: Action, entries: list[Passage]) -> None:
        self.action = action
        self.entries = entries

    def named_by(self, terms: Set[str]) -> list[Passage]:
        """The entries whose label has one of the terms, and shares it with no other entry."""
        return [
            entry
            for entry in self.entries
            if any(
                sum(term in other.terms for other in self.entries) == 1
                for term in Passage(label(entry)).terms & terms
            )
        ]


def label(entry: Passage) -> str:
    return _LABEL_END.split(entry.raw, 1)[0]


def listings(said: Utterance) -> Iterator[Listing]:
    """What the look-ups shortly before the message offered, latest first."""
    for action in (action for earlier in said.earlier(5) for action in earlier.work[-2:]):
        if action.changes or len(action.call.text) > LONGEST_LISTING:
            continue
        by_form: dict[object, list[Passage]] = defaultdict(list)
        parts = _ENTRY_BREAK.split(action.call.text)
        for entry in map(Passage, parts if len(parts) > 1 else action.call.text.split(", ")):
            first_value = next(((value.kind, value.dimension) for value in entry.values), None)
            if form := first_value or entry.raw.count(", "):
                by_form[form].append(entry)
        yield from (Listing(action, entries) for entries in by_form.values() if len(entries) > 1)


def taken(said: Utterance, action: Action) -> tuple[Listing, Passage] | None:
    """The one entry that the call picks out."""
    for listing in listings(said):
        if len(named := listing.named_by(action.arguments.terms)) == 1:
            return listing, named[0]
    return None
