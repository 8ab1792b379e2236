"""Reads each turn's own conversation: what was new in each prompt, which tools ran, and the reply."""

import re
from collections import deque
from dataclasses import dataclass, field
from itertools import pairwise

from agenttrace.ingest.matching import ToolSpans, find_delegations
from agenttrace.ingest.nodes import PROMPT_ON_SERVER
from agenttrace.ingest.tool_names import ANSWER_TOOLS, plain, transfer_target
from agenttrace.ingest.turns import Team
from agenttrace.ingest.values import strings, structured
from agenttrace.model.run import Turn
from agenttrace.model.steps import Message, ModelCall, Step, ToolCall, ToolRequest

_ECHOED_CALLS = 3
_LONGEST_RESTORED = 2000
_CODE_FENCE = re.compile(r"```[\w+-]*|</?code>")


@dataclass(slots=True)
class _Exchange:
    """A model call, and the tool calls that ran before the turn's next one."""

    call: ModelCall
    tools: list[ToolCall] = field(default_factory=list)


def read_conversations(team: Team) -> None:
    agents = {plain(turn.agent): turn.agent for turn in team.turns}
    children: dict[Turn | None, list[Turn]] = {}
    for turn in team.turns:
        children.setdefault(turn.parent, []).append(turn)
    for turn in team.turns:
        exchanges = _exchanges(turn, team)
        calls = [exchange.call for exchange in exchanges]
        _restore_history(calls)
        _mark_new_inputs(calls)
        for exchange, following in zip(exchanges, [*exchanges[1:], None], strict=False):
            _join_tools(turn, exchange, following.call if following else None)
        _add_unspanned(turn, exchanges)
        for tool in turn.tool_calls:
            tool.is_answer = tool.name in ANSWER_TOOLS
            if receiver := agents.get(transfer_target(tool) or ""):
                # Its result is the framework's bookkeeping, often with the whole history in it.
                tool.delegate, tool.text = receiver, ""
        find_delegations(team, turn, children.get(turn, []))
        _set_brief_and_reply(team, turn, exchanges)


def spoken(arguments: str) -> str:
    """The words in a tool call's arguments."""
    parsed = structured(arguments)
    return "\n".join(strings(parsed)) if isinstance(parsed, dict | list) else arguments


def _exchanges(turn: Turn, team: Team) -> list[_Exchange]:
    exchanges: list[_Exchange] = []
    unasked: list[Step] = []
    for step in turn.steps:
        if isinstance(step, ToolCall):
            (exchanges[-1].tools if exchanges else unasked).append(step)
        elif isinstance(step, ModelCall) and step in team.inside_tool:
            step.new_inputs = step.inputs
        elif isinstance(step, ModelCall):
            step.sources = [exchanges[-1].call] if exchanges else unasked
            exchanges.append(_Exchange(step))
    return exchanges


def _restore_history(calls: list[ModelCall]) -> None:
    """A prompt of nothing but the previous call's results went on from that call on the provider's server."""
    for earlier, call in pairwise(calls):
        if call.input_gap or len(call.inputs) > len(earlier.tool_requests) + 1 or not earlier.inputs:
            continue
        asked = {request.id for request in earlier.tool_requests} - {None}
        results = [message for message in call.inputs if message.role != "system"]
        if not results or any(message.tool_call_id not in asked for message in results):
            continue
        if earlier.input_gap or len(earlier.inputs) > _LONGEST_RESTORED:
            call.input_gap = PROMPT_ON_SERVER
        else:
            call.inputs = [
                *earlier.inputs,
                Message("assistant", earlier.text, tuple(earlier.tool_requests)),
                *results,
            ]


def _mark_new_inputs(calls: list[ModelCall]) -> None:
    seen: set[int] = set()
    for index, call in enumerate(calls):
        before = calls[index - 1].inputs if index else ()
        if before and len(call.inputs) >= len(before) and call.inputs[len(before) - 1] is before[-1]:
            # By position, so that a result which repeats an earlier one is still new.
            fresh = [*(m for m in call.inputs[:2] if id(m) not in seen), *call.inputs[len(before) :]]
        else:
            fresh = [message for message in call.inputs if id(message) not in seen]
        seen.update(map(id, fresh))
        own = calls[max(index - _ECHOED_CALLS, 0) : index]
        distinct = {id(message): message for message in fresh}.values()
        call.new_inputs = [message for message in distinct if not _echoes(message, own)]


def _echoes(message: Message, calls: list[ModelCall]) -> bool:
    if message.role != "assistant" or not calls:
        return False
    return (
        bool(message.tool_requests)
        or any(call.text and call.text.strip() in message.text for call in calls)
        or any(request.id and request.id in message.text for request in calls[-1].tool_requests)
    )


def _join_tools(turn: Turn, exchange: _Exchange, following: ModelCall | None) -> None:
    """Join the three views of a tool call: the request, the span, and the result in the next prompt."""
    call, tools = exchange.call, exchange.tools
    results = [message for message in (following.new_inputs if following else ()) if message.role == "tool"]
    by_id = {message.tool_call_id: message for message in results if message.tool_call_id}
    asked = {request.id for request in call.tool_requests} - {None}
    unclaimed = deque(message for message in results if message.tool_call_id not in asked)
    spans = ToolSpans(tools)
    for request in call.tool_requests:
        result = by_id.get(request.id or "") or (unclaimed.popleft() if unclaimed else None)
        tool = spans.claim(request)
        if tool is None and (result or not following):
            tool = _unspanned(turn, exchange, request, following)
        if tool:
            tool.call_id = tool.call_id or request.id
            tool.arguments = request.arguments or tool.arguments
            if result and not tool.text:
                tool.text = result.text
    if unclaimed and not tools:
        # An agent that acts by writing code asks for no tool, and still gets an observation.
        observed = _unspanned(turn, exchange, ToolRequest(unclaimed[0].name or "code"), following)
        blocks = (block.lstrip("\n") for block in _CODE_FENCE.split(call.text)[1::2])
        observed.arguments = "\n".join(blocks) or call.text
        observed.text = "\n".join(message.text for message in unclaimed)
    for tool in tools:
        tool.sources = [call]
    if following:
        following.sources += tools


def _unspanned(
    turn: Turn, exchange: _Exchange, request: ToolRequest, following: ModelCall | None
) -> ToolCall:
    call = exchange.call
    tool = ToolCall(
        span_id=call.span_id,
        agent=turn.agent,
        start_ns=call.end_ns,
        end_ns=max(following.start_ns, call.end_ns) if following else call.end_ns,
        name=request.name,
        has_span=False,
    )
    exchange.tools.append(tool)
    return tool


def _add_unspanned(turn: Turn, exchanges: list[_Exchange]) -> None:
    """Each goes before the call that read its result, which matters where their times are equal."""
    unspanned = {e.call: [tool for tool in e.tools if not tool.has_span] for e in exchanges}
    if not any(unspanned.values()):
        return
    steps: list[Step] = []
    waiting: list[ToolCall] = []
    for step in turn.steps:
        if isinstance(step, ModelCall) and step in unspanned:
            steps += waiting
            waiting = unspanned[step]
        steps.append(step)
    turn.steps = sorted([*steps, *waiting], key=lambda step: step.start_ns)


def _set_brief_and_reply(team: Team, turn: Turn, exchanges: list[_Exchange]) -> None:
    node = team.scope_of[turn].node
    turn.brief, turn.reply = node.brief, node.reply
    if not exchanges:
        turn.reply_step = turn.steps[-1] if turn.steps else None
        return
    asked = [message.text for message in exchanges[0].call.inputs if message.role == "user"]
    turn.brief = "\n\n".join(asked) or turn.brief
    last = exchanges[-1]
    turn.reply_step = last.call
    if answer := next((tool for tool in last.tools if tool.is_answer), None):
        turn.reply = (
            answer.text if answer.name == "final_answer" and answer.text else _answer(answer.arguments)
        )
    elif last.call.text or last.call.inputs:
        turn.reply = last.call.text


def _answer(arguments: str) -> str:
    parsed = structured(arguments)
    values = list(parsed.values()) if isinstance(parsed, dict) else []
    return values[0] if len(values) == 1 and isinstance(values[0], str) else arguments
