"""Turns a recorded call back into a request, with new words in place of old ones."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from agenttrace.lab.model import ChatMessage, assistant_message
from agenttrace.model.run import Run
from agenttrace.model.steps import Message, ModelCall, ToolRequest

_LABEL_END = re.compile(r":\s+|\n+")
_MIN_PART_CHARS = 12
_MAX_PARTS = 50


class Rewrites:
    """Old words to new. Words that two calls both wrote get their replacements in order."""

    def __init__(self) -> None:
        self._new: dict[str, list[tuple[str, ModelCall | None]]] = defaultdict(list)

    def add(self, old: str, new: str, author: ModelCall | None = None) -> None:
        for before, after in dict(zip(_spellings(old.strip()), _spellings(new.strip()), strict=True)).items():
            # Old words that need no escaping are taken to stand in plain text.
            if before:
                self._new[before].append((new.strip() if before == old.strip() else after, author))

    def follow(self, old: str, new: str, author: ModelCall, reader: ModelCall) -> bool:
        """Whether `reader` was given `old`. If only its end, as after "Final answer:", that is rewritten."""
        prompt = "\n".join(text for message in reader.inputs for text in _texts(message))
        if any(spelling in prompt for spelling in _spellings(old.strip())):
            return True
        for cut in list(_LABEL_END.finditer(old))[:_MAX_PARTS]:
            tail = old[cut.end() :].strip()
            if len(tail) >= _MIN_PART_CHARS and tail in prompt:
                label = old[: cut.start()].rpartition("\n")[2] + ":"
                if tail not in self._new:
                    self.add(tail, new.rpartition(label)[2], author)
                return True
        return False

    def apply(self, text: str, message: Message) -> str:
        """`text` is part of `message`. A message that a call had read cannot be quoting that call."""
        usable = {
            old: news
            for old, entries in self._new.items()
            if old in text
            and (news := [new for new, author in entries if not author or message not in author.inputs])
        }
        if not usable:
            return text
        used: Counter[str] = Counter()

        def replacement(match: re.Match[str]) -> str:
            used[match[0]] += 1
            return usable[match[0]][: used[match[0]]][-1]

        return re.sub("|".join(map(_whole, sorted(usable, key=len, reverse=True))), replacement, text)


def chat_messages(inputs: Sequence[Message], rewrites: Rewrites) -> list[ChatMessage]:
    messages: list[ChatMessage] = []
    waiting: list[str] = []
    for place, message in enumerate(inputs):
        text = rewrites.apply(message.text, message)
        if message.role == "assistant":
            requests = [
                ToolRequest(
                    r.name, _rewritten(r.arguments, message, rewrites), r.id or f"call_{place}_{number}"
                )
                for number, r in enumerate(message.tool_requests)
            ]
            waiting = [request.id or "" for request in requests]
            messages.append(assistant_message(text, requests))
        elif message.role == "tool" and waiting:
            answered = message.tool_call_id if message.tool_call_id in waiting else waiting[0]
            waiting.remove(answered)
            messages.append({"role": "tool", "tool_call_id": answered, "content": text})
        else:
            # Providers reject a tool result that answers no request.
            messages.append({"role": "system" if message.role == "system" else "user", "content": text})
    return messages


def parameters(run: Run, call: ModelCall) -> dict[str, Any]:
    """The settings that the call was recorded with."""
    request = call.request
    budget = request.thinking_budget or 0
    recorded = {
        "temperature": request.temperature,
        "max_tokens": request.max_tokens,
        "reasoning_effort": request.effort,
        "thinking": {"type": "enabled", "budget_tokens": budget}
        if budget > 0 and not request.effort
        else None,
        "tools": [{"type": "function", "function": tool} for tool in _tools(run, call)] or None,
    }
    return {name: value for name, value in recorded.items() if value is not None}


def arguments_of(text: str) -> dict[str, Any]:
    try:
        arguments = json.loads(text or "{}")
    except ValueError:
        arguments = text
    return arguments if isinstance(arguments, dict) else {"input": arguments}


def _tools(run: Run, call: ModelCall) -> list[dict[str, Any]]:
    """As recorded or, failing that, as far as the agent's own requests show them."""
    if call.request.tools:
        return [{key: value for key, value in tool.items() if value} for tool in call.request.tools]
    properties: dict[str, dict[str, Any]] = defaultdict(dict)
    for request in (r for other in run.model_calls if other.agent == call.agent for r in other.tool_requests):
        properties[request.name] |= {name: {} for name in arguments_of(request.arguments)}
    return [
        {"name": name, "parameters": {"type": "object", "properties": p}} for name, p in properties.items()
    ]


def _rewritten(arguments: str, message: Message, rewrites: Rewrites) -> str:
    old = arguments_of(arguments)
    new = {
        key: rewrites.apply(value, message) if isinstance(value, str) else value for key, value in old.items()
    }
    return json.dumps(new, ensure_ascii=False)


def _texts(message: Message) -> Iterator[str]:
    yield message.text
    yield from (request.arguments for request in message.tool_requests)


def _spellings(text: str) -> tuple[str, ...]:
    """As written, and as it looks inside a JSON string."""
    return text, json.dumps(text, ensure_ascii=False)[1:-1], json.dumps(text)[1:-1]


def _whole(words: str) -> str:
    """A pattern for `words` that does not match within a longer word or number."""
    before = r"(?:(?<![A-Za-z0-9])|(?<=\\n))" if words[0].isascii() and words[0].isalnum() else ""
    after = "(?![A-Za-z0-9])" if words[-1].isascii() and words[-1].isalnum() else ""
    return before + re.escape(words) + after
