"""What content-free recording keeps: an allow-list of structure, usage and budgets."""

import json
import re
from functools import lru_cache
from typing import Any

from agenttrace.model import attributes as ours

_LABELS = frozenset(
    {
        ours.HANDOFF_TO,
        ours.REASONING_BASIS,
        ours.ROLE,
        ours.SCORE,
        ours.TASK_ID,
        ours.VARIANT,
        *"""
        agent.name agent_id agent_name parent_agent_id effort model tool_name
        anthropic.message.stop_reason anthropic.thinking.type
        error.type event.name exception.escaped exception.type
        gen_ai.agent.id gen_ai.agent.name gen_ai.conversation.id gen_ai.operation.name gen_ai.output.type
        gen_ai.provider.name gen_ai.system gen_ai.workflow.name
        gen_ai.request.model gen_ai.request.previous_response.id gen_ai.request.stream
        gen_ai.request.reasoning.level gen_ai.request.reasoning_effort
        gen_ai.response.finish_reasons gen_ai.response.id gen_ai.response.model
        gen_ai.tool.call.id gen_ai.tool.name gen_ai.tool.type
        graph.node.id graph.node.parent_id
        http.request.method http.request.resend_count http.response.status_code http.status_code
        llm.finish_reason llm.model_name llm.openai.reasoning_effort llm.provider llm.request.type llm.system
        openai.request.service_tier openai.response.service_tier openinference.span.kind
        deployment.environment deployment.environment.name
        service.instance.id service.name service.namespace service.version session.id
        telemetry.sdk.language telemetry.sdk.name telemetry.sdk.version
        tool.id tool.name
        traceloop.association.properties.langgraph_checkpoint_ns
        traceloop.association.properties.langgraph_node
        traceloop.entity.name traceloop.span.kind traceloop.workflow.name
        """.split(),  # noqa: SIM905
    }
)
_MEASURE = re.compile(
    r"(?:^|\.)(?:usage|aggregated_usage|token_count)\.|tokens$|^(?:gen_ai|llm)\.cost\.|^operation\.cost$"
    r"|^gen_ai\.request\.(?:temperature|top_[pk])$|^gen_ai\.response\.time_to_first_chunk$"
)
_NUMBER = re.compile(r"\d{1,12}(?:\.\d{1,20})?")

# JSON objects in which budgets and agents' names sit beside content.
_MIXED = frozenset({"llm.invocation_parameters", "metadata", "model_request_parameters"})
_MIXED_FIELDS = frozenset(
    """
    budget_tokens effort max_completion_tokens max_output_tokens max_tokens model model_name output_config
    reasoning reasoning_effort temperature thinking thinking_budget thinking_config thinking_level type
    langgraph_checkpoint_ns langgraph_node lc_agent_name ls_model_name ls_provider
    """.split()  # noqa: SIM905
)
_EXCEPTION_NAME = re.compile(r"[\w.]{0,100}(?:Error|Exception|Command|Interrupt)\b")


def structural_value(key: str, value: object) -> Any:
    """What is left of an attribute without its content, or None."""
    if key in _LABELS:
        return value
    if _is_measure(key):
        is_number = isinstance(value, int | float) or (isinstance(value, str) and _NUMBER.fullmatch(value))
        return value if is_number else None
    if key in _MIXED and isinstance(value, str):
        try:
            return json.dumps(fields) if (fields := _known_fields(json.loads(value))) else None
        except (ValueError, RecursionError):
            return None
    return None


def structural_name(name: str) -> str:
    """A span's or event's name, less the task or message that some libraries append to it."""
    head, *rest = re.split(r"[.:\n]", name, maxsplit=1)
    if rest and (" " in rest[0] or not rest[0].isascii()):
        name = head
    return name if len(name) <= 100 and name.count(" ") < 6 else "unnamed"


def structural_status(message: str) -> str:
    """The exception's class, where an error message starts with one."""
    return match[0] if (match := _EXCEPTION_NAME.match(message)) else ""


@lru_cache(maxsize=4096)
def _is_measure(key: str) -> bool:
    return _MEASURE.search(key) is not None


def _known_fields(document: object) -> dict[str, Any]:
    if not isinstance(document, dict):
        return {}
    return {
        key: _known_fields(value) if isinstance(value, dict) else value
        for key, value in document.items()
        if key in _MIXED_FIELDS and not isinstance(value, list) and not _is_prose(value)
    }


def _is_prose(value: object) -> bool:
    return isinstance(value, str) and (value.count(" ") > 2 or len(value) > 500)
