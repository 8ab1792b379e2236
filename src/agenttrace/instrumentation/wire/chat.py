"""OpenAI Chat Completions, which litellm and most gateways speak too."""

from collections import defaultdict

from agenttrace.instrumentation import messages
from agenttrace.instrumentation.calls import Prompt, Reply
from agenttrace.instrumentation.messages import Json
from agenttrace.instrumentation.wire import common
from agenttrace.instrumentation.wire.common import content_parts, dig, each, fields
from agenttrace.model.steps import Usage

_TEXT_FIELDS = ("content", "refusal", "reasoning_content", "reasoning")


def prompt(body: Json) -> Prompt:
    return Prompt(
        model=body.get("model"),
        messages=[_message(item) for item in each(body.get("messages"))],
        tools=common.tool_definitions(body.get("tools") or body.get("functions")),
        max_tokens=body.get("max_completion_tokens") or body.get("max_tokens"),
        thinking_budget=common.thinking_budget(body),
        effort=common.effort(body),
        temperature=body.get("temperature"),
    )


def reply(response: Json) -> Reply:
    return Reply(
        id=response.get("id"),
        model=response.get("model"),
        messages=[
            _message(fields(choice.get("message"))) | {"finish_reason": choice.get("finish_reason")}
            for choice in each(response.get("choices"))
        ],
        usage=usage(fields(response.get("usage"))),
        service_tier=response.get("service_tier"),
        error=common.error_of(response),
    )


def usage(counts: Json) -> Usage:
    cache = fields(counts.get("prompt_tokens_details"))
    return Usage(
        input_tokens=counts.get("prompt_tokens"),
        output_tokens=counts.get("completion_tokens"),
        cached_tokens=cache.get("cached_tokens", counts.get("prompt_cache_hit_tokens")),
        cache_write_tokens=cache.get("cache_write_tokens") or counts.get("cache_creation_input_tokens"),
        reasoning_tokens=dig(counts, "completion_tokens_details", "reasoning_tokens"),
    )


def assemble(events: list[Json]) -> Json:
    response: Json = {}
    pieces: dict[int, list[Json]] = defaultdict(list)
    for event in events:
        response |= {key: value for key, value in event.items() if value}
        for choice in each(event.get("choices")):
            pieces[choice.get("index") or 0].append(choice)
    return response | {"choices": [_joined_choice(pieces[index]) for index in sorted(pieces)]}


def _joined_choice(pieces: list[Json]) -> Json:
    deltas = [fields(piece.get("delta")) for piece in pieces]
    message: Json = {
        key: "".join(delta[key] for delta in deltas if isinstance(delta.get(key), str))
        for key in _TEXT_FIELDS
    }
    calls: dict[int, list[Json]] = defaultdict(list)
    for delta in deltas:
        for call in each(delta.get("tool_calls")):
            calls[call.get("index") or 0].append(call)
    message["tool_calls"] = [
        {
            "id": call[0].get("id"),
            "function": {
                "name": dig(call[0], "function", "name"),
                "arguments": "".join(dig(piece, "function", "arguments") or "" for piece in call),
            },
        }
        for call in calls.values()
    ]
    finish = next((piece["finish_reason"] for piece in pieces if piece.get("finish_reason")), None)
    return {"message": message, "finish_reason": finish}


def _message(item: Json) -> Json:
    role = item.get("role") or "assistant"
    # Most of a long history is like this, and all of it is read again for every call.
    if len(item) == 2 and role != "tool" and isinstance(said := item.get("content"), str):
        return {"role": role, "parts": [{"type": "text", "content": said}]}
    parts = content_parts(item.get("content") or item.get("refusal"))
    if role in ("tool", "function"):
        result = messages.tool_response(item.get("tool_call_id"), messages.response_of(parts))
        return messages.message("tool", [result])
    if role == "assistant":
        if isinstance(thought := item.get("reasoning_content") or item.get("reasoning"), str) and thought:
            parts.insert(0, messages.reasoning(thought))
        legacy = [{"function": item["function_call"]}] if item.get("function_call") else None
        for call in each(item.get("tool_calls") or legacy):
            target = fields(call.get("function") or call.get("custom"))
            arguments = target.get("arguments", target.get("input"))
            parts.append(messages.tool_call(call.get("id"), target.get("name"), arguments))
    message = messages.message(role, parts)
    return message | {"name": item["name"]} if item.get("name") else message
