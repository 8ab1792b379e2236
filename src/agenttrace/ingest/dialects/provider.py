"""Reads providers' own request and usage objects, which several instrumentors record whole."""

from collections.abc import Mapping
from typing import Any

from agenttrace.ingest.nodes import PROMPT_ON_SERVER, CallRecord
from agenttrace.ingest.values import count, first, listed, mapping, number, text, word

# Outer objects come before those that they may hold.
_NESTED = (
    "extra_body",
    "config",
    "generation_config",
    "output_config",
    "reasoning",
    "thinking",
    "thinking_config",
    "thinkingConfig",
)


def read_parameters(call: CallRecord, parameters: Mapping[str, Any]) -> None:
    """Fill in what the request's parameters say and the span's own attributes did not."""
    request = call.request
    flat = {**parameters}
    for key in _NESTED:
        flat |= mapping(flat.get(key))
    if request.thinking_budget is None:
        keys = ("budget_tokens", "thinking_budget", "thinkingBudget", "thinking_token_budget")
        request.thinking_budget = count(flat, *keys)
    effort = word(flat, "reasoning_effort", "effort", "thinking_level", "thinkingLevel")
    request.effort = request.effort or effort
    request.max_tokens = request.max_tokens or count(
        flat, "max_completion_tokens", "max_output_tokens", "max_tokens", "maxOutputTokens"
    )
    request.model = request.model or word(flat, "model", "model_name")
    if request.temperature is None:
        request.temperature = number(flat.get("temperature"))
    request.tools = request.tools or tool_definitions(flat.get("tools"))
    if first(flat, "previous_response_id", "conversation"):
        call.gap = PROMPT_ON_SERVER


def read_usage(call: CallRecord, stated: Mapping[str, Any]) -> None:
    """Fill in the counts that the span lacks from the response's own usage object."""
    usage = call.usage
    prompt = count(stated, "prompt_tokens", "input_tokens")
    if not usage.total_tokens:
        usage.input_tokens, usage.output_tokens = prompt, count(stated, "completion_tokens", "output_tokens")
    read, written = count(stated, "cache_read_input_tokens"), count(stated, "cache_creation_input_tokens")
    if (read or written) and prompt is not None and "prompt_tokens" not in stated:
        # Anthropic's own input count leaves the cache out.
        usage.input_tokens = max(usage.input_tokens or 0, prompt + (read or 0) + (written or 0))
        usage.cached_tokens, usage.cache_write_tokens, call.total_tokens = read, written, None
    read_usage_details(call, stated)


def read_usage_details(call: CallRecord, usage: Mapping[str, Any]) -> None:
    """Fill in cache and reasoning counts from an OpenAI-shaped usage object."""
    inputs = mapping(first(usage, "prompt_tokens_details", "input_tokens_details"))
    outputs = mapping(first(usage, "completion_tokens_details", "output_tokens_details"))
    if call.usage.cached_tokens is None:
        call.usage.cached_tokens = count(inputs, "cached_tokens")
    if call.usage.cache_write_tokens is None:
        call.usage.cache_write_tokens = count(inputs, "cache_write_tokens", "cache_creation_tokens")
    if call.usage.reasoning_tokens is None:
        call.usage.reasoning_tokens = count(outputs, "reasoning_tokens", "thinking_tokens")


def tool_definitions(value: Any) -> list[dict[str, Any]]:
    tools = []
    for item in map(mapping, listed(value)):
        for tool in listed(item.get("function_declarations")) or [item.get("function") or item]:
            if name := word(mapping(tool), "name"):
                schema = mapping(first(tool, "parameters", "input_schema", "parameters_json_schema"))
                tools.append(
                    {"name": name, "description": text(tool.get("description")), "parameters": schema}
                )
    return tools
