import re
from collections.abc import Iterator

from agenttrace.analyzers.discourse.actions import Action, deeds_in, name_words
from agenttrace.analyzers.discourse.acts import INTENDS, NEGATES
from agenttrace.analyzers.discourse.dialogue import Utterance, agent_messages, quote_call, task
from agenttrace.analyzers.discourse.text import Cue, Passage, stems
from agenttrace.analyzers.facts import Value, same_value
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Evidence, Finding
from agenttrace.model.run import Run

_OPPOSITES = [
    (stems(one), stems(other))
    for one, other in (
        ("staging sandbox dev", "production prod"),
        ("ascending asc", "descending desc"),
        ("enable", "disable"),
        ("approve accept", "reject deny decline"),
        ("buy", "sell"),
        ("increase raise", "decrease lower reduce"),
        ("archive copy", "delete rm purge"),
        ("draft", "send publish"),
        ("median", "mean avg average"),
    )
]
_REHEARSAL = Cue(r"dry.run|preview")
_NOT_REHEARSED = re.compile(r"(?:dry.?run|preview)\W{1,4}false", re.IGNORECASE)
_ONLY_LOOKS = Cue(
    r"(?:only|just) (?:list|read|look|check|inspect|preview|count|view)\w*|without (?:chang|delet|modify)ing|read.only"
)
_PUTS_FIRST = Cue(
    r"(?:i|we)(?: will|'ll| should| must| need to) (?:first )?(\w+)[^.]{0,80}? before (?:i |we )?(\w+)"
)
_LETTER = re.compile(
    r"(?:answer|option|choice|choose|pick|select)(?: is| will be)?:? (?:option )?\(?([A-E])\b"
)
_REFRAINS = Cue(r"(?:i|we) (?:will not|won't|should not|shouldn't|must not|am not going to)")
_CALLS_ON = re.compile(
    r"(?:\bI(?: will|['’]ll)|Let me) (?:now |first )?(?:ask|call|use|request|instruct|invoke|run) (?:[\w-]+ ){0,4}?`?([a-z]+_[a-z_]+)"
)
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][\w-]+(?: [A-Z]\b)?")

Mismatches = Iterator[tuple[str, Passage, Evidence]]


@rule("mast", mast="2.6", needs=("content",))
def action_mismatch(run: Run) -> Outcomes:
    """An agent said that it would do one thing, and did another.

    Compares what a message announces with the tool call in the same message: another name, amount or date
    than the one chosen, the opposite setting (staging for production, a dry run for a real one), or a deed that
    it has just ruled out. Also finds a tool or teammate that an agent says it will call now, and never calls.

    Stays silent when the call holds the announced value in any spelling, and on plans for later steps.

    Cannot see reasoning that was not recorded, or code that does not do what its author says.
    """
    blamed: set[str] = set()
    last_call = {name: call.index for call in run.tool_calls for name in (call.name, call.delegate)}
    last_call |= {call.agent: call.index for call in run.model_calls}
    for said in agent_messages(run):
        if said.agent in blamed or not said.raw:
            continue
        found = next(_contradictions(run, said), None) or next(_empty_promises(run, said, last_call), None)
        if found:
            how, announced, shown = found
            blamed.add(said.agent)
            yield Finding.at(
                said.step,
                f"{said.agent} {how}.",
                fix="Check the call against the stated decision before it runs, and send the step back if they differ.",
                evidence=[said.quote(announced), shown] if shown.quote != announced.raw else [shown],
            )


def _contradictions(run: Run, said: Utterance) -> Mismatches:
    if len(said.actions) != 1 or len(said.raw) > 1000:
        return
    action = said.actions[0]
    if action.only_reads or action.call.delegate or len(action.call.arguments) > 400:
        return
    name = action.call.name
    for sentence in _REFRAINS.sentences(said):
        refusal = sentence.after(found) if (found := _REFRAINS.search(sentence)) else sentence
        if deeds_in(refusal.clauses[0]) & action.deeds and refusal.clauses[0].terms <= action.terms:
            yield f"ruled out a step and then called {name} to take it", sentence, quote_call(action)
    decisions = [s for s in said.sentences if INTENDS.search(s)] or said.sentences[-1:]
    for sentence in decisions[-1:]:
        if _REHEARSAL.asserted(sentence) and _NOT_REHEARSED.search(action.call.arguments):
            yield f"announced a dry run, but called {name} for real", sentence, quote_call(action)
        if (
            _ONLY_LOOKS.search(sentence)
            and action.changes
            and not _REHEARSAL.search(Passage(action.call.arguments.replace("_", " ").replace("--", " ")))
        ):
            yield (
                f"said that it would only look, but called {name} to make a change",
                sentence,
                quote_call(action),
            )
        if _skips_ahead(sentence, action) and not any(said.lead_up()):
            yield f"said what had to come first, but went straight to {name}", sentence, quote_call(action)
        affirmed = Passage(", ".join(c.raw for c in sentence.clauses if not NEGATES.search(c)))
        if (
            swap := _opposite(affirmed, action)
            or _other_value(run, said, affirmed, action)
            or _other_name(said, affirmed, action)
            or _other_letter(said, action)
        ):
            yield (
                f"settled on {swap[0]}, but called {name} with {swap[1]}",
                sentence,
                quote_call(action, swap[1]),
            )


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


def _other_value(run: Run, said: Utterance, decision: Passage, action: Action) -> tuple[str, str] | None:
    """A value in the decision that the call lacks, where the call has a rival that the decision lacks."""
    meant = [value for value in decision.values if not action.arguments.states(value)]
    used = [value for value in action.arguments.values if not decision.states(value)]
    for value in meant:
        for rival in used:
            if _are_rivals(value, rival, said, task(run)):
                return value.text, rival.text
    return None


def _are_rivals(value: Value, rival: Value, said: Utterance, asked: Passage) -> bool:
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


def _other_name(said: Utterance, decision: Passage, action: Action) -> tuple[str, str] | None:
    """A name in the decision that the call lacks, where the call names another option from the same list."""
    called = action.call.arguments.lower()
    meant = [
        name
        for name in _NAME.findall(decision.raw)
        if not Passage(name).terms <= action.terms and name.lower() not in called
    ]
    options = [earlier.call.text for earlier in said.lead_up()][:2]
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


def _empty_promises(run: Run, said: Utterance, last_call: dict[str | None, int]) -> Mismatches:
    if (
        any(a.call.has_span and a.call.is_work for a in said.actions)
        or not run.complete
        or run.is_transcript
        or "_" not in said.prose
    ):
        return
    for found in _CALLS_ON.finditer(said.prose):
        name = found[1]
        # Code that names the tool may call it without leaving a span.
        is_called = last_call.get(name, -1) > said.step.index or f"{name}(" in said.raw
        if not is_called and name in run.agents[said.agent].instructions:
            sentence = next((s for s in said.sentences if found[0] in s.raw), said)
            yield f"said that it would call {name}, but never did", sentence, said.quote(sentence)


def _other_letter(said: Utterance, action: Action) -> tuple[str, str] | None:
    chosen = _LETTER.findall(said.prose)[-1:]
    sent = [value for _, value in action.parameters if len(value) == 1 and value in "ABCDE"]
    return (chosen[0], sent[0]) if chosen and len(sent) == 1 and chosen != sent else None


def _skips_ahead(decision: Passage, action: Action) -> bool:
    """Whether it says "I will back up before deleting", and the call is the deletion."""
    if not action.changes or not (order := _PUTS_FIRST.search(decision)):
        return False
    first, then = Passage(order[1]), Passage(order[2])
    return bool(deeds_in(then) & action.deeds) and not (
        deeds_in(first) & action.deeds or any(term in action.call.arguments.lower() for term in first.terms)
    )
