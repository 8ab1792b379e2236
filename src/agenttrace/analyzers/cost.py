"""Prices model calls at the rates of the day that they were made."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, TieredPrices

from agenttrace.model.steps import ModelCall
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
# Ollama's tags, and a gateway's free tier.
_UNBILLED_TAG = re.compile(r":(?:[\d.x]+b\b|latest$|free$)")
_COLON_PREFIX = re.compile(r"^(?!ft:)([a-z_-]+):(?=[a-z][^:]*\d)")


class _Rates(NamedTuple):
    """Dollars per million tokens."""

    input: float
    cache_read: float
    cache_write: float
    output: float
    reasoning: float
    per_request: float = 0.0


class Prices:
    def __init__(self, own: Mapping[str, Price]) -> None:
        self._own = {name.lower(): _own_rates(price) for name, price in own.items()}

    def apply(self, call: ModelCall) -> None:
        """Set the call's cost, and what its cache saved. Both stay None if the model or usage is unknown."""
        usage = call.usage
        if usage.input_tokens is None or usage.output_tokens is None:
            return
        rates = self._rates(call, usage.input_tokens)
        if rates is None:
            return
        saved = (usage.cached_tokens or 0) * (rates.input - rates.cache_read)
        saved += (usage.cache_write_tokens or 0) * (rates.input - rates.cache_write)
        output = usage.output_tokens * rates.output
        output += (usage.reasoning_tokens or 0) * (rates.reasoning - rates.output)
        call.cost_usd = (usage.input_tokens * rates.input - saved + output) / 1e6 + rates.per_request
        call.output_cost_usd = output / 1e6
        if usage.cached_tokens is not None or usage.cache_write_tokens is not None:
            call.cache_savings_usd = saved / 1e6

    def _rates(self, call: ModelCall, input_tokens: int) -> _Rates | None:
        names = [name.lower() for name in (call.model, call.request.model) if name]
        for name in names:
            if rates := self._own.get(name) or self._own.get(name.rpartition("/")[2]):
                return rates
        for name in names:
            if model := _listed(name, (call.provider or "").lower()):
                moment = datetime.fromtimestamp(call.start_ns / 1e9, UTC)
                context = {"service_tier": call.service_tier} if call.service_tier else None
                return _listed_rates(model.get_prices(moment, context), input_tokens)
        return None


def _own_rates(price: Price) -> _Rates:
    read, write = (price.input if rate is None else rate for rate in (price.cache_read, price.cache_write))
    return _Rates(price.input, read, write, price.output, price.output)


def _listed_rates(prices: ModelPrice, input_tokens: int) -> _Rates | None:
    """The library's own `calc_price` takes as long as reading the whole span. A test holds us to it."""
    listed = vars(prices)
    if listed.get("input_mtok") is None:
        # A model with no token rates is unknown, not free.
        return None

    def rate(key: str, otherwise: float = 0.0) -> float:
        price = listed.get(key)
        if isinstance(price, TieredPrices):
            price = next(
                (tier.price for tier in reversed(price.tiers) if input_tokens > tier.start), price.base
            )
        return otherwise if price is None else float(price)

    prompt, output = rate("input_mtok"), rate("output_mtok")
    return _Rates(
        prompt,
        rate("cache_read_mtok", prompt),
        rate("cache_write_mtok", prompt),
        output,
        rate("output_reasoning_mtok", output),
        rate("requests_kcount") / 1000,
    )


@lru_cache(maxsize=4096)
def _listed(name: str, provider: str) -> ModelInfo | None:
    # The AI SDK writes `ollama.chat`, and Pydantic AI and LangChain write `openai:gpt-4o`.
    name = _COLON_PREFIX.sub(r"\1/", name)
    if {provider.partition(".")[0], name.partition("/")[0]} & _SELF_HOSTED or _UNBILLED_TAG.search(name):
        return None
    for model_ref, provider_id in _spellings(name, provider):
        try:
            return get_snapshot().find_provider_model(model_ref, None, provider_id, None)[1]
        except LookupError:
            continue
    return None


def _spellings(name: str, provider: str) -> Iterator[tuple[str, str | None]]:
    """The ways to look a model up, the most specific first. The recorded provider is often only the API."""
    prefix, _, rest = name.partition("/")
    bare = name.rpartition("/")[2]
    if provider:
        yield name, _PROVIDERS.get(provider, provider)
    if rest:
        yield rest, _PROVIDERS.get(prefix, prefix)
    if provider:
        yield bare, _PROVIDERS.get(provider, provider)
    if bare.partition(".")[0].isalpha() and "." in bare:
        yield bare, "aws"
    yield bare, None
    # The library guesses no provider for OpenAI's embeddings and fine-tuned models.
    yield bare, "openai"
