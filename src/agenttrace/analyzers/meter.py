"""Prices our own calls to a model as they are made, and keeps them within a limit on spend."""

import json
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any

from agenttrace import llm
from agenttrace.analyzers.budget import estimate_tokens
from agenttrace.analyzers.cost import Prices
from agenttrace.model.errors import AgentTraceError
from agenttrace.model.steps import ModelCall, Usage
from agenttrace.settings import Settings

CAPPED_OUTPUT_TOKENS = 16_000
"""Under a limit on spend, every call needs a bound on its output."""
ESTIMATE_ERROR = 2
"""Dense text, such as ids and numbers, takes up to this many times the estimated tokens."""


class Halted(Exception):
    """The work was called off while this part of it was under way."""


class Meter:
    """Makes calls, from any thread, and refuses one that could take the spend past `max_cost`."""

    def __init__(self, settings: Settings, max_cost: float | None = None) -> None:
        self.cap = llm.SpendCap(max_cost)
        """A call that reports no usage counts against it at the most that it could have cost."""
        self.halted = threading.Event()
        self._prices = Prices(settings.prices)
        self._costs: list[float | None] = []

    @property
    def spent_usd(self) -> float | None:
        """None if the cost of any call is unknown."""
        return None if None in self._costs else self.priced_usd

    @property
    def priced_usd(self) -> float:
        return sum(filter(None, self._costs), 0.0)

    def check(self, model: str) -> None:
        """Fail now, before anything is spent, if the model's name or price will be a problem."""
        if self.price(model, Usage(1, 1)) is None and self.cap.limit is not None:
            raise AgentTraceError(
                f"--max-cost needs the price of {model}. Add it to the settings as "
                f'[prices."{llm.provider_of(model)[1]}"], with input and output in dollars per million.'
            )

    def price(self, model: str, usage: Usage) -> float | None:
        provider, name = llm.provider_of(model)
        call = ModelCall(
            span_id="", agent="", model=name, provider=provider, usage=usage, start_ns=time.time_ns()
        )
        call.request.model = model
        self._prices.apply(call)
        return call.cost_usd

    def complete(self, model: str, messages: Sequence[Mapping[str, Any]], **parameters: Any) -> Any:
        """As `llm.complete`. Also raises CapReached or Halted, before anything is sent."""
        if self.cap.limit is not None:
            parameters.setdefault("max_tokens", llm.output_tokens(model, CAPPED_OUTPUT_TOKENS))
        prompt = ESTIMATE_ERROR * estimate_tokens(json.dumps([messages, parameters], ensure_ascii=False))
        highest = self.price(model, Usage(prompt, parameters.get("max_tokens", 0))) or 0.0
        with self.cap.hold(highest):
            if self.halted.is_set():
                raise Halted
            response = llm.complete(model, messages, **parameters)
            usage = response.usage
            cached = getattr(usage.prompt_tokens_details, "cached_tokens", None)
            # litellm writes zeros where the server sent no counts.
            counted = Usage(usage.prompt_tokens or None, usage.completion_tokens, cached)
            self.pay(self.price(model, counted), at_most=highest)
        return response

    def pay(self, cost: float | None, at_most: float = 0.0) -> None:
        """Count a call that has been made. None is an unknown cost."""
        self._costs.append(cost)
        self.cap.add(at_most if cost is None else cost)
