"""Cost by workflow, agent, role, model and version."""

from dataclasses import dataclass

import pandas as pd

from agenttrace.analyzers.trends.figures import NO_RUNS, NOTHING, Figures, dollars, figures_by
from agenttrace.analyzers.trends.frames import Frames, Names

MAX_ROWS = 300
_OTHERS = -1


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
        return dollars((self.now.cost_usd, -self.before.cost_usd))


@dataclass(frozen=True, slots=True)
class Breakdown:
    rows: list[Row]
    """Dearest first. What was used only in the period before is here too."""
    others: Row | None
    """The sum of those past `MAX_ROWS`, so that the table still adds up."""
    left_out: int


def breakdowns(now: Frames, before: Frames, names: Names) -> dict[str, Breakdown]:
    def breakdown(by: str) -> Breakdown:
        new, old, nothing = (
            (now.runs, before.runs, NO_RUNS) if by in now.runs else (now.calls, before.calls, NOTHING)
        )
        kept, left_out = _dearest([new, old], by)
        latest, earlier = (
            figures_by(side, side[by].where(side[by].isin(kept), _OTHERS)) for side in (new, old)
        )

        def row(code: int, name: str) -> Row:
            return Row(
                name, latest.get(code, nothing), earlier.get(code, nothing) if len(before.runs) else None
            )

        rows = [row(code, names[code]) for code in kept]
        rows.sort(key=lambda r: (-(r.now.cost_usd or 0), -(r.now.tokens or 0), r.change_usd or 0, r.name))
        return Breakdown(rows, row(_OTHERS, "") if left_out else None, left_out)

    return {by: breakdown(by) for by in ("workflow", "agent", "role", "model", "version")}


def _dearest(sides: list[pd.DataFrame], by: str) -> tuple[list[int], int]:
    """The names that cost most over both periods, and how many others there are."""
    weights = ["cost_usd", "input_tokens"]
    sums = pd.concat([side.groupby(by)[weights].sum() for side in sides]).groupby(level=0).sum()
    ranked = sums.sort_values(weights, ascending=False, kind="stable").index
    return [int(code) for code in ranked[:MAX_ROWS]], len(ranked[MAX_ROWS:])
