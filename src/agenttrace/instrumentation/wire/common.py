"""What the providers' formats share."""

from collections.abc import Mapping
from typing import Any

from agenttrace.instrumentation import messages
from agenttrace.instrumentation.messages import Json

_BUDGETS = (
    ("thinking", "budget_tokens"),
    ("reasoning", "max_tokens"),  # OpenRouter
    ("thinking_token_budget",),  # vLLM
    ("thinking_budget",),  # Qwen
    ("extra_body", "google", "thinking_config", "thinking_budget"),
)
_EFFORTS = (
    ("reasoning_effort", "effort"),
    ("reasoning_effort",),
    ("reasoning", "effort"),
    ("output_config", "effort"),
)


def fields(value: Any) -> Json:
    """A dictionary as it is, or the fields of a client library's object, which callers also pass."""
    if isinstance(value, dict):
        return value
    if isinstance(value, Mapping):
        return dict(value)
    return {**getattr(value, "__dict__", {}), **(getattr(value, "__pydantic_extra__", None) or {})}


def each(value: Any) -> list[Json]:
    """The items of a list. Any other iterable is left unread, since reading may use it up."""
    return [fields(item) for item in value] if isinstance(value, list | tuple) else []


def dig(value: Any, *path: str) -> Any:
    for key in path:
        if value is None:
            break
        value = fields(value).get(key)
    return value


def thinking_budget(body: Json) -> int | None:
    """Zero where thinking is switched off."""
    budget: int | None = _first(body, _BUDGETS, int)
    if budget is None and (
        dig(body, "thinking", "type") == "disabled"
        or dig(body, "chat_template_kwargs", "enable_thinking") is False
    ):
        return 0
    return budget


def effort(body: Json) -> str | None:
    level: str | None = _first(body, _EFFORTS, str)
    return level


def error_of(response: Json) -> str | None:
    error = response.get("error")
    return str(dig(error, "message") or error) if error else None


def content_parts(content: Any) -> list[Json]:
    """Content that is a string or a list of text and media blocks."""
    if isinstance(content, str):
        return [messages.text(content)] if content else []
    return [content_part(block) for block in each(content)]


def content_part(block: Json) -> Json:
    words = block.get("text", block.get("refusal"))
    return messages.text(words) if isinstance(words, str) else messages.attachment(str(block.get("type")))


def tool_definitions(tools: Any) -> list[Json]:
    functions = (fields(tool.get("function") or tool.get("custom") or tool) for tool in each(tools))
    return [
        messages.tool_definition(
            tool.get("name") or tool.get("type"),
            tool.get("description"),
            tool.get("parameters") or tool.get("input_schema"),
        )
        for tool in functions
    ]


def _first(body: Json, paths: tuple[tuple[str, ...], ...], kind: type) -> Any:
    for path in paths:
        if path[0] in body and isinstance(value := dig(body, *path), kind):
            return value
    return None
