"""Follows facts through a run: what each text states, what was needed, and where it stopped."""

from agenttrace.analyzers.facts.extract import extract_values, holds_value
from agenttrace.analyzers.facts.values import Value, same_value
from agenttrace.model.results import EdgeResult, FactPath
from agenttrace.model.run import Run

__all__ = ["Value", "edge_results", "extract_values", "follow", "holds_value", "needed_paths", "same_value"]


def follow(run: Run, expected: str) -> FactPath:
    return FactPath(expected, "unknown")


def needed_paths(run: Run) -> list[FactPath]:
    return []


def edge_results(run: Run) -> list[EdgeResult]:
    return []
