"""Reads each turn's own conversation: what was new in each prompt, which tools ran, and the reply."""

from dataclasses import dataclass, field

from agenttrace.ingest.tool_names import ANSWER_TOOLS, names_agent, plain, same_name, transfer_target
from agenttrace.ingest.turns import Team
from agenttrace.ingest.values import strings, structured
from agenttrace.model.run import Turn
from agenttrace.model.steps import Message, ModelCall, Step, ToolCall, ToolRequest

_ECHOED_CALLS = 3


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
        _mark_new_inputs([exchange.call for exchange in exchanges])
        for exchange, following in zip(exchanges, [*exchanges[1:], None], strict=False):
            _join_tools(turn, exchange, following.call if following else None)
        turn.steps.sort(key=lambda step: step.start_ns)
        for tool in turn.tool_calls:
            tool.is_answer = tool.name in ANSWER_TOOLS
            if receiver := agents.get(transfer_target(tool) or ""):
                # Its result is the framework's bookkeeping, often with the whole history in it.
                tool.delegate, tool.text = receiver, ""
        _find_delegations(team, turn, children.get(turn, []))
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
    asked = {request.id for request in call.tool_requests}
    unclaimed = [message for message in results if message.tool_call_id not in asked - {None}]
    free = list(tools)
    for request in call.tool_requests:
        result = by_id.get(request.id or "") or (unclaimed.pop(0) if unclaimed else None)
        tool = _span_of(request, free)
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
        blocks = (block.partition("\n")[2] for block in call.text.split("```")[1::2])
        observed.arguments = "\n".join(blocks) or call.text
        observed.text = "\n".join(message.text for message in unclaimed)
    for tool in tools:
        tool.sources = [call]
    if following:
        following.sources += tools


def _span_of(request: ToolRequest, free: list[ToolCall]) -> ToolCall | None:
    named = [tool for tool in free if same_name(tool.name.replace("handoff", "transfer"), request.name)]
    named = named or [tool for tool in free if same_name(tool.name, request.name)]
    arguments = structured(request.arguments) if len(named) > 1 else None
    candidates = (
        [tool for tool in free if request.id and tool.call_id == request.id]
        or [tool for tool in named if arguments and structured(tool.arguments) == arguments]
        or named
    )
    if not candidates:
        return None
    free.remove(candidates[0])
    return candidates[0]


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
    turn.steps.insert(turn.steps.index(following) if following else len(turn.steps), tool)
    return tool


def _find_delegations(team: Team, turn: Turn, children: list[Turn]) -> None:
    """Find the tool call behind each child that the span tree does not put inside one."""
    loose = [child for child in children if child not in team.delegation]
    tools = turn.tool_calls if loose else []
    for child in loose:
        last = turn.steps[-1] if turn.steps else None
        if isinstance(last, ToolCall) and last.delegate == child.agent and transfer_target(last):
            child.parent = None
            continue
        during = [tool for tool in tools if tool.start_ns <= child.end_ns and child.start_ns <= tool.end_ns]
        named = [tool for tool in during if not tool.delegate and names_agent(tool.name, child.agent)]
        unspanned = [tool for tool in during if not tool.has_span and tool.start_ns <= child.start_ns]
        if tool := next(iter(named or unspanned), None):
            tool.delegate = tool.delegate or child.agent
            team.delegation[child] = tool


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
