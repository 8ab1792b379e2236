"""Gemini's generateContent, on the Gemini API and Vertex AI."""

import re
from collections import defaultdict
from itertools import groupby
from typing import Any

from agenttrace.instrumentation import messages
from agenttrace.instrumentation.calls import Prompt, Reply
from agenttrace.instrumentation.messages import Json
from agenttrace.instrumentation.wire.common import dig, each, fields
from agenttrace.model.steps import Usage


def prompt(body: Json) -> Prompt:
    config = _get(body, "generationConfig")
    thinking = _get(config, "thinkingConfig")
    budget, level = _get(thinking, "thinkingBudget"), _get(thinking, "thinkingLevel")
    system = _parts(_get(body, "systemInstruction"))
    history = [messages.message("system", system)] if system else []
    for item in each(body.get("contents")):
        history.append(messages.message("assistant" if item.get("role") == "model" else "user", _parts(item)))
    return Prompt(
        model=body.get("model"),
        messages=history,
        tools=[
            messages.tool_definition(
                function.get("name"),
                function.get("description"),
                function.get("parameters") or _get(function, "parametersJsonSchema"),
            )
            for tool in each(body.get("tools"))
            for function in each(_get(tool, "functionDeclarations"))
        ],
        max_tokens=_get(config, "maxOutputTokens"),
        thinking_budget=None if budget == -1 else budget,  # -1 leaves it to the model.
        effort=level and level.lower(),
        temperature=_get(config, "temperature"),
        history_id=_get(body, "cachedContent"),
    )


def reply(response: Json) -> Reply:
    return Reply(
        id=response.get("responseId"),
        model=response.get("modelVersion"),
        messages=[
            messages.message("assistant", _parts(candidate.get("content")))
            | {"finish_reason": candidate.get("finishReason", "").lower() or None}
            for candidate in each(response.get("candidates"))
        ],
        usage=_usage(response.get("usageMetadata") or {}),
    )


def assemble(events: list[Json]) -> Json:
    response: Json = {}
    candidates: dict[int, Json] = defaultdict(dict)
    parts: dict[int, list[Json]] = defaultdict(list)
    for event in events:
        response |= event
        for candidate in each(event.get("candidates")):
            candidates[candidate.get("index", 0)] |= candidate
            parts[candidate.get("index", 0)] += each(dig(candidate, "content", "parts"))
    whole = [candidate | {"content": {"parts": _joined(parts[n])}} for n, candidate in candidates.items()]
    return response | {"candidates": whole}


def _joined(parts: list[Json]) -> list[Json]:
    joined: list[Json] = []
    for (is_text, thought), run in groupby(parts, lambda part: ("text" in part, bool(part.get("thought")))):
        pieces = list(run)
        joined += [{"text": "".join(p["text"] for p in pieces), "thought": thought}] if is_text else pieces
    return joined


def _usage(usage: Json) -> Usage:
    if "promptTokenCount" not in usage:
        return Usage()
    # Gemini leaves out a count that is zero.
    read = usage["promptTokenCount"] + usage.get("toolUsePromptTokenCount", 0)
    written, thoughts = usage.get("candidatesTokenCount", 0), usage.get("thoughtsTokenCount")
    total = usage.get("totalTokenCount")
    holds_thoughts = read + written == total
    return Usage(
        input_tokens=read,
        output_tokens=written if holds_thoughts else max(written + (thoughts or 0), (total or 0) - read),
        cached_tokens=usage.get("cachedContentTokenCount", 0),
        reasoning_tokens=0 if thoughts is None and holds_thoughts else thoughts,
    )


def _get(value: Any, name: str) -> Any:
    """The API takes either spelling of a field, and the client sends both."""
    known = fields(value)
    return known[name] if name in known else known.get(re.sub("([A-Z])", r"_\1", name).lower())


def _parts(content: Any) -> list[Json]:
    return [_part(part) for part in each(dig(content, "parts"))]


def _part(part: Json) -> Json:
    if "text" in part:
        return (messages.reasoning if part.get("thought") else messages.text)(part["text"])
    if call := fields(_get(part, "functionCall")):
        return messages.tool_call(call.get("id"), call.get("name"), call.get("args"))
    if result := fields(_get(part, "functionResponse")):
        return messages.tool_response(result.get("id"), result.get("response")) | {"name": result.get("name")}
    return messages.attachment(_get(_get(part, "inlineData") or _get(part, "fileData"), "mimeType") or "")
