"""Turns every provider's and framework's shape of chat message into `Message`.

Lossy on purpose: images and audio become a short marker, and signatures and annotations are dropped.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
import pydantic_core

from agenttrace.ingest.values import first, listed, mapping, structured, text, word
from agenttrace.model.steps import Message, ToolRequest

_ROLES = {
    "ai": "assistant",
    "aimessage": "assistant",
    "aimessagechunk": "assistant",
    "assistant": "assistant",
    "developer": "system",
    "function": "tool",
    "model": "assistant",
    "system": "system",
    "systemmessage": "system",
    "tool": "tool",
    "tool-call": "assistant",
    "tool-response": "tool",
    "toolmessage": "tool",
}
_REQUEST_PARTS = {
    "tool_call",
    "tool-call",
    "tool_use",
    "function_call",
    "server_tool_call",
    "server_tool_use",
}
_RESULT_PARTS = {"tool_call_response", "tool-result", "tool_result", "function_call_output"}
_REASONING_PARTS = {"reasoning", "thinking", "redacted_thinking"}
_BARE_PARTS = _REQUEST_PARTS | _RESULT_PARTS | _REASONING_PARTS
_MEDIA_PARTS = {"audio", "blob", "document", "file", "image", "image_url", "input_audio", "input_file"}
_MEDIA_PARTS |= {"input_image", "uri", "binary"}
_MESSAGE_KEYS = {"role", "content", "parts", "contents", "tool_calls", "function_call", "kwargs", "message"}
_DEEPEST_ENVELOPE = 8
_OPENING_CHARS = 120


class _Part(msgspec.Struct, forbid_unknown_fields=True):
    pass


class _Text(_Part, tag="text"):
    content: str


class _Call(_Part, tag="tool_call"):
    id: str
    name: str
    arguments: Any


class _Response(_Part, tag="tool_call_response"):
    id: str
    response: Any


class _Standard(msgspec.Struct, forbid_unknown_fields=True):
    role: Literal["system", "user", "assistant", "tool"]
    parts: list[_Text | _Call | _Response]
    finish_reason: str | None = None


_raw_items = msgspec.json.Decoder(list[msgspec.Raw])
_standard_message = msgspec.json.Decoder(_Standard)


@dataclass(slots=True)
class _Parts:
    texts: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    requests: list[ToolRequest] = field(default_factory=list)
    results: list[Message] = field(default_factory=list)


class MessageReader:
    """Reads one run's messages. History is re-sent in every prompt, so each message is parsed once."""

    def __init__(self) -> None:
        self._parsed: dict[tuple[bytes, str], list[Message]] = {}
        self._interned: dict[Message, Message] = {}
        self._latest: dict[tuple[str, str], tuple[str, list[Message]]] = {}
        """By how it opens, the last list that was read, without its closing bracket."""

    def read(self, value: Any, role: str = "user") -> tuple[list[Message], bool]:
        """The messages in an attribute's value, and whether the value was cut short."""
        if not isinstance(value, str):
            return self.intern(_messages(value, role)), False
        if value[:2] not in ("[{", "[[", "[]", '{"', "[\n", "[ ", "{\n"):
            return self.intern(_messages(value, role)), False
        try:
            return self._read_items(value, role), False
        except (ValueError, RecursionError):
            whole = structured(value)
        if whole is not value:
            return self.intern(_messages(whole, role)), False
        try:
            salvaged = pydantic_core.from_json(value, allow_partial="trailing-strings")
        except ValueError:
            salvaged = value
        return self.intern(_messages(salvaged, role)), True

    def intern(self, messages: Iterable[Message]) -> list[Message]:
        return [self._interned.setdefault(message, message) for message in messages]

    def _read_items(self, value: str, role: str) -> list[Message]:
        opening = value[:_OPENING_CHARS], role
        history, earlier = self._latest.get(opening, ("", []))
        goes_on = earlier and value.startswith((",{", ", {"), len(history)) and value.startswith(history)
        messages = earlier.copy() if goes_on else []
        for raw in _raw_items.decode(f"[{value[len(history) + 1 :]}" if goes_on else value):
            key = (bytes(raw), role)
            if key not in self._parsed:
                self._parsed[key] = self.intern(_standard(raw) or _messages(msgspec.json.decode(raw), role))
            messages += self._parsed[key]
        self._latest[opening] = value[:-1], messages
        return messages.copy()


def _standard(raw: msgspec.Raw) -> list[Message]:
    """A short cut for the GenAI conventions' plainest messages. Any other gives an empty list."""
    try:
        message = _standard_message.decode(raw)
    except msgspec.ValidationError:
        return []
    role, parts = message.role, message.parts
    if len(parts) == 1 and isinstance(only := parts[0], _Text):
        return [] if role == "tool" or "</think>" in only.content else [Message(role, only.content)]
    if len(parts) == 1 and isinstance(only := parts[0], _Response):
        return [Message("tool", tool_result(only.response), (), only.id.strip() or None)]
    requests = [
        ToolRequest(part.name.strip().strip("'"), text(part.arguments), part.id.strip() or None)
        for part in parts
        if isinstance(part, _Call)
    ]
    if role != "assistant" or len(requests) < len(parts):
        return []
    return [Message(role, "", tuple(dict.fromkeys(requests) if len(requests) > 1 else requests))]


def read_message(raw: Mapping[str, Any], role: str = "user") -> list[Message]:
    """One message object. It gives several messages where it holds tool results."""
    raw, stated = _unwrap(raw)
    role = _ROLES.get(stated.lower().rpartition(".")[2], "user") if stated else role
    parts = _Parts()
    content = first(raw, "parts", "contents", "content")
    if raw.get("type") in _BARE_PARTS or not raw.keys() & _MESSAGE_KEYS:
        content = [raw]
        role = "assistant" if raw.get("type") in _REQUEST_PARTS | _REASONING_PARTS else role
    _collect(content, parts)
    for key in ("tool_calls", "function_call"):
        if key in raw:
            parts.requests += [_request(call) for call in listed(raw[key]) if isinstance(call, dict)]
    if isinstance(thought := first(raw, "reasoning_content", "reasoning"), str):
        parts.thoughts.append(thought)

    said = "\n".join(filter(None, parts.texts))
    if role == "assistant" and "</think>" in said:
        # Some models are prompted with the opening tag, and so emit only the closing one.
        thinking, _, said = said.rpartition("</think>")
        parts.thoughts.append(thinking.replace("<think>", "").replace("</think>", "").strip())
        said = said.strip()
    if parts.results and not (said or parts.requests):
        return parts.results
    message = Message(
        role=role,
        text=tool_result(said) if role == "tool" else said,
        tool_requests=tuple(dict.fromkeys(parts.requests)),
        tool_call_id=word(raw, "tool_call_id", "id") if role == "tool" else None,
        name=word(raw, "name"),
        reasoning="\n".join(filter(None, parts.thoughts)),
    )
    return [*parts.results, message]


def tool_result(value: Any) -> str:
    """A tool's own words, without the envelopes that frameworks put around them."""
    inner = value
    for _ in range(_DEEPEST_ENVELOPE):
        value = inner
        inner = _opened(structured(value) if _may_be_envelope(value) else value)
        if inner is None:
            break
    return text(value)


def _may_be_envelope(value: Any) -> bool:
    return isinstance(value, str) and value.lstrip('[{" ').startswith(
        ("result", "output", "type", "text", "lc", "content", "json", "role")
    )


def _opened(value: Any) -> Any:
    if isinstance(value, list):
        blocks = [
            block for block in value if isinstance(block, dict) and block.keys() <= {"type", "text", "json"}
        ]
        if blocks and len(blocks) == len(value):
            return "\n".join(text(first(block, "text", "json")) for block in blocks)
    elif isinstance(value, dict):
        if value.keys() == {"type", "value"} and value["type"] in ("text", "json"):
            return value["value"]
        if value.keys() in ({"result"}, {"output"}, {"output", "kwargs"}):
            return first(value, "result", "output")
        message, role = _unwrap(value)
        if _ROLES.get(role.lower()) == "tool":
            return message.get("content")
    return None


def _messages(value: Any, role: str) -> list[Message]:
    messages: list[Message] = []
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, list):
            pending.extend(reversed(item))
        elif isinstance(item, dict):
            if isinstance(inner := first(item, "messages", "choices", "generations"), list):
                pending.append(inner)
            else:
                messages += read_message(item, role)
        elif item is not None and item != "":
            messages += read_message({"content": text(item)}, role)
    return messages


def _unwrap(raw: Mapping[str, Any]) -> tuple[Mapping[str, Any], str]:
    """The fields of a message, out of a choice or a LangChain serialisation, and the role it states."""
    if isinstance(raw.get("message"), dict):
        raw = raw["message"]
    if "lc" in raw and isinstance(raw.get("kwargs"), dict):
        return raw["kwargs"], text((listed(raw.get("id")) or [""])[-1])
    if isinstance(raw.get("data"), dict) and isinstance(raw.get("type"), str):
        return raw["data"], raw["type"]
    if not isinstance(raw.get("type", ""), str):
        raw = {key: value for key, value in raw.items() if key != "type"}
    kind = raw.get("type")
    return raw, word(raw, "role") or (kind if kind in _ROLES or kind == "human" else "")


def _collect(content: Any, parts: _Parts) -> None:
    for part in content if isinstance(content, list) else [content]:
        if not isinstance(part, dict):
            parts.texts.append(text(part))
            continue
        if isinstance(part.get("message_content"), dict):
            part = part["message_content"]
        kind = word(part, "type")
        if kind == "text" and not part.get("thought"):
            parts.texts.append(text(first(part, "content", "text")))
        else:
            _collect_other(part, kind, parts)


def _collect_other(part: Mapping[str, Any], kind: str | None, parts: _Parts) -> None:
    if request := part if kind in _REQUEST_PARTS else first(part, "toolUse", "function_call", "functionCall"):
        parts.requests.append(_request(mapping(request)))
    elif result := (
        part if kind in _RESULT_PARTS else first(part, "toolResult", "function_response", "functionResponse")
    ):
        result = mapping(result)
        said = tool_result(first(result, "response", "result", "content", "output"))
        call_id = word(result, "tool_use_id", "toolUseId", "toolCallId", "call_id", "id")
        parts.results.append(Message("tool", said, tool_call_id=call_id, name=word(result, "name")))
    elif kind in _REASONING_PARTS or part.get("thought") or "reasoningContent" in part:
        bedrock = mapping(mapping(part.get("reasoningContent")).get("reasoningText"))
        parts.thoughts.append(
            tool_result(first(bedrock or part, "thinking", "text", "content", "summary") or "")
        )
    elif kind in _MEDIA_PARTS or first(part, "inline_data", "inlineData", "image"):
        parts.texts.append(f"[{word(part, 'modality') or kind or 'image'}]")
    else:
        said = first(part, "text", "content")
        parts.texts.append(text(part if said is None and part.keys() - {"type"} else said))


def _request(call: Mapping[str, Any]) -> ToolRequest:
    call = mapping(call.get("tool_call")) or call
    function = mapping(call.get("function")) or call
    return ToolRequest(
        name=(word(function, "name", "toolName") or "").strip("'"),
        arguments=text(first(function, "arguments", "args", "input")),
        id=word(call, "call_id", "id", "toolUseId", "toolCallId"),
    )
