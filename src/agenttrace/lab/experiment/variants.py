"""What an experiment can run: a reference team, or a function of the user's."""

import asyncio
import inspect
import pkgutil
import sys
from dataclasses import dataclass
from pathlib import Path

from agenttrace import llm
from agenttrace.lab.live import LiveModel
from agenttrace.lab.model import Limits, Task
from agenttrace.lab.teams import TEAMS, shares
from agenttrace.model.errors import AgentTraceError


@dataclass(frozen=True, slots=True)
class Variant:
    name: str

    @property
    def is_reference(self) -> bool:
        return self.name in TEAMS

    def __post_init__(self) -> None:
        if self.is_reference:
            return
        if ":" not in self.name:
            raise AgentTraceError(
                f"there is no team {self.name!r}. Give MODULE:FUNCTION, or one of: {', '.join(TEAMS)}"
            )
        # As `python -m` would, and unlike an installed command.
        sys.path.insert(0, str(Path.cwd()))
        # First, so that if the user's module imports litellm, its downloads are off there too.
        llm.load_litellm()
        try:
            signature = inspect.signature(pkgutil.resolve_name(self.name))
        except Exception as error:
            raise AgentTraceError(f"cannot load {self.name}: {type(error).__name__}: {error}") from error
        try:
            signature.bind("question", "context", "model", "budget")
        except TypeError as error:
            raise AgentTraceError(f"{self.name} must take (question, context, model, budget)") from error

    def shares(self, limits: Limits) -> int:
        return shares(TEAMS[self.name], limits) if self.is_reference else 1

    def answer(self, task: Task, model: LiveModel, limits: Limits) -> str:
        if self.is_reference:
            return TEAMS[self.name](task, model, limits)
        answer = pkgutil.resolve_name(self.name)(task.question, task.context, model.name, limits.thinking)
        answer = asyncio.run(answer) if inspect.iscoroutine(answer) else answer
        if answer is None:
            raise TypeError(f"{self.name} returned None, not an answer")
        return str(answer)
