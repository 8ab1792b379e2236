"""How much of the requested thinking was spent, across runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from agenttrace.analyzers.trends.figures import grouped
from agenttrace.model.results import RunResult, Thinking

Scope = Literal["call", "run"]


@dataclass(frozen=True, slots=True)
class BudgetUse:
    """The budgets of one agent's calls, or those that one workflow's runs declare."""

    scope: Scope
    name: str
    budgets: int
    unknown: int
    """Budgets with no count to set against them. They are in neither sum."""
    over: int
    requested_tokens: int | None
    spent_tokens: int | None
    estimated: bool

    @classmethod
    def of(cls, scope: Scope, name: str, items: Sequence[Thinking]) -> Self:
        known = [item for item in items if item.tokens is not None]
        asked, spent = [item.budget or 0 for item in known], [item.tokens or 0 for item in known]
        return cls(
            scope=scope,
            name=name,
            budgets=len(items),
            unknown=len(items) - len(known),
            over=sum(used > allowed for used, allowed in zip(spent, asked, strict=True)),
            requested_tokens=sum(asked) if known else None,
            spent_tokens=sum(spent) if known else None,
            estimated=any(item.basis == "estimated" for item in known),
        )

    @property
    def utilisation(self) -> float | None:
        return (self.spent_tokens or 0) / self.requested_tokens if self.requested_tokens else None


def budget_uses(runs: Sequence[RunResult]) -> list[BudgetUse]:
    """Whole runs first, then calls, each with the largest request first."""
    declared = grouped((run for run in runs if (run.thinking_budget or 0) > 0), lambda run: run.workflow)
    asked = grouped((c for run in runs for c in run.calls if c.thinking.budget), lambda call: call.agent)
    uses = [BudgetUse.of("run", name, list(map(_whole, members))) for name, members in declared.items()]
    uses += [BudgetUse.of("call", name, [c.thinking for c in calls]) for name, calls in asked.items()]
    return sorted(uses, key=lambda use: (use.scope != "run", -(use.requested_tokens or 0), use.name))


def _whole(run: RunResult) -> Thinking:
    """A run's thinking is unknown if that of any call is."""
    bases = {call.thinking.basis for call in run.calls}
    if not bases or "unknown" in bases:
        return Thinking(run.thinking_budget)
    tokens = sum(call.thinking.tokens or 0 for call in run.calls)
    return Thinking(run.thinking_budget, None, tokens, "estimated" if "estimated" in bases else "reported")
