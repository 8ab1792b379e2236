"""The things that happen in a run: model calls, tool calls and the user's messages."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class ToolRequest:
    """A model's request for a tool call. `arguments` is text as recorded, usually JSON."""

    name: str
    arguments: str = ""
    id: str | None = None


@dataclass(frozen=True, slots=True)
class Message:
    """One chat message. `role` is system, user, assistant or tool; each tool result is its own message."""

    role: str
    text: str = ""
    tool_requests: tuple[ToolRequest, ...] = ()
    tool_call_id: str | None = None
    name: str | None = None
    reasoning: str = ""
    """Visible thinking: reasoning parts and `<think>` blocks. It is not part of `text`."""


@dataclass(slots=True)
class Usage:
    """Token counts, None where the trace does not say. Input includes cache; output includes reasoning."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    """As the provider reported it."""
    reasoning_estimate: int | None = None
    """Worked out from visible text by whatever recorded the call."""

    @property
    def total_tokens(self) -> int | None:
        if self.input_tokens is None and self.output_tokens is None:
            return None
        return (self.input_tokens or 0) + (self.output_tokens or 0)


@dataclass(slots=True)
class Request:
    """What the caller asked of the model."""

    model: str | None = None
    thinking_budget: int | None = None
    effort: str | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    tools: Sequence[dict[str, Any]] = ()
    """The tools on offer, each as `{"name", "description", "parameters"}`."""


@dataclass(slots=True, eq=False, kw_only=True)
class Step:
    """Steps compare by identity, so they can be keys."""

    span_id: str
    agent: str
    index: int = 0
    """The position in `Run.steps`."""
    number: int = 0
    """The `step` that users see: the message's place in a transcript, and `index` otherwise."""
    turn: int = 0
    """The position in `Run.turns` of the turn that it belongs to."""
    start_ns: int = 0
    end_ns: int = 0
    text: str = ""
    """What the step produced: the model's visible words, the tool's result or the user's message."""
    error: str | None = None
    sources: list["Step"] = field(default_factory=list, repr=False)
    """The incoming edges of the flow graph: the earlier steps whose words first reached this agent here.

    A model call's sources include the agent's own previous call. A tool call's source is the model call
    that asked for it, and for a delegation also the step that gave the reply.
    """

    @property
    def seconds(self) -> float:
        return (self.end_ns - self.start_ns) / 1e9


@dataclass(slots=True, eq=False, kw_only=True)
class UserMessage(Step):
    """A person's message in a transcript. It belongs to the turn that answers it."""


@dataclass(slots=True, eq=False, kw_only=True)
class ModelCall(Step):
    """One request to a model, counted once however many spans describe it."""

    model: str | None = None
    provider: str | None = None
    service_tier: str | None = None
    inputs: Sequence[Message] = field(default=(), repr=False)
    """The whole prompt. Equal messages in one run are one object, so `id()` can key a cache."""
    new_inputs: Sequence[Message] = field(default=(), repr=False)
    """The part of the prompt that this turn had not seen or said before. Reading only these is linear."""
    tool_requests: Sequence[ToolRequest] = ()
    reasoning: str = ""
    usage: Usage = field(default_factory=Usage)
    request: Request = field(default_factory=Request)
    finish_reason: str | None = None
    """`length` for every provider's way of saying that the output was cut off."""
    cost_usd: float | None = None
    output_cost_usd: float | None = None
    """The part of `cost_usd` that paid for output."""
    cache_savings_usd: float | None = None
    input_gap: str | None = None
    """Why the prompt cannot prove that something was absent from it. None if it was recorded whole."""


@dataclass(slots=True, eq=False, kw_only=True)
class ToolCall(Step):
    """One tool execution. `text` is its result."""

    name: str
    arguments: str = ""
    call_id: str | None = None
    delegate: str | None = None
    """The agent that this call ran or passed control to. Its result is then a reply, not a source."""
    is_answer: bool = False
    """True for a tool whose only job is to return the agent's answer."""
    has_span: bool = True
    """False where only the messages show the call. `span_id` is then that of the call that asked for it."""

    @property
    def is_work(self) -> bool:
        """Whether the call reached outside the team, rather than passing words within it."""
        return self.delegate is None and not self.is_answer
