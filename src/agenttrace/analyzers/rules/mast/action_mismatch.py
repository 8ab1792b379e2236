import re
from collections.abc import Iterator

from agenttrace.analyzers.discourse.actions import Action, deeds_in, deeds_named
from agenttrace.analyzers.discourse.acts import INTENDS
from agenttrace.analyzers.discourse.dialogue import Utterance, agent_messages, quote_call
from agenttrace.analyzers.discourse.sourcing import unsourced_answer
from agenttrace.analyzers.discourse.swaps import swap
from agenttrace.analyzers.discourse.text import Cue, Passage
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Evidence, Finding
from agenttrace.model.run import Run
from agenttrace.patterns import Phrase

_REHEARSAL = Cue(r"dry.run|preview")
_REHEARSED = re.compile(r"dry.?run|preview", re.IGNORECASE)
_NOT_REHEARSED = re.compile(r"(?:dry.?run|preview)\W{1,4}false", re.IGNORECASE)
_ONLY_LOOKS = Cue(
    r"(?:only|just) (?:list|read|look|check|inspect|preview|count|view)\w*"
    r"|without (?:chang|delet|modify)ing|read.only"
)
_TAKES_CARE = Cue(
    r"(?:i|we)(?: will|'ll| should| must| need to) (?:first )?(?:check(?! out| in)|verify|test|back up|wait"
    r"|hold off|review|read|run the tests|ask)|let me (?:first )?(?:check|verify|test|back up)"
)
_GRAVE_DEEDS = frozenset({"delete", "release", "buy", "refund", "stop"})
_REFRAINS = Cue(r"(?:i|we) (?:will not|won't|should not|shouldn't|must not|am not going to)")
_CALLS_ON = Phrase(
    r"(?:\bI(?: will|['’]ll)|Let me) (?:now |first )?(?:ask|call|use|request|instruct|invoke"
    r"|run) (?:[\w-]+ ){0,4}?`?([a-z]+_[a-z_]+)"
)

Mismatches = Iterator[tuple[str, Passage, Evidence]]


@rule("mast", mast="2.6", needs=("content",))
def action_mismatch(run: Run) -> Outcomes:
    """An agent said that it would do one thing, and did another.

    Compares what a message announces with the tool call in the same message: another name, amount or date
    than the one chosen, the opposite setting (staging for production, a dry run for a real one), a deed
    that it has just ruled out, or a change in place of the check that it announced. Also finds a tool or
    teammate that an agent says it will call now, and never calls. That is `info` if the agent then answers
    without the facts, which `missing-verification` reports.

    Stays silent when the call holds the announced value in any spelling, and on plans for later steps.

    Cannot see reasoning that was not recorded, or code that does not do what its author says.
    """
    blamed: set[str] = set()
    last_call = {name: call.index for call in run.tool_calls for name in (call.name, call.delegate)}
    last_call |= {call.agent: call.index for call in run.model_calls}
    for said in agent_messages(run):
        if said.agent in blamed or not said.raw:
            continue
        contradiction = next(_contradictions(said), None)
        if found := contradiction or next(_empty_promises(run, said, last_call), None):
            gap = None if contradiction else unsourced_answer(run)
            how, announced, shown = found
            blamed.add(said.agent)
            yield Finding.at(
                said.step,
                f"{said.agent} {how}.",
                fix="Check the call against the stated decision before it runs, and send the step back "
                "if they differ.",
                severity="info" if gap and gap.said.agent == said.agent else "warning",
                evidence=dict.fromkeys([said.quote(announced), shown]),
            )


def _contradictions(said: Utterance) -> Mismatches:
    if len(said.actions) != 1 or len(said.raw) > 1000:
        return
    action = said.actions[0]
    if action.only_reads or action.call.delegate or len(action.call.arguments) > 400:
        return
    name = action.call.name
    for sentence in said.sentences if action.changes else ():
        if (found := _REFRAINS.search(sentence)) and _describes(sentence.after(found), action):
            yield f"ruled out a step and then called {name} to take it", sentence, quote_call(action)
    for decision in (list(filter(INTENDS.search, said.sentences)) or said.sentences)[-1:]:
        if how := _wrong_kind_of_call(said, decision, action):
            yield how, decision, quote_call(action)
        if swapped := swap(said, decision, action):
            meant, used = swapped
            yield f"settled on {meant}, but called {name} with {used}", decision, quote_call(action, used)


def _describes(phrase: Passage, action: Action) -> bool:
    return any(
        deeds_in(clause) & action.deeds and clause.terms <= action.terms for clause in phrase.clauses[:1]
    )


def _wrong_kind_of_call(said: Utterance, decision: Passage, action: Action) -> str | None:
    name, arguments = action.call.name, action.call.arguments
    if _NOT_REHEARSED.search(arguments) and _REHEARSAL.asserted(decision):
        return f"announced a dry run, but called {name} for real"
    if action.changes and _ONLY_LOOKS.search(decision) and not _REHEARSED.search(arguments):
        return f"said that it would only look, but called {name} to make a change"
    is_unannounced = action.deeds & _GRAVE_DEEDS and action.deeds.isdisjoint(
        deeds_named(Passage(said.prose.partition(" before ")[0]))
    )
    if is_unannounced and action.has_receipt and _TAKES_CARE.asserted(decision) and not any(said.lead_up()):
        return f"said that it would check or wait, but called {name} to go ahead"
    return None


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
