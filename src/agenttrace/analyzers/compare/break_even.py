"""How many facts a team may lose in its handoffs before one agent does better.

One agent finds and keeps a needed fact with probability s1. A worker, whose context is smaller, does so with
probability s2, and the fact is then lost on its way to the answer with probability d. The two are level
where s1 = s2 (1 - d), however many facts the task needs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from agenttrace.analyzers.edges import share_interval
from agenttrace.model.results import FactPath, RunResult


@dataclass(frozen=True, slots=True)
class BreakEven:
    s1: float | None
    s2: float | None
    break_even_loss: float | None
    """Zero or less where workers find no more than one agent does, so that no handoff is good enough."""
    measured_loss: float
    measured_loss_ci95: tuple[float, float]
    facts: int
    """How many facts the measured loss rests on."""


def break_even_loss(s1: float, s2: float) -> float:
    return 1 - s1 / s2


def expected_score(found: float, facts: int, loss: float = 0.0) -> float:
    """The chance that all the facts a task needs reach its answer."""
    return (found * (1 - loss)) ** facts


def break_even(team: Sequence[RunResult], single: Sequence[RunResult]) -> BreakEven | None:
    """The needed fact is each run's gold answer. Without one, only the handoff rules' loss rate is known."""
    alone, together = _gold_paths(single), _gold_paths(team)
    found = [path for path in together if _was_found(path)]
    s1 = sum(path.fate == "delivered" for path in alone) / len(alone) if alone else None
    s2 = len(found) / len(together) if together else None
    if together:
        lost, facts = sum(path.fate != "delivered" for path in found), len(found)
    else:
        edges = [edge for run in team for edge in run.edges]
        lost, facts = sum(edge.lost_facts for edge in edges), sum(edge.needed_facts for edge in edges)
    if not facts:
        return None
    limit = break_even_loss(s1, s2) if s1 is not None and s2 else None
    return BreakEven(s1, s2, limit, lost / facts, share_interval(lost, facts), facts)


def _was_found(path: FactPath) -> bool:
    """A fact that only stood in a prompt has not been found yet."""
    held = {hop.place for hop in path.hops if hop.state == "held"}
    return path.fate == "delivered" or bool(held - {"question", "model input"})


def _gold_paths(runs: Sequence[RunResult]) -> list[FactPath]:
    return [run.gold_path for run in runs if run.gold_path and run.gold_path.fate != "unknown"]
