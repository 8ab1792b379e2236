"""What the coordination rules share: a run's subtasks, and ways to compare their words."""

from collections import Counter

from agenttrace.analyzers.budget import COORDINATORS
from agenttrace.analyzers.discourse.actions import Action
from agenttrace.analyzers.discourse.dialogue import checkers
from agenttrace.analyzers.discourse.outcomes import OK
from agenttrace.analyzers.facts.values import Value
from agenttrace.model.run import Handoff, Run, Turn, per_run
from agenttrace.model.steps import Step, ToolCall

REDUNDANT_SHAPES = frozenset({"ensemble", "debate"})
"""The shapes in which agents do the same work on purpose."""
VALUES_COMPARED = 40
"""A text with more values is a table or a dump, and comparing them in pairs would be slow."""


def is_worker(run: Run, turn: Turn) -> bool:
    role = run.agents[turn.agent].role
    return role not in COORDINATORS and turn.agent not in checkers(run) and bool(turn.steps)


@per_run
def subtasks(run: Run) -> list[Turn]:
    """The workers' turns in a team."""
    if len(run.agents) < 2:
        return []
    leads = {turn.parent for turn in run.turns}
    return [turn for turn in run.turns if turn not in leads and is_worker(run, turn)]


@per_run
def briefs(run: Run) -> dict[Turn, Handoff]:
    """The brief that started each turn that had one."""
    return {h.receiver: h for h in reversed(run.handoffs) if h.kind == "brief"}


def asked_of(run: Run, turn: Turn) -> str:
    """The words of whoever asked for this turn, without the framework's wrapping where that is known."""
    brief = briefs(run).get(turn)
    if brief and brief.text and _recipients(run)[brief.source, brief.text] == 1:
        return brief.text
    # A plan that went to several workers does not say which part was this one's. Its prompt does.
    return turn.brief or (brief.text if brief else "")


def own_part(run: Run, turn: Turn) -> str:
    """What a turn was asked, without the user's request where that is only quoted beside it."""
    asked = asked_of(run, turn)
    return asked.replace(run.question, "").strip() or asked


def saw(turn: Turn, other: Turn) -> bool:
    """Whether the other turn's reply reached this one's prompt."""
    quoted = bool(other.reply) and other.reply in turn.brief
    return quoted or any(other.reply_step in step.sources for step in turn.steps)


def work_calls(turn: Turn) -> list[ToolCall]:
    return [call for call in turn.tool_calls if call.is_work]


def changes_things(call: ToolCall) -> bool:
    """Whether the call was meant to change something, whether or not it worked."""
    return Action(call, OK).changes


def same_kind(first: Value, second: Value) -> bool:
    return (first.kind, first.dimension, first.is_year) == (second.kind, second.dimension, second.is_year)


@per_run
def _recipients(run: Run) -> Counter[tuple[Step | None, str]]:
    return Counter((brief.source, brief.text) for brief in briefs(run).values())
