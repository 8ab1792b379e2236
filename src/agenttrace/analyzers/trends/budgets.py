"""How much of the requested thinking was spent, across runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from agenttrace.analyzers.budget import EFFORTS, bought_nothing
from agenttrace.analyzers.trends.figures import records, rounded, whole
from agenttrace.analyzers.trends.frames import Frames, Names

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


def budget_uses(frames: Frames, names: Names) -> list[BudgetUse]:
    """Whole runs first, then calls, each with the largest request first."""
    runs, calls = frames.runs, frames.calls
    by_run = calls.groupby("run")
    # A run's thinking is unknown if that of any call is.
    thinking = by_run["thinking"].sum().where(by_run["thinking"].count() == by_run.size())
    whole_runs = runs.assign(thinking=thinking, estimated=by_run["estimated"].max())
    uses = [*_uses("run", whole_runs, "workflow", names), *_uses("call", calls, "agent", names)]
    return sorted(uses, key=lambda use: (use.scope != "run", -(use.requested_tokens or 0), use.name))


def effort_uses(frames: Frames, names: Names) -> list[EffortUse]:
    """By model, from the lowest level to the highest."""
    asked = frames.calls.loc[
        frames.calls["effort"] > 0, ["model", "effort", "thinking", "estimated", "cost_usd"]
    ]
    uses = []
    for _, calls in asked.groupby(["model", "effort"]):
        effort, counts = names[calls["effort"].iloc[0]], list(map(whole, calls["thinking"].tolist()))
        use = EffortUse(
            model=names[calls["model"].iloc[0]],
            effort=effort,
            calls=len(calls),
            unknown=counts.count(None),
            median_tokens=rounded(calls["thinking"].dropna().median()),
            estimated=bool(calls["estimated"].any()),
            cost_usd=rounded(calls["cost_usd"].sum(min_count=1)),
            bought_nothing=bought_nothing(effort, counts),
        )
        uses.append(use)
    return sorted(uses, key=lambda use: (use.model, (*EFFORTS, use.effort).index(use.effort), use.effort))


def _uses(scope: Scope, frame: pd.DataFrame, by: str, names: Names) -> Iterator[BudgetUse]:
    asked = frame.loc[frame["budget"] > 0, [by, "budget", "thinking", "estimated"]]
    known = asked["thinking"].notna()
    counted = asked.assign(
        budgets=True,
        unknown=~known,
        over=asked["thinking"] > asked["budget"],
        budget=asked["budget"].where(known),
        estimated=known & (asked["estimated"] > 0),
    )
    for code, row in records(counted.groupby(by).sum(min_count=1)):
        yield BudgetUse(
            scope=scope,
            name=names[code],
            budgets=int(row["budgets"]),
            unknown=int(row["unknown"]),
            over=int(row["over"]),
            requested_tokens=whole(row["budget"]),
            spent_tokens=whole(row["thinking"]),
            estimated=row["estimated"] > 0,
        )
