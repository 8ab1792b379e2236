"""Cost by workflow, agent, role, model and version."""

from collections.abc import Mapping
from dataclasses import dataclass

from agenttrace.analyzers.trends.figures import (
    DOLLAR_DIGITS,
    NO_RUNS,
    NOTHING,
    Figures,
    Sums,
    dollars,
    figures_of,
)
from agenttrace.analyzers.trends.tally import RUN_KEY, Tally

MAX_ROWS = 300

_ByName = Mapping[str, list[Sums]]


@dataclass(frozen=True, slots=True)
class Row:
    name: str
    """Empty where the trace gives none."""
    now: Figures
    before: Figures | None
    """None if the period before is empty."""

    @property
    def change_usd(self) -> float | None:
        if self.before is None or self.now.cost_usd is None or self.before.cost_usd is None:
            return None
        return round(self.now.cost_usd - self.before.cost_usd, DOLLAR_DIGITS)


@dataclass(frozen=True, slots=True)
class Breakdown:
    rows: list[Row]
    """Dearest first. What was used only in the period before is here too."""
    others: Row | None
    """The sum of those past `MAX_ROWS`, so that the table still adds up."""
    left_out: int


def breakdowns(now: Tally, before: Tally) -> dict[str, Breakdown]:
    def breakdown(by: str) -> Breakdown:
        new, old = now.by(by), before.by(by)
        nothing = NO_RUNS if by in RUN_KEY else NOTHING

        def figures(side: _ByName, names: list[str]) -> Figures:
            parts = [part for name in names for part in side.get(name, ())]
            return figures_of(parts) if parts else nothing

        def row(label: str, names: list[str]) -> Row:
            return Row(label, figures(new, names), figures(old, names) if before.runs else None)

        ranked = _dearest_first(new, old)
        rows, others = [row(name, [name]) for name in ranked[:MAX_ROWS]], ranked[MAX_ROWS:]
        rows.sort(key=lambda r: (-(r.now.cost_usd or 0), -(r.now.tokens or 0), r.change_usd or 0, r.name))
        return Breakdown(rows, row("", others) if others else None, len(others))

    return {by: breakdown(by) for by in ("workflow", "agent", "role", "model", "version")}


def _dearest_first(new: _ByName, old: _ByName) -> list[str]:
    """By their cost over both periods."""

    def rank(name: str) -> tuple[float, int, str]:
        parts = [*new.get(name, ()), *old.get(name, ())]
        cost = dollars([part.cost for part in parts])
        return -(cost or 0), -sum(part.input_tokens or 0 for part in parts), name

    return sorted(new.keys() | old.keys(), key=rank)
