"""Finds where a tool call holds something other than what its message settled on."""

import re

from agenttrace.analyzers.discourse.actions import Action, name_words
from agenttrace.analyzers.discourse.acts import NEGATES
from agenttrace.analyzers.discourse.dialogue import Utterance
from agenttrace.analyzers.discourse.options import label, taken
from agenttrace.analyzers.discourse.text import Cue, Passage, stems
from agenttrace.analyzers.facts import Value, same_value

_OPPOSITES = [
    (stems(one), stems(other))
    for one, other in (
        ("staging sandbox dev", "production prod"),
        ("ascending asc", "descending desc"),
        ("enable", "disable"),
        ("approve accept", "reject deny decline"),
        ("buy", "sell"),
        ("credit", "debit"),
        ("private", "public"),
        ("pause suspend", "cancel terminate"),
        ("increase raise", "decrease lower reduce"),
        ("archive copy", "delete rm purge"),
        ("draft", "send publish"),
        ("median", "mean avg average"),
    )
]
_UNIT_RATIOS = (7, 12, 24, 60, 100, 1000, 1024, 1440, 3600, 60_000, 86_400)
_COUNTED = re.compile(r"(?<![\d.,:$£€])(\d{1,6}) ([a-z]{3,20})\b")
_COUNT_NAMES = frozenset({"qty", "quantity", "count"})
_FAVOURS = Cue(
    r"(?:i|we)(?: will|'ll| am|'m| need| choose| pick)|only|it is|best|right|should|choice|(?<=\n)so"
)
_FAULTS = Cue(r"too|would|miss\w*|lacks?")
_AGAINST = re.compile(" (?:rather than|instead of|over) ")
_LABELLED = re.compile(r"\b([A-Za-z]{3,20}) #?(\d{1,6}[A-Z]?|[A-H]\d{0,3})\b(?![.,:]\d)")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][\w-]+(?: [A-Z]\b)?")


def swap(said: Utterance, sentence: Passage, action: Action) -> tuple[str, str] | None:
    """What the sentence chose, and what the call has in its place."""
    decision = Passage(", ".join(clause.raw for clause in sentence.clauses if not NEGATES.search(clause)))
    return (
        _opposite(decision, action)
        or _other_value(said, decision, action)
        or _other_name(said, decision, action)
        or _other_entry(said, action)
        or _other_label(decision, action)
        or _other_count(said, decision, action)
    )


def _other_entry(said: Utterance, action: Action) -> tuple[str, str] | None:
    """The message speaks for one entry of a listing, and the call takes another."""
    if not (choice := taken(said, action)):
        return None
    listing, used = choice
    clauses = (Passage(_AGAINST.split(c.raw)[0]) for sentence in said.sentences for c in sentence.clauses)
    chosen = [c for c in clauses if _FAVOURS.search(c) and not NEGATES.search(c) and not _FAULTS.search(c)]
    meant = listing.named_by(frozenset().union(*(clause.terms for clause in chosen)))
    return (label(meant[0]), label(used)) if len(meant) == 1 and meant[0] is not used else None


def _other_label(decision: Passage, action: Action) -> tuple[str, str] | None:
    """The decision says "zone 2", and the call's `zone` is 3."""
    labels = _LABELLED.findall(decision.raw)
    for name, used in action.parameters if labels else ():
        meant = [(noun, tag) for noun, tag in labels if name_words(noun) == name_words(name)[:1]]
        if meant and not re.search(rf"\b{re.escape(used)}\b", decision.raw):
            noun, tag = meant[-1]
            if len(tag) == len(used) and tag.isdigit() == used.isdigit():
                return f"{noun} {tag}", used
    return None


def _other_count(said: Utterance, decision: Passage, action: Action) -> tuple[str, str] | None:
    """The message arrives at "12 packs", and the call's `packs` is a number that it never mentions."""
    for count, noun in _COUNTED.findall(said.prose):
        if not any(v.text.startswith(count) and not action.arguments.states(v) for v in decision.values):
            continue
        for name, used in action.parameters:
            is_slot = name_words(noun) == name_words(name) or (
                name in _COUNT_NAMES and len(decision.values) == 1
            )
            if is_slot and used.isdigit() and not re.search(rf"\b{used}\b", said.raw) and used != "1":
                return f"{count} {noun}", used
    return None


def _opposite(decision: Passage, action: Action) -> tuple[str, str] | None:
    done = action.arguments.terms.union(action.words)
    for pair in _OPPOSITES:
        for meant, other in (pair, pair[::-1]):
            if (
                meant & decision.terms
                and other & done
                and not (meant & action.terms or other & decision.terms)
            ):
                return _word(decision.raw, meant), _word(f"{action.call.name} {action.arguments.raw}", other)
    return None


def _word(text: str, wanted: frozenset[str]) -> str:
    return next(
        (word for word in re.findall("[A-Za-z][a-z]*", text) if wanted.intersection(name_words(word))),
        "its opposite",
    )


def _other_value(said: Utterance, decision: Passage, action: Action) -> tuple[str, str] | None:
    """A value in the decision that the call lacks, where the call has a rival that the decision lacks."""
    meant = [value for value in decision.values if not action.arguments.states(value)]
    used = [value for value in action.arguments.values if not decision.states(value)]
    for value in meant:
        for rival in used:
            if _are_rivals(value, rival, said) or (
                len(meant) == 1 and _fills_same_slot(value, rival, decision, action)
            ):
                return value.text, rival.text
    return None


def _are_rivals(value: Value, rival: Value, said: Utterance) -> bool:
    if value.kind == rival.kind == "id":
        return re.sub(r"\d", "0", value.key) == re.sub(r"\d", "0", rival.key)
    if value.kind == rival.kind and value.kind in ("date", "time", "version"):
        return True
    if not value.amount or not rival.amount or value.kind == "ordinal":
        return False
    if value.kind == "money" and rival.unit is None and rival.amount / value.amount == 100:
        return False  # Many payment tools take cents.
    if rival.amount / value.amount in (0.1, 10) and value.is_specific:
        return True
    if rival.unit:
        return rival.unit == value.unit
    # A bare number in a call is a rival only if the conversation has used it for the same kind of thing.
    context = (said, *said.earlier(4), *(action.result for action in said.lead_up()))
    return any(
        v.unit == value.unit and v.is_specific and same_value(v, rival)
        for text in context
        for v in text.values
    )


def _fills_same_slot(value: Value, rival: Value, decision: Passage, action: Action) -> bool:
    """Whether the decision says "to 5% of traffic", and the call has another number under `traffic`."""
    if (
        not value.amount
        or not rival.amount
        or not decision.prose[: value.start].endswith((" to ", " at ", " for ", " of "))
    ):
        return False
    if round(max(value.amount, rival.amount) / min(value.amount, rival.amount), 6) in _UNIT_RATIOS:
        return False
    nearby = Passage(decision.prose[max(value.start - 25, 0) : value.end + 15]).terms
    return any(
        text == rival.text and not nearby.isdisjoint(name_words(name)) for name, text in action.parameters
    )


def _other_name(said: Utterance, decision: Passage, action: Action) -> tuple[str, str] | None:
    """A name in the decision that the call lacks, where the call names another option from the same list."""
    called = action.call.arguments.lower()
    meant = [
        name
        for name in _NAME.findall(decision.raw)
        if not Passage(name).terms <= action.terms and name.lower() not in called
    ]
    options = [found.call.text for earlier in said.earlier(3) for found in earlier.work[-2:]]
    for name in meant:
        for _, value in action.parameters:
            if len(value) < 3 or not value[0].isalpha() or Passage(value).terms & decision.terms:
                continue
            rejected = any(value.lower() in s.lower for s in said.sentences)
            if (rejected and value[0].isupper()) or any(
                _heads_line(text, name) and _heads_line(text, value) for text in options
            ):
                return name, value
    return None


def _heads_line(text: str, name: str) -> bool:
    return any(line.lstrip("-*0123456789. ").startswith(name) for line in text[:2000].splitlines())
