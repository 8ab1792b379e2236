"""Emit spans from the user's process. Nothing here imports the analysis side."""

from agenttrace.instrumentation.scopes import agent, handoff, run, tool
from agenttrace.instrumentation.setup import Recording, init

__all__ = ["Recording", "agent", "handoff", "init", "run", "tool"]
