"""Prices model calls at the rates of the day that they were made."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

import genai_prices
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, Provider

from agenttrace.model.steps import ModelCall, Usage
from agenttrace.settings import Price

# Names that instrumentors use and genai-prices does not know.
_PROVIDERS = {
    "azure.ai.inference": "azure",
    "azure.ai.openai": "azure",
    "bedrock": "aws",
    "gcp.gen_ai": "google",
    "x_ai": "x-ai",
}
# A model that runs on the user's own machine may share its name with a hosted one, but not its price.
_SELF_HOSTED = {"hosted_vllm", "llamacpp", "lm_studio", "ollama", "ollama_chat", "vllm"}


class _Cost(NamedTuple):
    total: float
    output: float


class Prices:
    def __init__(self, own: Mapping[str, Price]) -> None:
        self._own = {name.lower(): price for name, price in own.items()}

    def apply(self, call: ModelCall) -> None:
        """Set the call's cost, and what its cache saved. Both stay None if the model or usage is unknown."""
        usage = call.usage
        cost = self._cost(call, usage)
        if cost is None:
            return
        call.cost_usd, call.output_cost_usd = cost
        if usage.cached_tokens or usage.cache_write_tokens:
            uncached = self._cost(call, replace(usage, cached_tokens=0, cache_write_tokens=0)) or cost
            call.cache_savings_usd = uncached.total - cost.total
        elif usage.cached_tokens == 0:
            call.cache_savings_usd = 0.0

    def _cost(self, call: ModelCall, usage: Usage) -> _Cost | None:
        if call.model is None or usage.input_tokens is None or usage.output_tokens is None:
            return None
        names = [name.lower() for name in (call.model, call.request.model) if name]
        for name in names:
            if price := self._own.get(name) or self._own.get(name.rpartition("/")[2]):
                return _own_cost(price, usage)
        for name in names:
            if listed := _listed(name, (call.provider or "").lower()):
                return _listed_cost(*listed, call, usage)
        return None


def _own_cost(price: Price, usage: Usage) -> _Cost:
    read, written = usage.cached_tokens or 0, usage.cache_write_tokens or 0
    prompt = (
        ((usage.input_tokens or 0) - read - written) * price.input
        + read * (price.input if price.cache_read is None else price.cache_read)
        + written * (price.input if price.cache_write is None else price.cache_write)
    )
    output = (usage.output_tokens or 0) * price.output
    return _Cost((prompt + output) / 1e6, output / 1e6)


def _listed_cost(provider: Provider, model: ModelInfo, call: ModelCall, usage: Usage) -> _Cost | None:
    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        output_reasoning_tokens=usage.reasoning_tokens,
    )
    try:
        priced = model.calc_price(
            counts,
            provider,
            genai_request_timestamp=datetime.fromtimestamp(call.start_ns / 1e9, UTC),
            price_context={"service_tier": call.service_tier} if call.service_tier else None,
        )
    except ValueError:
        return None
    # A model may be listed with no token rates at all, which is unknown and not free.
    if priced.model_price.input_mtok is None:
        return None
    return _Cost(float(priced.total_price), float(priced.output_price))


@lru_cache(maxsize=4096)
def _listed(name: str, provider: str) -> tuple[Provider, ModelInfo] | None:
    if provider in _SELF_HOSTED or name.partition("/")[0] in _SELF_HOSTED:
        return None
    for model_ref, provider_id in _spellings(name, provider):
        try:
            return get_snapshot().find_provider_model(model_ref, None, provider_id, None)
        except LookupError:
            continue
    return None


def _spellings(name: str, provider: str) -> Iterator[tuple[str, str | None]]:
    """The ways to look a model up, the most specific first. The recorded provider is often only the API."""
    prefix, _, rest = name.partition("/")
    bare = name.rpartition("/")[2]
    if rest:
        yield rest, _PROVIDERS.get(prefix, prefix)
    if provider:
        yield name, _PROVIDERS.get(provider, provider)
        yield bare, _PROVIDERS.get(provider, provider)
    if bare.partition(".")[0].isalpha() and "." in bare:
        yield bare, "aws"
    yield bare, None
