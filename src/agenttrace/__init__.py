"""Audit multi-agent LLM systems from their traces.

Every name is loaded on first use, so that recording spans never pays for the analysis side.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agenttrace.instrumentation import agent, handoff, init, run, tool
    from agenttrace.model.errors import AgentTraceError
    from agenttrace.model.findings import Evidence, Finding, NotChecked
    from agenttrace.model.run import Run
    from agenttrace.pipeline.api import Audit, audit

__all__ = [
    "AgentTraceError",
    "Audit",
    "Evidence",
    "Finding",
    "NotChecked",
    "Run",
    "agent",
    "audit",
    "handoff",
    "init",
    "run",
    "tool",
]

_EXPORTS = {
    "instrumentation": ("agent", "handoff", "init", "run", "tool"),
    "model.errors": ("AgentTraceError",),
    "model.findings": ("Evidence", "Finding", "NotChecked"),
    "model.run": ("Run",),
    "pipeline.api": ("Audit", "audit"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _EXPORTS.items():
            if name in names:
                globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
