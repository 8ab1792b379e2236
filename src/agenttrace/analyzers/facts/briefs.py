"""Finds the user's values that a lead miscopied into a brief."""

from collections.abc import Iterator

from agenttrace.analyzers.facts.changes import original_of
from agenttrace.analyzers.facts.derive import is_derived
from agenttrace.analyzers.facts.reading import Mention, is_copied
from agenttrace.analyzers.facts.record import record
from agenttrace.analyzers.facts.stages import question_of, read
from agenttrace.analyzers.facts.values import same_value
from agenttrace.model.run import Handoff, Run

_MAX_BRIEFS = 12
_MAX_STATEMENTS = _MAX_VALUES = 30


def changed_briefs(run: Run) -> Iterator[tuple[Handoff, Mention, Mention]]:
    """Each brief that miscopies a value from the question: the handoff, the value in it, and the user's."""
    briefs = [h for h in run.handoffs if h.kind == "brief" and h.source and h.sender.index == 0][:_MAX_BRIEFS]
    if run.is_transcript or not briefs:
        return
    question = question_of(run)
    texts = [read(run, h.text, h.source, f"brief to {h.receiver.agent}") for h in briefs if h.source]
    for handoff, brief in zip(briefs, texts, strict=True):
        own = (s for s in brief.statements[:_MAX_STATEMENTS] if not is_copied(s, [question.text]))
        for said in (m for statement in own for m in statement.mentions if m.value.is_specific):
            if any(
                same_value(said.value, given) or same_value(given, said.value) for given in question.values
            ):
                continue
            original = original_of(said, question.mentions[:_MAX_VALUES], frozenset(), slips_only=True)
            if original is None or any(text.holds(original.value) for text in texts):
                continue
            is_known = any(record(run).matches(said.value, brief.step))
            if not is_known and not is_derived(said.value, question.values, []):
                yield handoff, said, original
                return
