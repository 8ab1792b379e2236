"""Says which library made a span, for the exports that leave out its instrumentation scope.

Dialects go by the scope, and two instrumentors' spans of one call are told apart by it.
"""

from collections.abc import Mapping
from typing import Any

from agenttrace.ingest.values import text

_OWN_ATTRIBUTES = {
    "agent_key": "crewai",
    "task_key": "crewai",
    "model_request_parameters": "pydantic-ai",
    "pydantic_ai.all_messages": "pydantic-ai",
    "tool_arguments": "pydantic-ai",
    "traceloop.association.properties.ls_provider": "langchain",
}
_OWN_METADATA = {
    '"ls_integration"': "langchain",
    '"ls_provider"': "langchain",
    '"usage_object"': "litellm",
}


def library_of(name: str, attributes: Mapping[str, Any]) -> str:
    """The library's name, or nothing if the span bears no mark of one."""
    if own := attributes.keys() & _OWN_ATTRIBUTES.keys():
        return _OWN_ATTRIBUTES[min(own)]
    if attributes.get("gen_ai.provider.name") in ("langchain", "langgraph"):
        return "langchain"
    if name == "Agent workflow" or name.startswith("handoff to "):
        return "openai_agents"
    metadata = text(attributes.get("metadata"))
    return next((library for key, library in _OWN_METADATA.items() if key in metadata), "")
