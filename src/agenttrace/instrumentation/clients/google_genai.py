"""The google-genai client, patched at its requests: automatic function calling makes several a call."""

from types import ModuleType
from typing import Any

import msgspec

from agenttrace.instrumentation.calls import ModelCall, Reply
from agenttrace.instrumentation.clients.streams import is_stream, watched
from agenttrace.instrumentation.clients.wrapping import argument, recorder
from agenttrace.instrumentation.patching import Patches
from agenttrace.instrumentation.wire import gemini


def patch(patches: Patches, module: ModuleType) -> None:
    for name in ("request", "request_streamed", "async_request", "async_request_streamed"):
        patches.wrap(module.BaseApiClient, name, recorder(_begin, _settle, is_async=name.startswith("async")))


def _begin(client: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> ModelCall | None:
    resource, _, method = argument(args, kwargs, 1, "path").partition("?")[0].rpartition(":")
    if method not in ("generateContent", "streamGenerateContent"):
        return None
    body = argument(args, kwargs, 2, "request_dict") | {"model": resource.rpartition("/")[2]}
    return ModelCall("gcp.vertex_ai" if client.vertexai else "gcp.gemini", gemini.prompt(body))


def _settle(call: ModelCall, result: Any) -> Any:
    if is_stream(result):
        return watched(result, call, _read)
    call.reply = _read([result])
    call.end()
    return result


def _read(responses: list[Any]) -> Reply:
    return gemini.reply(gemini.assemble([msgspec.json.decode(each.body) for each in responses if each.body]))
