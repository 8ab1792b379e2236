"""How much of the requested thinking was spent, across runs."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import median

from agenttrace.analyzers.budget import EFFORTS, bought_nothing
from agenttrace.analyzers.trends.figures import Dollars
from agenttrace.analyzers.trends.summary import Budgets, RunSummary, Scope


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

    @property
    def utilisation(self) -> float | None:
        return (self.spent_tokens or 0) / self.requested_tokens if self.requested_tokens else None


@dataclass(frozen=True, slots=True)
class EffortUse:
    """What one effort level bought on one model."""

    model: str
    effort: str
    calls: int
    unknown: int
    median_tokens: float | None
    estimated: bool
    cost_usd: float | None
    bought_nothing: bool


@dataclass(slots=True)
class _Level:
    calls_by_tokens: Counter[int | None] = field(default_factory=Counter)
    estimated: bool = False
    cost: Dollars = field(default_factory=Dollars)


class ThinkingTally:
    def __init__(self) -> None:
        self._budgets: dict[tuple[Scope, str], Budgets] = defaultdict(Budgets)
        self._levels: dict[tuple[str, str], _Level] = defaultdict(_Level)

    def add(self, run: RunSummary) -> None:
        for owner, part in run.budgets.items():
            total = self._budgets[owner]
            total.budgets += part.budgets
            total.unknown += part.unknown
            total.over += part.over
            total.requested_tokens += part.requested_tokens
            total.spent_tokens += part.spent_tokens
            total.estimated |= part.estimated
        for key, effort in run.efforts.items():
            level = self._levels[key]
            level.calls_by_tokens.update(effort.thinking_tokens)
            level.estimated |= effort.estimated
            level.cost.add(effort.cost_usd)

    def budget_uses(self) -> list[BudgetUse]:
        """Whole runs first, then calls, each with the largest request first."""
        uses = [_budget_use(scope, name, total) for (scope, name), total in self._budgets.items()]
        return sorted(uses, key=lambda use: (use.scope != "run", -(use.requested_tokens or 0), use.name))

    def effort_uses(self) -> list[EffortUse]:
        """By model, from the lowest level to the highest."""
        uses = [_effort_use(model, effort, level) for (model, effort), level in self._levels.items()]
        return sorted(uses, key=lambda use: (use.model, (*EFFORTS, use.effort).index(use.effort), use.effort))


def _budget_use(scope: Scope, name: str, total: Budgets) -> BudgetUse:
    known = total.unknown < total.budgets
    return BudgetUse(
        scope=scope,
        name=name,
        budgets=total.budgets,
        unknown=total.unknown,
        over=total.over,
        requested_tokens=total.requested_tokens if known else None,
        spent_tokens=total.spent_tokens if known else None,
        estimated=total.estimated,
    )


def _effort_use(model: str, effort: str, level: _Level) -> EffortUse:
    counts = list(level.calls_by_tokens.elements())
    known = [tokens for tokens in counts if tokens is not None]
    return EffortUse(
        model=model,
        effort=effort,
        calls=len(counts),
        unknown=len(counts) - len(known),
        median_tokens=float(median(known)) if known else None,
        estimated=level.estimated,
        cost_usd=level.cost.total,
        bought_nothing=bought_nothing(effort, counts),
    )
