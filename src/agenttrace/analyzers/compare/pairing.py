"""Pairs two variants' runs by task."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from agenttrace.analyzers.compare.spend import Spend, mean_spend, spend_of
from agenttrace.model.results import RunResult


@dataclass(frozen=True, slots=True)
class Attempts:
    """One variant's runs of one task, averaged, so that a task counts once however often it was run."""

    runs: Sequence[RunResult]
    score: float
    spend: Spend

    @classmethod
    def of(cls, runs: Sequence[RunResult]) -> Self:
        # Each budget weighs the same, even if one was repeated more often.
        budgets = by_budget(runs).values()
        score = fmean(fmean(run.score or 0 for run in repeats) for repeats in budgets)
        spends = [mean_spend([spend_of(run) for run in repeats]) for repeats in budgets]
        return cls(runs, score, mean_spend(spends))


@dataclass(frozen=True, slots=True)
class Pair:
    task_id: str
    variant: Attempts
    baseline: Attempts

    @property
    def difference(self) -> float:
        return self.variant.score - self.baseline.score


def by_task(runs: Iterable[RunResult]) -> dict[str, list[RunResult]]:
    tasks: dict[str, list[RunResult]] = defaultdict(list)
    for run in runs:
        tasks[run.task_id or ""].append(run)
    return dict(sorted(tasks.items()))


def by_budget(runs: Iterable[RunResult]) -> dict[int | None, list[RunResult]]:
    """From the smallest requested budget to the largest, after the runs that declare none."""
    budgets: dict[int | None, list[RunResult]] = defaultdict(list)
    for run in runs:
        budgets[run.thinking_budget].append(run)
    return dict(sorted(budgets.items(), key=lambda item: (item[0] is not None, item[0])))


def pair_up(variant: Iterable[RunResult], baseline: Iterable[RunResult]) -> list[Pair]:
    """Where both ran a task at some of the same budgets, only the runs at those budgets are paired."""
    baseline_tasks = by_task(baseline)
    pairs = []
    for task_id, ours in by_task(variant).items():
        if theirs := baseline_tasks.get(task_id):
            shared = {run.thinking_budget for run in ours} & {run.thinking_budget for run in theirs}
            sides = (
                [run for run in side if not shared or run.thinking_budget in shared]
                for side in (ours, theirs)
            )
            pairs.append(Pair(task_id, *map(Attempts.of, sides)))
    return pairs
