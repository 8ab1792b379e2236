"""The change to test: a lost fact put back, or a handoff in the user's own words."""

from collections import Counter
from dataclasses import dataclass

from agenttrace.model.errors import AgentTraceError
from agenttrace.model.findings import Finding
from agenttrace.model.results import RunResult
from agenttrace.model.run import Handoff, Run
from agenttrace.model.steps import ModelCall

_LISTED = 20
_LOSSES = ("handoff-loss", "handoff-distortion", "aggregator-drop", "brief-loss")
"""The rules whose first quote holds the fact as it should have arrived."""


@dataclass(frozen=True, slots=True)
class Patch:
    target: ModelCall
    """The first call that reads the change."""
    old: str
    """Words in the target's prompt."""
    new: str
    description: str
    fact: str | None = None


def restore_fact(run: Run, result: RunResult, number: int | None) -> Patch:
    """`number` counts the run's findings from 1. By default, the worst that can be undone."""
    patches = {n: patch for n, finding in enumerate(result.findings, 1) if (patch := _undoing(run, finding))}
    if not patches:
        raise AgentTraceError(
            "no finding in this run names a fact that was lost. "
            f"Replace a handoff with --handoff and --text instead. {_choices(run)}"
        )
    if number is not None and number not in patches:
        listed = "; ".join(
            f"{n} ({result.findings[n - 1].rule}: {patch.fact})" for n, patch in patches.items()
        )
        raise AgentTraceError(f"finding {number} names no fact to put back. These do: {listed}")
    return patches[number or min(patches)]


def replace_handoff(run: Run, name: str, text: str) -> Patch:
    handoff = _by_name(run).get(name)
    if handoff is None or handoff.target is None:
        raise AgentTraceError(f"this run has no handoff {name}. {_choices(run)}")
    description = f"what {handoff.sender.agent} handed to {handoff.receiver.agent} is replaced"
    return Patch(handoff.target, _as_received(handoff), text, description)


def _undoing(run: Run, finding: Finding) -> Patch | None:
    if finding.rule not in _LOSSES or not finding.fact or not finding.evidence:
        return None
    quote = finding.evidence[0].quote.strip("…")
    step = next((step for step in run.steps if step.number == finding.step), None)
    if finding.receiver:
        ends = (finding.agent, finding.receiver)
        handoffs = [h for h in run.handoffs if (h.sender.agent, h.receiver.agent) == ends and h.received]
        own = [handoff for handoff in handoffs if step and handoff.sender.index == step.turn]
        handoff = next(iter(own or handoffs), None)
        target, old = (handoff.target, _as_received(handoff)) if handoff else (None, "")
        where = f"what {finding.agent} handed to {finding.receiver}"
    else:
        target = step if isinstance(step, ModelCall) and step.inputs else None
        old = target.inputs[-1].text if target else ""
        where = f"the end of the prompt of {finding.agent}"
    if target is None or not old:
        return None
    return Patch(target, old, f"{old}\n{quote}", f"“{quote}” is added to {where}", finding.fact)


def _as_received(handoff: Handoff) -> str:
    """The sender's words if they arrived as written, and otherwise the whole message that carried them."""
    words = handoff.text.strip()
    return words if words and words in handoff.received else handoff.received


def _by_name(run: Run) -> dict[str, Handoff]:
    seen: Counter[str] = Counter()
    named = {}
    for handoff in run.handoffs:
        name = f"{handoff.sender.agent}:{handoff.receiver.agent}"
        seen[name] += 1
        if handoff.target and handoff.received:
            named[name if seen[name] == 1 else f"{name}:{seen[name]}"] = handoff
    return named


def _choices(run: Run) -> str:
    names = list(_by_name(run))
    if not names:
        return "It has no handoff that a model read."
    return f"Its handoffs are: {', '.join(names[:_LISTED])}{', …' if names[_LISTED:] else ''}"
