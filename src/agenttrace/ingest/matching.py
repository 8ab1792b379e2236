"""Pairs a tool call with the request that asked for it, and with the agent that it ran."""

from collections import defaultdict, deque
from collections.abc import Iterator

import msgspec

from agenttrace.ingest.tool_names import names_agent, plain, transfer_target
from agenttrace.ingest.turns import Team
from agenttrace.ingest.values import structured
from agenttrace.model.run import Turn
from agenttrace.model.steps import ToolCall, ToolRequest


class ToolSpans:
    """The tool spans that followed one model call. Each answers at most one of its requests."""

    def __init__(self, tools: list[ToolCall]) -> None:
        self._tools = tools
        self._claimed: set[ToolCall] = set()
        self._by_id = {tool.call_id: tool for tool in reversed(tools) if tool.call_id}
        self._alike: dict[tuple[str, bytes | None], deque[ToolCall]] = defaultdict(deque)

    def claim(self, request: ToolRequest) -> ToolCall | None:
        tool = self._by_id.get(request.id or "")
        if tool is None or tool in self._claimed:
            tool = next(self._unclaimed_like(request), None)
        if tool:
            self._claimed.add(tool)
        return tool

    def _unclaimed_like(self, request: ToolRequest) -> Iterator[ToolCall]:
        if not self._alike:
            for tool in self._tools:
                for key in self._keys(tool):
                    self._alike[key].append(tool)
        for key in self._keys(request):
            while self._alike[key]:
                if (tool := self._alike[key].popleft()) not in self._claimed:
                    yield tool

    def _keys(self, call: ToolCall | ToolRequest) -> list[tuple[str, bytes | None]]:
        """The most exact first."""
        name = plain(call.name).replace("handoff", "transfer")
        if len(self._tools) < 2:
            return [(name, None)]
        return [(name, msgspec.json.encode(structured(call.arguments), order="sorted")), (name, None)]


def find_delegations(team: Team, turn: Turn, children: list[Turn]) -> None:
    """Find the tool call behind each child that the span tree does not put inside one."""
    loose = sorted((child for child in children if child not in team.delegation), key=lambda c: c.start_ns)
    if not loose:
        return
    last = turn.steps[-1] if turn.steps else None
    upcoming = deque(turn.tool_calls)
    unspanned = deque(tool for tool in upcoming if not tool.has_span)
    running: dict[str, deque[ToolCall]] = defaultdict(deque)
    for child in loose:
        if isinstance(last, ToolCall) and last.delegate == child.agent and transfer_target(last):
            child.parent = None
            continue
        while upcoming and upcoming[0].start_ns <= child.end_ns:
            begun = upcoming.popleft()
            running[begun.name].append(begun)
        while unspanned and unspanned[0].end_ns < child.start_ns:
            unspanned.popleft()
        around = unspanned[0] if unspanned and unspanned[0].start_ns <= child.start_ns else None
        if tool := _named_after(child, running) or around:
            tool.delegate = tool.delegate or child.agent
            team.delegation[child] = tool


def _named_after(child: Turn, running: dict[str, deque[ToolCall]]) -> ToolCall | None:
    """Drops from `running` the calls that can be behind no later child."""
    for name, tools in list(running.items()):
        while tools and (tools[0].delegate or tools[0].end_ns < child.start_ns):
            tools.popleft()
        if not tools:
            del running[name]
        elif tools[0].start_ns <= child.end_ns and names_agent(name, child.agent):
            return tools[0]
    return None
