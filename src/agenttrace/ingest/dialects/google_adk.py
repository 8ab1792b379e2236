"""Google's Agent Development Kit."""

from agenttrace.ingest.dialects.provider import read_parameters
from agenttrace.ingest.messages import MessageReader, tool_result
from agenttrace.ingest.nodes import CallRecord, Node
from agenttrace.ingest.values import count, mapping, text

_PREFIX = "gcp.vertex.agent."


def read(node: Node, reader: MessageReader) -> None:
    values = node.span.attributes
    if node.span.scope != "gcp.vertex.agent" and f"{_PREFIX}event_id" not in values:
        return
    if node.tool and node.tool.name == "(merged tools)":
        # A summary of parallel calls, each of which has its own span.
        node.kind, node.tool = "other", None
    elif node.tool:
        node.tool.arguments = node.tool.arguments or text(values.get(f"{_PREFIX}tool_call_args"))
        result = tool_result(values.get(f"{_PREFIX}tool_response"))
        node.tool.result = node.tool.result or ("" if result == "{}" else result)
    elif node.kind == "model" and node.call:
        _read_call(node, node.call, reader)


def _read_call(node: Node, call: CallRecord, reader: MessageReader) -> None:
    values = node.span.attributes
    request = mapping(values.get(f"{_PREFIX}llm_request"))
    read_parameters(call, request)
    if call.request.thinking_budget is None:
        call.request.thinking_budget = count(values, "gen_ai.usage.experimental.reasoning_tokens_limit")
    if not call.inputs and request.get("contents"):
        system, _ = reader.read(mapping(request.get("config")).get("system_instruction"), "system")
        call.inputs = system + reader.read(request["contents"])[0]
    if not call.outputs:
        call.read_outputs(reader, mapping(values.get(f"{_PREFIX}llm_response")).get("content"))

    reasoning, output = call.usage.reasoning_tokens, call.usage.output_tokens
    if reasoning and output and output >= 2 * reasoning and "/" in (call.request.model or ""):
        node.note = (
            "Google ADK's LiteLlm adapter adds reasoning to an output count that may already hold it. "
            "The reported counts are kept, so output tokens and cost may be too high."
        )
