"""A real model, called through litellm within a limit on spend."""

from collections.abc import Sequence
from typing import Any

from agenttrace import llm
from agenttrace.analyzers.meter import Meter
from agenttrace.lab.model import ChatMessage, Model, Reply, assistant_message
from agenttrace.lab.thinking import Dial
from agenttrace.model.steps import ToolRequest
from agenttrace.settings import Settings


class Account(Meter):
    """Where one command's calls go, and what they may cost."""

    def __init__(
        self, settings: Settings, max_cost: float | None = None, api_base: str | None = None
    ) -> None:
        super().__init__(settings, max_cost)
        self._connection = {"api_base": api_base} if api_base else {}

    def call(self, model: str, messages: Sequence[ChatMessage], **parameters: Any) -> Reply:
        return _reply(self.complete(model, messages, **self._connection, **parameters))


class LiveModel(Model):
    def __init__(self, name: str, account: Account) -> None:
        account.check(name)
        self.name = name
        self.dial = Dial.of(name)
        self._account = account

    def reply(
        self, messages: Sequence[ChatMessage], thinking: int, temperature: float, tools: Sequence[ChatMessage]
    ) -> Reply:
        offered = {"tools": list(tools)} if tools else {}
        return self._account.call(self.name, messages, **self.dial.request(thinking, temperature), **offered)


def _reply(response: Any) -> Reply:
    if not response.choices:
        raise llm.ModelError(f"{response.model} sent a response with no message in it")
    said = response.choices[0].message
    requests = [
        ToolRequest(call.function.name, call.function.arguments, call.id) for call in said.tool_calls or ()
    ]
    message = assistant_message(said.content or "", requests)
    # Providers want their thinking back with the tool results.
    message |= {
        key: kept for key in ("thinking_blocks", "reasoning_content") if (kept := getattr(said, key, None))
    }
    thought = getattr(response.usage.completion_tokens_details, "reasoning_tokens", None)
    return Reply(said.content or "", message, requests, thought or 0)
