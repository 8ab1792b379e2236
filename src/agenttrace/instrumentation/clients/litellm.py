"""litellm's `completion` and `responses`. A Router calls these once for each attempt.

litellm fills gaps in a provider's usage with unmarked guesses, which are told apart here.
"""

import os
from functools import partial
from types import ModuleType
from typing import Any

from agenttrace.instrumentation.calls import ModelCall, Reply
from agenttrace.instrumentation.clients.streams import is_stream, watched
from agenttrace.instrumentation.clients.wrapping import argument, recorder
from agenttrace.instrumentation.messages import Json
from agenttrace.instrumentation.patching import Patches
from agenttrace.instrumentation.wire import Format, chat, responses
from agenttrace.instrumentation.wire.common import fields

_OWN_SPAN = "USE_OTEL_LITELLM_REQUEST_SPAN"
_FUNCTIONS: dict[str, tuple[Format, tuple[str, ...]]] = {
    "completion": (chat, ("model", "messages")),
    "responses": (responses, ("input", "model")),
}
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "vertex_ai": "gcp.vertex_ai",
    "xai": "x_ai",
}


class _Call(ModelCall):
    def __init__(self, provider: str | None, wire: Format, body: Json) -> None:
        super().__init__(provider, wire.prompt(body))
        self.wire = wire
        self.reasoning_is_guessed = "claude" in str(body.get("model"))


def patch(patches: Patches, litellm: ModuleType) -> None:
    known = frozenset(getattr(provider, "value", provider) for provider in litellm.provider_list)
    for name, (wire, positional) in _FUNCTIONS.items():
        begin = partial(_begin, known, wire, positional)
        patches.wrap_everywhere(litellm, name, recorder(begin, _settle, is_async=False))
        patches.wrap_everywhere(litellm, f"a{name}", recorder(begin, _settle, is_async=True))
    # Or its own OpenTelemetry callback would write to our span, which has ended by then, and make none.
    if _OWN_SPAN not in os.environ:
        os.environ[_OWN_SPAN] = "true"
        patches.on_undo(lambda: os.environ.pop(_OWN_SPAN, None))
    patches.on_import("litellm.llms.anthropic.chat.transformation", partial(_patch_claude_usage, patches))


def _patch_claude_usage(patches: Patches, module: ModuleType) -> None:
    def read_count(wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        count = wrapped(*args, **kwargs)
        if count is not None and isinstance(call := ModelCall.enclosing(), _Call):
            call.reasoning_is_guessed = False
        return count

    # Releases without this method always guess.
    if "thinking_tokens_from_usage" in vars(module.AnthropicConfig):
        patches.wrap(module.AnthropicConfig, "thinking_tokens_from_usage", read_count)


def _begin(
    known: frozenset[str],
    wire: Format,
    positional: tuple[str, ...],
    _: Any,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> ModelCall:
    body = kwargs | fields(kwargs.get("extra_body"))
    body |= {name: argument(args, kwargs, position, name) for position, name in enumerate(positional)}
    provider = body.get("custom_llm_provider")
    prefix, slash, model = str(body["model"]).partition("/")
    if slash and prefix in known and provider in (None, prefix):
        provider, body["model"] = prefix, model
    return _Call(provider and _PROVIDERS.get(provider, provider), wire, body)


def _settle(call: ModelCall, result: Any) -> Any:
    assert isinstance(call, _Call)
    if is_stream(result):
        return watched(result, call, partial(_read_stream, call, result))
    call.reply = _read(call, fields(result))
    call.reply.from_cache = bool(getattr(result, "_hidden_params", {}).get("cache_hit"))
    call.end()
    return result


def _read_stream(call: _Call, stream: Any, events: list[Any]) -> Reply:
    response = call.wire.assemble([fields(event) for event in events])
    # The stream keeps the provider's own chunks. The usage that it hands out may be counted from the text.
    source = getattr(stream, "litellm_custom_stream_wrapper", stream)
    if isinstance(chunks := getattr(source, "chunks", None), list):
        counts = [
            usage for chunk in chunks if (usage := getattr(chunk, "usage", None)) and usage.total_tokens
        ]
        response["usage"] = counts[-1] if counts else None
    reply = _read(call, response)
    reply.from_cache = getattr(source, "custom_llm_provider", None) == "cached_response"
    if not any(message["finish_reason"] for message in reply.messages):
        reply.usage.output_tokens = reply.usage.reasoning_tokens = None
    return reply


def _read(call: _Call, response: Json) -> Reply:
    reply = call.wire.reply(response)
    # litellm's logging rewrites a Responses usage in the chat shape, in place.
    if "prompt_tokens" in fields(response.get("usage")):
        reply.usage = chat.usage(fields(response["usage"]))
    if call.reasoning_is_guessed:
        reply.usage.reasoning_estimate, reply.usage.reasoning_tokens = reply.usage.reasoning_tokens, None
    return reply
