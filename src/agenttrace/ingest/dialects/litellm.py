"""litellm's own `otel` callback, which records providers' objects as Python reprs."""

from agenttrace.ingest.dialects.provider import read_parameters, read_usage_details
from agenttrace.ingest.messages import MessageReader
from agenttrace.ingest.nodes import Node
from agenttrace.ingest.values import mapping, python_repr

_PARAMETERS = {"max_completion_tokens", "max_tokens", "reasoning", "reasoning_effort", "thinking"}


def read(node: Node, reader: MessageReader) -> None:
    values = node.span.attributes
    if node.call and ("metadata.usage_object" in values or node.span.scope == "litellm"):
        # Phoenix folds the `metadata.*` attributes into one.
        usage = values.get("metadata.usage_object") or mapping(values.get("metadata")).get("usage_object")
        read_usage_details(node.call, mapping(usage) or mapping(python_repr(usage)))
    elif node.span.name == "raw_gen_ai_request":
        node.kind, node.call = "other", None
        if node.parent and node.parent.call:
            # Keys are `llm.<provider>.<parameter>`.
            named = ((key.rpartition(".")[2], value) for key, value in values.items())
            parameters = {name: python_repr(value) or value for name, value in named if name in _PARAMETERS}
            read_parameters(node.parent.call, parameters)
