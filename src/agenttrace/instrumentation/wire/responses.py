"""The OpenAI Responses API."""

from collections import defaultdict

from agenttrace.instrumentation import messages
from agenttrace.instrumentation.calls import Prompt, Reply
from agenttrace.instrumentation.messages import Json
from agenttrace.instrumentation.wire import common
from agenttrace.instrumentation.wire.common import content_parts, dig, each, fields
from agenttrace.model.steps import Usage

_INCOMPLETE = {"max_output_tokens": "length"}


def prompt(body: Json) -> Prompt:
    given, instructions = body.get("input"), content_parts(body.get("instructions"))
    history = [messages.message("system", instructions)] if instructions else []
    history += _messages([{"role": "user", "content": given}] if isinstance(given, str) else each(given))
    conversation = body.get("conversation")
    return Prompt(
        model=body.get("model"),
        messages=history,
        tools=common.tool_definitions(body.get("tools")),
        max_tokens=body.get("max_output_tokens"),
        thinking_budget=common.thinking_budget(body),
        effort=common.effort(body),
        temperature=body.get("temperature"),
        history_id=body.get("previous_response_id")
        or (conversation if isinstance(conversation, str) else dig(conversation, "id"))
        or dig(body, "prompt", "id"),
    )


def reply(response: Json) -> Reply:
    usage = fields(response.get("usage"))
    parts = [part for item in each(response.get("output")) for part in _parts(item)]
    finish = dig(response, "incomplete_details", "reason")
    if response.get("status") == "completed":
        finish = "tool_calls" if parts and parts[-1]["type"] == "tool_call" else "stop"
    said = messages.message("assistant", parts) | {"finish_reason": _INCOMPLETE.get(finish, finish)}
    return Reply(
        id=response.get("id"),
        model=response.get("model"),
        messages=[said] if parts or finish else [],
        usage=Usage(
            input_tokens=usage.get("input_tokens"),
            output_tokens=usage.get("output_tokens"),
            cached_tokens=dig(usage, "input_tokens_details", "cached_tokens"),
            cache_write_tokens=dig(usage, "input_tokens_details", "cache_write_tokens"),
            reasoning_tokens=dig(usage, "output_tokens_details", "reasoning_tokens"),
        ),
        service_tier=response.get("service_tier"),
        error=common.error_of(response),
    )


def assemble(events: list[Json]) -> Json:
    response: Json = {}
    finished: dict[int, Json] = {}
    begun: dict[int, list[str]] = defaultdict(list)
    for event in events:
        kind, index = event.get("type"), event.get("output_index", 0)
        if event.get("response"):
            response = fields(event["response"])
        elif kind == "response.output_item.done":
            finished[index] = event["item"]
        elif kind == "response.output_text.delta":
            begun[index].append(event["delta"])
        elif kind == "error":
            response = response | {"error": event.get("error") or event}
    items = {index: {"content": "".join(pieces)} for index, pieces in begun.items()} | finished
    return response | {"output": response.get("output") or [items[index] for index in sorted(items)]}


def _messages(items: list[Json]) -> list[Json]:
    """The model's consecutive items are one message, as they were when it produced them."""
    history: list[Json] = []
    for item in items:
        is_result = str(item.get("type")).endswith("_output")
        role = item.get("role") or ("tool" if is_result else "assistant")
        if role == "assistant" and history and history[-1]["role"] == role:
            history[-1]["parts"] += _parts(item)
        else:
            history.append(messages.message(role, _parts(item)))
    return history


def _parts(item: Json) -> list[Json]:
    kind = item.get("type") or "message"
    if kind == "message":
        return content_parts(item.get("content"))
    if kind == "reasoning":
        thoughts = content_parts(item.get("content")) or content_parts(item.get("summary"))
        return [messages.reasoning(thought["content"]) for thought in thoughts]
    if kind.endswith("_output"):
        return [
            messages.tool_response(
                item.get("call_id"), messages.response_of(content_parts(item.get("output")))
            )
        ]
    arguments = next((item[key] for key in ("arguments", "input", "action", "code") if item.get(key)), None)
    if "call_id" in item:
        return [messages.tool_call(item["call_id"], item.get("name") or kind, arguments)]
    return [messages.server_tool_call(item.get("id"), item.get("name") or kind, arguments)]
