"""Claude Code and the Claude Agent SDK. A subagent works inside the span of the tool that started it."""

from agenttrace.ingest.messages import MessageReader
from agenttrace.ingest.nodes import CallRecord, Node, ToolRecord
from agenttrace.ingest.values import count, first, text, word
from agenttrace.model.steps import Usage

_HIDDEN = "<REDACTED>"


def read(node: Node, reader: MessageReader) -> None:
    kind = node.span.name.removeprefix("claude_code.")
    if kind == node.span.name:
        return
    values = node.span.attributes
    if values.get("success") in (False, "false"):
        node.error = node.error or word(values, "error") or "failed"
    if kind == "interaction":
        node.kind, node.agent = "agent", "claude_code"
        node.brief = text(values.get("user_prompt")).replace(_HIDDEN, "")
    elif kind == "llm_request":
        node.kind, node.call = "model", _call(node)
        if (subagent := word(values, "agent_id")) and (tool := _enclosing_tool(node)):
            tool.runs_agent = tool.runs_agent or subagent
    elif kind == "tool":
        output = next((event.attributes for event in node.span.events if event.name == "tool.output"), {})
        node.kind = "tool"
        node.tool = ToolRecord(
            name=word(values, "tool_name") or "tool",
            call_id=word(values, "tool_use_id"),
            arguments=text(first(values, "full_command", "file_path")),
            result=text(first(output, "output", "content", "diff")),
            runs_agent=word(values, "subagent_type"),
        )
    else:
        node.kind, node.tool, node.call = "other", None, None


def _call(node: Node) -> CallRecord:
    values = node.span.attributes
    call = node.call or CallRecord(provider="anthropic")
    call.model = call.model or word(values, "model")
    call.finish_reason = call.finish_reason or word(values, "stop_reason")
    call.request.effort = call.request.effort or word(values, "effort")
    if (uncached := count(values, "input_tokens")) is not None:
        cached, written = count(values, "cache_read_tokens"), count(values, "cache_creation_tokens")
        total = uncached + (cached or 0) + (written or 0)
        call.usage = Usage(total, count(values, "output_tokens"), cached, written)
    return call


def _enclosing_tool(node: Node) -> ToolRecord | None:
    above = node.parent
    while above and above.kind not in ("tool", "agent"):
        above = above.parent
    return above.tool if above else None
