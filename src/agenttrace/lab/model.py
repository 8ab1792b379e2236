"""What a reference team works with: a task, its limits and a model."""

import inspect
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any, TypeVar

from agenttrace.model.steps import ToolRequest

MAX_TOOL_ROUNDS = 6

ChatMessage = dict[str, Any]
Tool = Callable[[str], str]
"""Takes one argument, `query`. Its name and docstring are what the model is told."""
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Task:
    question: str
    context: str = ""
    tools: Sequence[Tool] = ()

    @property
    def prompt(self) -> str:
        return f"{self.question}\n\nContext:\n{self.context}" if self.context else self.question


@dataclass(frozen=True, slots=True)
class Limits:
    thinking: int
    """Thinking tokens for the whole team."""
    workers: int = 3
    rounds: int = 2


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    message: ChatMessage
    """The reply as it goes back into the conversation."""
    tool_requests: Sequence[ToolRequest] = ()
    thinking_tokens: int = 0


class Model(ABC):
    @abstractmethod
    def reply(
        self, messages: Sequence[ChatMessage], thinking: int, temperature: float, tools: Sequence[ChatMessage]
    ) -> Reply:
        """Make one call, and record it as a span."""

    def ask(
        self,
        instructions: str,
        prompt: str,
        *,
        thinking: int = 0,
        temperature: float = 0,
        tools: Sequence[Tool] = (),
    ) -> str:
        """The model's answer, after any tool calls that it asks for. `thinking` covers all its calls."""
        messages: list[ChatMessage] = [
            {"role": "system", "content": instructions},
            {"role": "user", "content": prompt},
        ]
        schemas = [_schema(tool) for tool in tools]
        reply = self.reply(messages, thinking, temperature, schemas)
        for rounds_left in reversed(range(MAX_TOOL_ROUNDS)):
            if not reply.tool_requests:
                break
            messages += [reply.message, *(_result(request, tools) for request in reply.tool_requests)]
            if not rounds_left:
                messages.append({"role": "user", "content": "No more tool calls. Reply with what you have."})
            # Never down to zero, since providers reject thinking that is switched off in mid-turn.
            thinking = max(thinking - reply.thinking_tokens, min(thinking, 1))
            reply = self.reply(messages, thinking, temperature, schemas)
        return reply.text

    def together(self, jobs: Iterable[Callable[[], T]]) -> list[T]:
        """Run the jobs at the same time, each under the current span."""
        with ThreadPoolExecutor() as pool:
            return [future.result() for future in [pool.submit(copy_context().run, job) for job in jobs]]


def assistant_message(text: str, requests: Sequence[ToolRequest] = ()) -> ChatMessage:
    calls = [
        {
            "id": request.id,
            "type": "function",
            "function": {"name": request.name, "arguments": request.arguments},
        }
        for request in requests
    ]
    return (
        {"role": "assistant", "content": text or None, "tool_calls": calls}
        if calls
        else {"role": "assistant", "content": text}
    )


def _schema(tool: Tool) -> ChatMessage:
    parameters = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
    function = {"name": tool.__name__, "description": inspect.getdoc(tool), "parameters": parameters}
    return {"type": "function", "function": function}


def _result(request: ToolRequest, tools: Sequence[Tool]) -> ChatMessage:
    try:
        tool = {tool.__name__: tool for tool in tools}[request.name]
        text = tool(str(json.loads(request.arguments)["query"]))
    except (LookupError, ValueError, TypeError, OSError) as error:
        # The model is told, and may try something else.
        text = f"Error: {type(error).__name__}: {error}"
    return {"role": "tool", "tool_call_id": request.id, "content": text}
