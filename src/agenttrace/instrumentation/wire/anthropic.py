"""The Anthropic Messages API."""

from collections import defaultdict
from contextlib import suppress

import msgspec

from agenttrace.instrumentation import messages
from agenttrace.instrumentation.calls import Prompt, Reply
from agenttrace.instrumentation.messages import Json
from agenttrace.instrumentation.wire import common
from agenttrace.instrumentation.wire.common import content_parts, dig, each, fields
from agenttrace.model.steps import Usage


def prompt(body: Json) -> Prompt:
    system = content_parts(body.get("system"))
    history = [messages.message("system", system)] if system else []
    history += [
        messages.message(item["role"], _parts(item.get("content"))) for item in each(body.get("messages"))
    ]
    return Prompt(
        model=body.get("model"),
        messages=history,
        tools=common.tool_definitions(body.get("tools")),
        max_tokens=body.get("max_tokens"),
        thinking_budget=common.thinking_budget(body),
        effort=common.effort(body),
        temperature=body.get("temperature"),
    )


def reply(response: Json) -> Reply:
    said = messages.message("assistant", _parts(response.get("content")))
    return Reply(
        id=response.get("id"),
        model=response.get("model"),
        messages=[said | {"finish_reason": response.get("stop_reason")}] if "content" in response else [],
        usage=_usage(fields(response.get("usage"))),
        error=common.error_of(response),
    )


def assemble(events: list[Json]) -> Json:
    response: Json = {}
    blocks: dict[int, Json] = {}
    deltas: dict[int, list[Json]] = defaultdict(list)
    for event in events:
        match event.get("type"):
            case "message_start":
                # Its output count is a placeholder, which a stream that is cut short must not keep.
                response = event["message"] | {"usage": event["message"]["usage"] | {"output_tokens": None}}
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                deltas[event["index"]].append(event["delta"])
            case "message_delta":
                totals = {key: count for key, count in event["usage"].items() if count is not None}
                response |= event["delta"] | {"usage": response.get("usage", {}) | totals}
            case "error":
                response["error"] = event["error"]
    return response | {"content": [_joined(block, deltas[index]) for index, block in blocks.items()]}


def _joined(block: Json, deltas: list[Json]) -> Json:
    for key in ("text", "thinking"):
        if key in block:
            block[key] += "".join(delta.get(key, "") for delta in deltas)
    if arguments := "".join(delta.get("partial_json", "") for delta in deltas):
        block["input"] = arguments
        with suppress(msgspec.DecodeError):
            block["input"] = msgspec.json.decode(arguments)
    return block


def _usage(usage: Json) -> Usage:
    read, written = usage.get("cache_read_input_tokens"), usage.get("cache_creation_input_tokens")
    fresh = usage.get("input_tokens")
    return Usage(
        input_tokens=None if fresh is None else fresh + (read or 0) + (written or 0),
        output_tokens=usage.get("output_tokens"),
        cached_tokens=read,
        cache_write_tokens=written,
        reasoning_tokens=dig(usage, "output_tokens_details", "thinking_tokens"),
    )


def _parts(content: object) -> list[Json]:
    return content_parts(content) if isinstance(content, str) else [_part(block) for block in each(content)]


def _part(block: Json) -> Json:
    match block.get("type"):
        case "thinking" | "redacted_thinking":
            return messages.reasoning(block.get("thinking") or "")
        case "tool_use":
            return messages.tool_call(block.get("id"), block.get("name"), block.get("input"))
        case "tool_result":
            result = messages.response_of(_parts(block.get("content")))
            return messages.tool_response(block.get("tool_use_id"), result)
        case "server_tool_use" | "mcp_tool_use":
            return messages.server_tool_call(block.get("id"), block.get("name"), block.get("input"))
        case "document" if dig(block, "source", "type") == "text":
            return messages.text(dig(block, "source", "data"))
    return common.content_part(block)
