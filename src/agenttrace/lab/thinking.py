"""Turns a number of thinking tokens into a request that the model takes."""

import json
import logging
from dataclasses import dataclass
from typing import Any, Self

from agenttrace import llm

ANSWER_TOKENS = 4096
LEVELS = (("low", 1024), ("medium", 2048), ("high", 4096))
"""What litellm takes each level to be worth."""

_PROBE = 3333
# The smallest budget that each family accepts, and whether it also accepts zero.
_MINIMUMS = (("claude", 1024, True), ("gemini-2.5-pro", 128, False), ("gemini-2.5-flash-lite", 512, True))


@dataclass(frozen=True, slots=True)
class Dial:
    """How one model's thinking is set: by a number, by a level, or not at all."""

    model: str
    takes_number: bool = False
    lowest_level: str | None = None
    minimum: int = 1
    can_switch_off: bool = True

    @classmethod
    def of(cls, model: str) -> Self:
        if model.startswith("hosted_vllm/"):
            return cls(model, takes_number=True)
        if str(_PROBE) in _sent(model, thinking=_enabled(_PROBE)):
            minimum, off = next(
                ((least, off) for family, least, off in _MINIMUMS if family in model), (1, True)
            )
            return cls(model, takes_number=True, minimum=minimum, can_switch_off=off)
        nothing = _sent(model)
        if _sent(model, reasoning_effort="high") == nothing:
            return cls(model)
        # Claude thinks only when asked to, so for it "none" rightly sends nothing.
        levels = (level for level in ("none", "minimal") if _sent(model, reasoning_effort=level) != nothing)
        return cls(model, lowest_level="none" if "claude" in model else next(levels, "low"))

    def request(self, tokens: int, temperature: float) -> dict[str, Any]:
        """Parameters for `litellm.completion`. The span records these, so it shows what was really asked."""
        parameters = self._thinking(tokens)
        # Claude refuses any temperature but its default while it thinks.
        if not (tokens and parameters and "claude" in self.model):
            parameters["temperature"] = temperature
        return parameters

    def caveat(self, smallest_share: int) -> str | None:
        """What the reader must know about the budgets, given the least that any agent gets."""
        if self.lowest_level:
            levels = ", ".join(f"{level} for about {tokens:,}" for level, tokens in LEVELS)
            return (
                f"{self.model} takes only effort levels, so each agent's share is sent as the nearest: "
                f"{levels} tokens or more. Go by the actual spend."
            )
        if not self.takes_number:
            return f"{self.model} takes no thinking budget or level, so the budgets change nothing."
        if 0 < smallest_share < self.minimum:
            return (
                f"{self.model} takes no budget under {self.minimum:,} tokens, and an agent's share may be as "
                f"low as {smallest_share:,}. Those are raised, so a team may ask for more in all."
            )
        return None

    def _thinking(self, tokens: int) -> dict[str, Any]:
        if self.lowest_level:
            nearest = min(LEVELS, key=lambda level: abs(level[1] - tokens))[0]
            return {"reasoning_effort": nearest if tokens else self.lowest_level}
        if not self.takes_number:
            return {}
        if self.model.startswith("hosted_vllm/"):
            return {"extra_body": {"thinking_token_budget": tokens}, "max_tokens": tokens + ANSWER_TOKENS}
        if tokens or not self.can_switch_off:
            tokens = max(tokens, self.minimum)
            return {"thinking": _enabled(tokens), "max_tokens": tokens + ANSWER_TOKENS}
        # Asked for in so many words, so that the trace tells no thinking from an unknown amount.
        return {"reasoning_effort": "none", "max_tokens": ANSWER_TOKENS}


def _enabled(tokens: int) -> dict[str, Any]:
    return {"type": "enabled", "budget_tokens": tokens}


def _sent(model: str, **parameters: Any) -> str:
    """What litellm would pass on to the provider, since it drops or translates what a model lacks."""
    provider, name = llm.provider_of(model)
    logger = logging.getLogger("LiteLLM")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        sent = llm.load_litellm().get_optional_params(
            model=name, custom_llm_provider=provider, drop_params=True, **parameters
        )
    finally:
        logger.disabled = was_disabled
    return json.dumps(sent, sort_keys=True, default=str)
