"""Describes a function's recorded arguments and result in the OpenTelemetry GenAI conventions."""

from collections.abc import Mapping
from typing import Any

from agenttrace.ingest.dialects.provider import read_parameters, read_usage_details
from agenttrace.ingest.nodes import CallRecord
from agenttrace.ingest.values import first, listed, mapping, text, word
from agenttrace.model import attributes as ours
from agenttrace.model.steps import Usage

OPERATION = "gen_ai.operation.name"


def model_call(
    operation: str,
    model: str | None,
    parameters: Mapping[str, Any],
    request: Any,
    response: Any,
    usage: Usage,
) -> dict[str, Any]:
    """`request` and `response` are the messages, or the provider's whole objects."""
    asked, answered = mapping(request), mapping(response)
    call = CallRecord(usage=usage)
    read_parameters(call, {**asked, **parameters})
    read_usage_details(call, mapping(answered.get("usage")))
    choice = mapping(next(iter(listed(first(answered, "choices", "candidates"))), None))
    finish = word(mapping(answered.get("incomplete_details")), "reason") or word(
        {**parameters, **answered, **choice}, "finish_reason", "finishReason", "stop_reason", "stopReason"
    )
    described = {
        OPERATION: operation,
        "gen_ai.request.model": call.request.model or model,
        "gen_ai.request.max_tokens": call.request.max_tokens,
        "gen_ai.request.temperature": call.request.temperature,
        "gen_ai.request.reasoning.level": call.request.effort,
        "gen_ai.request.previous_response.id": word({**asked, **parameters}, "previous_response_id"),
        ours.THINKING_BUDGET: call.request.thinking_budget,
        "gen_ai.tool.definitions": list(call.request.tools) or None,
        "gen_ai.response.model": model,
        "gen_ai.response.id": word(answered, "id") if "usage" in answered else None,
        "gen_ai.response.finish_reasons": [finish] if finish else None,
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
        "gen_ai.usage.cache_write.input_tokens": usage.cache_write_tokens,
        "gen_ai.usage.reasoning.output_tokens": usage.reasoning_tokens,
    }
    if operation != "embeddings":
        described |= {
            "gen_ai.system_instructions": first(asked, "system", "instructions"),
            "gen_ai.input.messages": first(asked, "messages", "input", "contents", "prompt") or request,
            "gen_ai.output.messages": choice.get("content") or answered.get("output") or response,
        }
    return _present(described)


def tool_call(name: str, arguments: Any, result: Any, call_id: str | None = None) -> dict[str, Any]:
    return _present(
        {
            OPERATION: "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.call.id": call_id,
            "gen_ai.tool.call.arguments": arguments,
            "gen_ai.tool.call.result": result,
        }
    )


def invocation(kind: str, name: str, given: Any, returned: Any) -> dict[str, Any]:
    """`kind` is `agent` or `workflow`."""
    return _present(
        {
            OPERATION: f"invoke_{kind}",
            f"gen_ai.{kind}.name": name,
            "gen_ai.input.messages": _said("user", given),
            "gen_ai.output.messages": _said("assistant", returned),
        }
    )


def _said(role: str, value: Any) -> Any:
    """A traced function's arguments or result as messages. A lone argument stands for itself."""
    named = mapping(value)
    if named.keys() == {"args", "kwargs"}:
        given = [*listed(named["args"]), *mapping(named["kwargs"]).values()]
        value = given[0] if len(given) == 1 else value
    elif "messages" in named or len(named) == 1:
        value = named.get("messages", next(iter(named.values())))
    items = listed(value)
    if items and all(isinstance(item, dict) and item.keys() & {"content", "parts", "lc"} for item in items):
        return value
    return [{"role": role, "content": text(value)}] if items else None


def _present(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in attributes.items() if value is not None}
