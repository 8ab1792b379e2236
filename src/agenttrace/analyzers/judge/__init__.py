"""The opt-in judge: a model reads each run, and its findings count only where their quotes are real."""

from agenttrace.analyzers.judge.judge import Estimate, Judge

__all__ = ["Estimate", "Judge"]
