"""Builds a run's turns and steps from its scopes."""

from collections import deque
from dataclasses import dataclass, field

from agenttrace.ingest.nodes import CallRecord, Node
from agenttrace.ingest.scopes import Scope, find_scopes
from agenttrace.ingest.tool_names import is_transfer, same_name
from agenttrace.model.run import Turn
from agenttrace.model.steps import ModelCall, Step, ToolCall

_NO_PROMPT = "the prompt was not recorded; set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"
_DROPPED = "the SDK dropped attributes of a model call; raise OTEL_ATTRIBUTE_COUNT_LIMIT"
_LOOK_BACK = 32


@dataclass(slots=True)
class Team:
    """A run's turns while they are being worked out."""

    turns: list[Turn] = field(default_factory=list)
    turn_of: dict[Node, Turn] = field(default_factory=dict)
    scope_of: dict[Turn, Scope] = field(default_factory=dict)
    delegation: dict[Turn, ToolCall] = field(default_factory=dict)
    """The parent's tool call that ran the turn."""
    inside_tool: set[Step] = field(default_factory=set)
    """The model calls that are no part of their turn's conversation: a tool's own, and embeddings."""

    def conversation(self, turn: Turn) -> list[ModelCall]:
        return [call for call in turn.model_calls if call not in self.inside_tool]


def build_team(nodes: list[Node], workflow: str) -> Team:
    scopes = find_scopes(nodes, workflow)
    _adopt_loose_tools(nodes, scopes, workflow)
    team = Team()
    turns = _turns(team, list(dict.fromkeys(scopes.values())))
    tools: dict[Node | None, ToolCall] = {}
    for node in nodes:
        scope = scopes.get(node)
        if scope is None or (turn := turns.get(scope)) is None:
            continue
        team.turn_of[node] = turn
        if node.kind == "model" and node.call:
            turn.steps.append(_model_call(node, node.call, scope))
            if node in scope.inside_tool or node.call.is_embedding:
                team.inside_tool.add(turn.steps[-1])
        elif node.tool:
            tools[node] = _tool_call(node, turn.agent)
            turn.steps.append(tools[node])
    for turn in team.turns:
        turn.steps.sort(key=lambda step: step.start_ns)
        turn.start_ns = min([turn.start_ns, *(step.start_ns for step in turn.steps[:1])])
        turn.end_ns = max([turn.end_ns, *(step.end_ns for step in turn.steps)])
        _link_parent(team, turn, turns, tools)
    return team


def _turns(team: Team, scopes: list[Scope]) -> dict[Scope, Turn]:
    has_calls = any(node.kind == "model" for scope in scopes for node in scope.steps)
    containers = {scope.outer for scope in scopes} if has_calls else set()
    turns: dict[Scope, Turn] = {}
    latest: dict[tuple[Scope | None, str], Scope] = {}
    previous: Scope | None = None
    for scope in sorted(scopes, key=lambda scope: (scope.node.start_ns, scope.node.depth)):
        # An agent span that only starts other agents is a workflow, unless the user gave it a role.
        if not scope.steps and not (scope.has_span and (scope.role or scope not in containers)):
            continue
        earlier = latest.get((scope.outer, scope.agent))
        if earlier and not scope.has_span and _continues(earlier, scope, earlier is previous):
            turns[scope] = turns[earlier]
        else:
            node = scope.node
            turns[scope] = Turn(len(team.turns), scope.agent, node.span.span_id, node.start_ns, node.end_ns)
            team.turns.append(turns[scope])
            team.scope_of[turns[scope]] = scope
        latest[scope.outer, scope.agent] = previous = scope
    return turns


def _continues(earlier: Scope, later: Scope, is_next: bool) -> bool:
    """Whether a scope with no agent span goes on with the same agent's earlier one."""
    if later.tool is not earlier.tool or later.node.start_ns < earlier.node.end_ns:
        return False
    last = next((node.call for node in reversed(earlier.steps) if node.kind == "model"), None)
    requests = [request for message in (last.outputs if last else ()) for request in message.tool_requests]
    if requests:
        return not any(is_transfer(request.name) for request in requests)
    return is_next and later.node.kind == "model" and not (last and last.outputs)


def _adopt_loose_tools(nodes: list[Node], scopes: dict[Node, Scope], workflow: str) -> None:
    """Give a tool span to the agent that asked for it, if it lies in none or in a node that runs no model."""
    steps = sorted((node for node in nodes if node.kind in ("model", "tool")), key=lambda node: node.start_ns)
    calls = [node for node in steps if node.kind == "model"]
    thinking = {scopes[call] for call in calls}
    recent: deque[Node] = deque(maxlen=_LOOK_BACK)
    nobody: Scope | None = None
    emptied: set[Scope] = set()
    for node in steps:
        scope = scopes.get(node)
        if node.kind == "model":
            recent.appendleft(node)
        elif scope is None or not (scope.has_span or scope.tool or scope in thinking):
            asker = next((call for call in recent if _asks_for(call, node)), None)
            if scope is None:
                asker = asker or next(iter(recent or calls), None)
                nobody = nobody or Scope(workflow, node)
                scopes[node] = scopes[asker] if asker else nobody
                scopes[node].steps.append(node)
            elif asker:
                emptied.add(scope)
                scopes[node] = scopes[asker]
                scopes[node].steps.append(node)
    for scope in emptied:
        scope.steps = [node for node in scope.steps if scopes[node] is scope]
    for scope in set(scopes.values()):
        if scope.tool and (scope.outer is None or scope.outer in emptied):
            scope.outer = scopes.get(scope.tool)


def _asks_for(call: Node, tool: Node) -> bool:
    if call.call is None or tool.tool is None:
        return False
    name, call_id = tool.tool.name, tool.tool.call_id
    requests = (request for message in call.call.outputs for request in message.tool_requests)
    return any(r.id == call_id if r.id and call_id else same_name(r.name, name) for r in requests)


def _link_parent(
    team: Team, turn: Turn, turns: dict[Scope, Turn], tools: dict[Node | None, ToolCall]
) -> None:
    scope = team.scope_of[turn]
    tool, outer = scope.tool, scope.outer
    while outer and outer not in turns:
        tool, outer = tool or outer.tool, outer.outer
    if outer and turns[outer].index < turn.index:
        turn.parent = turns[outer]
        if call := tools.get(tool):
            call.delegate = call.delegate or turn.agent
            team.delegation[turn] = call


def _model_call(node: Node, call: CallRecord, scope: Scope) -> ModelCall:
    if scope.has_span and (settings := scope.node.call):
        # Some frameworks record the request's settings on the agent's span only.
        call.request.max_tokens = call.request.max_tokens or settings.request.max_tokens
        call.request.effort = call.request.effort or settings.request.effort
        call.model = call.model or settings.model
    said = [message for message in call.outputs if message.role != "tool"]
    return ModelCall(
        span_id=node.span.span_id,
        agent=scope.agent,
        start_ns=node.start_ns,
        end_ns=node.end_ns,
        text="\n".join(dict.fromkeys(message.text for message in said if message.text)),
        error=node.error,
        model=call.model,
        provider=call.provider,
        service_tier=call.service_tier,
        inputs=call.inputs,
        tool_requests=[request for message in said for request in message.tool_requests],
        reasoning="\n".join(message.reasoning for message in said if message.reasoning),
        usage=call.usage,
        request=call.request,
        finish_reason=call.finish_reason,
        input_gap=_input_gap(node, call),
    )


def _input_gap(node: Node, call: CallRecord) -> str | None:
    if not any(message.text for message in call.inputs):
        return _NO_PROMPT
    return _DROPPED if node.span.dropped else call.gap


def _tool_call(node: Node, agent: str) -> ToolCall:
    assert node.tool
    return ToolCall(
        span_id=node.span.span_id,
        agent=agent,
        start_ns=node.start_ns,
        end_ns=node.end_ns,
        text=node.tool.result,
        error=node.error or next((c.error for c in node.children if c.error and c.kind == "other"), None),
        name=node.tool.name,
        arguments=node.tool.arguments,
        call_id=node.tool.call_id,
        delegate=node.tool.runs_agent,
    )
