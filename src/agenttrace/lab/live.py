"""A real model, called through litellm within a limit on spend."""

import json
import threading
import time
from collections.abc import Sequence
from typing import Any

from agenttrace import llm
from agenttrace.analyzers.budget import estimate_tokens
from agenttrace.analyzers.cost import Prices
from agenttrace.lab.model import ChatMessage, Model, Reply, assistant_message
from agenttrace.lab.thinking import Dial
from agenttrace.model.errors import AgentTraceError
from agenttrace.model.steps import ModelCall, ToolRequest, Usage
from agenttrace.settings import Settings

CAPPED_OUTPUT_TOKENS = 16_000
"""Under a limit on spend, every call needs a bound on its output."""
_ESTIMATE_ERROR = 2


class Halted(Exception):
    """The work was called off while this part of it was under way."""


class Account:
    """Makes calls, from any thread, and refuses one that could take the spend past `max_cost`."""

    def __init__(
        self, settings: Settings, max_cost: float | None = None, api_base: str | None = None
    ) -> None:
        self.cap = llm.SpendCap(max_cost)
        self.halted = threading.Event()
        self.has_unpriced_calls = False
        self._prices = Prices(settings.prices)
        self._connection = {"api_base": api_base} if api_base else {}

    def check(self, model: str) -> None:
        """Fail now, before anything is spent, if the model's name or price will be a problem."""
        if self._price(model, Usage(1, 1)) is None and self.cap.limit is not None:
            raise AgentTraceError(
                f"--max-cost needs the price of {model}. Add it to the settings as "
                f'[prices."{llm.provider_of(model)[1]}"], with input and output in dollars per million.'
            )

    def call(self, model: str, messages: Sequence[ChatMessage], **parameters: Any) -> Reply:
        if self.cap.limit is not None:
            parameters.setdefault("max_tokens", CAPPED_OUTPUT_TOKENS)
        prompt = _ESTIMATE_ERROR * estimate_tokens(json.dumps([messages, parameters], ensure_ascii=False))
        highest = self._price(model, Usage(prompt, parameters.get("max_tokens", 0))) or 0.0
        with self.cap.hold(highest):
            if self.halted.is_set():
                raise Halted
            response = llm.complete(model, messages, **self._connection, **parameters)
            usage = response.usage
            cached = getattr(usage.prompt_tokens_details, "cached_tokens", None)
            cost = self._price(model, Usage(usage.prompt_tokens or None, usage.completion_tokens, cached))
            self.has_unpriced_calls |= cost is None
            self.cap.add(highest if cost is None else cost)
        return _reply(response)

    def _price(self, model: str, usage: Usage) -> float | None:
        provider, name = llm.provider_of(model)
        call = ModelCall(
            span_id="", agent="", model=name, provider=provider, usage=usage, start_ns=time.time_ns()
        )
        call.request.model = model
        self._prices.apply(call)
        return call.cost_usd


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
