"""Cost by workflow, agent, role, model and version."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter

from agenttrace.analyzers.trends.figures import Figures, Item, dollars, grouped
from agenttrace.model.results import CallResult, RunResult

MAX_ROWS = 300


@dataclass(frozen=True, slots=True)
class Row:
    name: str
    """Empty where the trace gives none."""
    now: Figures
    before: Figures

    @property
    def change_usd(self) -> float | None:
        if self.now.cost_usd is None or self.before.cost_usd is None:
            return None
        return dollars((self.now.cost_usd, -self.before.cost_usd))


@dataclass(frozen=True, slots=True)
class Breakdown:
    rows: list[Row]
    """Dearest first. What was used only in the period before is here too."""
    others: Row | None
    """The sum of those past `MAX_ROWS`, so that the table still adds up."""
    left_out: int


def breakdowns(now: Sequence[RunResult], before: Sequence[RunResult]) -> dict[str, Breakdown]:
    def by_run(name: Callable[[RunResult], str]) -> Breakdown:
        groups = grouped(now, name), grouped(before, name)
        return _breakdown(*groups, Figures.of_runs, attrgetter("totals.cost_usd"))

    agents, roles, models = (
        _breakdown(*groups, Figures.of_calls, attrgetter("cost_usd"))
        for groups in zip(_calls(now), _calls(before), strict=True)
    )
    return {
        "workflow": by_run(lambda run: run.workflow),
        "agent": agents,
        "role": roles,
        "model": models,
        "version": by_run(lambda run: run.version or ""),
    }


def _calls(runs: Sequence[RunResult]) -> tuple[dict[str, list[CallResult]], ...]:
    """By agent, by role and by model."""
    agents, roles, models = (defaultdict[str, list[CallResult]](list) for _ in range(3))
    for run in runs:
        role_of = {agent.name: agent.role for agent in run.agents}
        for call in run.calls:
            agents[call.agent].append(call)
            roles[role_of.get(call.agent, "")].append(call)
            models[call.model or ""].append(call)
    return agents, roles, models


def _breakdown(
    now: Mapping[str, list[Item]],
    before: Mapping[str, list[Item]],
    figures: Callable[[Sequence[Item]], Figures],
    cost: Callable[[Item], float | None],
) -> Breakdown:
    def row(name: str, members: Sequence[str]) -> Row:
        sides = ([item for member in members for item in side.get(member, ())] for side in (now, before))
        return Row(name, *map(figures, sides))

    def weight(name: str) -> tuple[float, int, str]:
        items = [*now.get(name, ()), *before.get(name, ())]
        return -(dollars(map(cost, items)) or 0), -len(items), name

    names = list(now.keys() | before.keys())
    if rest := names[MAX_ROWS:]:
        names.sort(key=weight)
        rest = names[MAX_ROWS:]
    rows = [row(name, [name]) for name in names[:MAX_ROWS]]
    rows.sort(key=lambda r: (-(r.now.cost_usd or 0), -(r.now.tokens or 0), -(r.before.cost_usd or 0), r.name))
    return Breakdown(rows, row("", rest) if rest else None, len(rest))
