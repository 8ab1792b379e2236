"""Follows facts through a run: what each text states, what was needed, and where it stopped."""

from agenttrace.analyzers.facts.extract import extract_values, holds_value
from agenttrace.analyzers.facts.paths import edge_results, follow, needed_paths
from agenttrace.analyzers.facts.search import states
from agenttrace.analyzers.facts.values import Value, same_value

__all__ = [
    "Value",
    "edge_results",
    "extract_values",
    "follow",
    "holds_value",
    "needed_paths",
    "same_value",
    "states",
]
