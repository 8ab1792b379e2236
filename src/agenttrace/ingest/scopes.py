"""Decides whose work each model and tool span is."""

import re
from dataclasses import dataclass, field

from agenttrace.ingest.nodes import Node
from agenttrace.ingest.values import word
from agenttrace.model import attributes as ours

_PERSONA = re.compile(
    r"(?:You are|You're) (?!(?:in|on|at|to|given|not|now) )(?:the |an? )?([\w'&/-]+(?: [\w'&/-]+){0,4}?)"
    r"(?=[.,:;!\n]|$| (?:who|that|for|in|at|on|with) )"
    r"|你是一?[个名位]?(\w{2,12})(?=[。，,.！\n]|$)"
)
_ASKING_PREFIX = re.compile(r"^(?:ask|call|consult|delegate_to|run)_")


@dataclass(slots=True, eq=False)
class Scope:
    """A part of the span tree that belongs to one agent."""

    agent: str
    node: Node
    outer: "Scope | None" = None
    tool: Node | None = None
    """The outer agent's tool span that this scope works inside."""
    steps: list[Node] = field(default_factory=list)
    inside_tool: set[Node] = field(default_factory=set)
    """Its model calls that a tool made for itself, outside the agent's own conversation."""
    role: str | None = None

    @property
    def has_span(self) -> bool:
        return self.node.kind == "agent"


def find_scopes(nodes: list[Node], workflow: str) -> dict[Node, Scope]:
    """The scope of every node that lies in one."""
    scopes: dict[Node, Scope] = {}
    context: dict[Node | None, tuple[Scope | None, Node | None]] = {None: (None, None)}
    unnamed = _Unnamed(nodes, workflow)
    for node in nodes:
        scope, tool = context[node.parent]
        if node.agent and _opens_scope(node, scope, tool):
            scope, tool = Scope(node.agent, node, scope, tool), None
        own = scope
        if node.kind == "model" and (scope is None or tool is not None):
            own = unnamed.scope_of(node, scope, tool)
        elif node.tool and tool and tool.tool and tool.tool.name == node.tool.name:
            # A second instrumentor's span of the same call.
            node.kind, node.tool = "other", None
        if own:
            scopes[node] = own
            _add(own, node)
        if node.tool and node.tool.runs_agent:
            context[node] = Scope(node.tool.runs_agent, node, scope, node), None
        else:
            context[node] = scope, node if node.tool else tool
    return scopes


def _add(scope: Scope, node: Node) -> None:
    if node.kind in ("model", "tool"):
        scope.steps.append(node)
    if role := word(node.span.attributes, ours.ROLE):
        scope.role = scope.role or role


def _opens_scope(node: Node, scope: Scope | None, tool: Node | None) -> bool:
    if scope is None:
        return True
    if node.kind == "agent":
        # Frameworks often wrap an agent in a second span of the same name.
        return node.agent != scope.agent or tool is not None or bool(scope.steps)
    enclosing: Scope | None = scope
    while enclosing and enclosing.agent != node.agent:
        enclosing = enclosing.outer
    return enclosing is None


class _Unnamed:
    """Names the agents that no span names, by what their system prompts call them."""

    def __init__(self, nodes: list[Node], workflow: str) -> None:
        self._workflow = workflow
        self._has_agents = any(node.agent for node in nodes)
        self._nodes = nodes
        self._is_team: bool | None = None
        self._in_tool: dict[Node, Scope] = {}
        self._latest: Scope | None = None

    def scope_of(self, node: Node, outer: Scope | None, tool: Node | None) -> Scope:
        persona = _persona(node)
        if tool and tool.tool and persona and not (outer and persona in map(_persona, outer.steps[:1])):
            name = _ASKING_PREFIX.sub("", tool.tool.name)
            return self._in_tool.setdefault(tool, Scope(name, tool, outer, tool))
        if outer:
            outer.inside_tool.add(node)
            return outer
        name = self._name(node, persona)
        if self._latest is None or self._latest.agent != name or self._has_agents:
            self._latest = Scope(name, node)
        return self._latest

    def _name(self, node: Node, persona: str | None) -> str:
        if self._has_agents:
            return persona or (node.parent.span.name if node.parent else self._workflow)
        if self._is_team is None:
            self._is_team = len({_persona(other) for other in self._nodes} - {None}) > 1
        return persona if persona and (self._is_team or node.parent is None) else self._workflow


def _persona(node: Node) -> str | None:
    if node.call and node.call.inputs and node.call.inputs[0].role == "system":
        match = _PERSONA.match(node.call.inputs[0].text.lstrip())
        return match and (match[1] or match[2])
    return None
