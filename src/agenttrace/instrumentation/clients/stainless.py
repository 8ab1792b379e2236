"""The openai and anthropic clients, which share a generated base.

Every helper of theirs (`create`, `parse`, `stream`, raw responses, tool runners, Azure, Bedrock, Vertex) ends
in one `post` method, so that is the one patched.
"""

from collections.abc import Mapping
from functools import lru_cache
from types import ModuleType
from typing import Any, NamedTuple

from agenttrace.instrumentation.calls import ModelCall
from agenttrace.instrumentation.clients.bodies import BodyTap, read_body
from agenttrace.instrumentation.clients.wrapping import argument, recorder
from agenttrace.instrumentation.guard import guarded
from agenttrace.instrumentation.messages import Json
from agenttrace.instrumentation.patching import Patches
from agenttrace.instrumentation.wire import Format, anthropic, chat, responses


class Library(NamedTuple):
    provider: str
    formats: Mapping[str, Format]
    """By the path of the request."""


OPENAI = Library("openai", {"/chat/completions": chat, "/responses": responses})
ANTHROPIC = Library("anthropic", {"/v1/messages": anthropic})

# The same client reaches other providers, at other prices.
_PROVIDERS = {
    ".azure.com": "azure.ai.openai",
    ".amazonaws.com": "aws.bedrock",
    "aiplatform.googleapis.com": "gcp.vertex_ai",
    "generativelanguage.googleapis.com": "gcp.gemini",
    "api.anthropic.com": "anthropic",
    "api.deepseek.com": "deepseek",
    "api.groq.com": "groq",
    "api.mistral.ai": "mistral_ai",
    "api.x.ai": "x_ai",
    "openrouter.ai": "openrouter",
}


class _HttpCall(ModelCall):
    def __init__(self, provider: str, wire: Format, body: Json) -> None:
        super().__init__(provider, wire.prompt(body))
        self.wire = wire
        self.is_streaming = False


def patch(patches: Patches, library: Library, module: ModuleType) -> None:
    def begin(client: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> ModelCall | None:
        wire = library.formats.get(argument(args, kwargs, 0, "path").partition("?")[0])
        if wire is None or not isinstance(body := kwargs.get("body"), dict):
            return None
        if extra := kwargs.get("options", {}).get("extra_json"):
            body = {**body, **extra}
        return _HttpCall(_provider_at(client.base_url.raw_host) or library.provider, wire, body)

    for client, is_async in ((module.SyncAPIClient, False), (module.AsyncAPIClient, True)):
        patches.wrap(client, "_process_response", _see_response)
        patches.wrap(client, "post", recorder(begin, _settle, is_async=is_async))


@lru_cache(maxsize=64)
def _provider_at(host: bytes) -> str | None:
    return next((name for end, name in _PROVIDERS.items() if host.endswith(end.encode())), None)


def _see_response(wrapped: Any, client: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Before the client parses it: a reply that fails to parse has still been paid for."""
    with guarded:
        call, response = ModelCall.enclosing(), kwargs["response"]
        if isinstance(call, _HttpCall) and call.in_flight and response.is_success:
            if response.is_closed:
                call.reply = read_body(call.wire, [response.content])
            else:
                BodyTap(response, call, call.wire)
                call.is_streaming = True
    return wrapped(*args, **kwargs)


def _settle(call: ModelCall, result: Any) -> Any:
    if not (isinstance(call, _HttpCall) and call.is_streaming):
        call.end()
    return result
