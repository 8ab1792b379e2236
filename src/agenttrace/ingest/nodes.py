"""A span together with what it means. Dialects fill this in; nothing after them reads attributes."""

from dataclasses import dataclass, field
from typing import Any, Literal

from agenttrace.ingest.messages import MessageReader
from agenttrace.model.spans import Span
from agenttrace.model.steps import Message, Request, Usage

Kind = Literal["model", "tool", "agent", "workflow", "other"]

PROMPT_CUT = "a recorded prompt was cut short; raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"
PROMPT_ON_SERVER = "the history was kept on the provider's server (previous_response_id); send it in full"


@dataclass(slots=True)
class CallRecord:
    """One span's account of a model call."""

    model: str | None = None
    provider: str | None = None
    service_tier: str | None = None
    response_id: str | None = None
    finish_reason: str | None = None
    inputs: list[Message] = field(default_factory=list)
    outputs: list[Message] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    total_tokens: int | None = None
    request: Request = field(default_factory=Request)
    gap: str | None = None
    is_embedding: bool = False

    def read_inputs(self, reader: MessageReader, value: Any) -> None:
        self.inputs, cut = reader.read(value)
        self.gap = PROMPT_CUT if cut else self.gap

    def read_outputs(self, reader: MessageReader, value: Any) -> None:
        self.outputs, _ = reader.read(value, "assistant")


@dataclass(slots=True)
class ToolRecord:
    name: str
    call_id: str | None = None
    arguments: str = ""
    result: str = ""
    runs_agent: str | None = None
    """The agent that works inside this span, where the framework gives that agent no span."""


@dataclass(slots=True, eq=False)
class Node:
    span: Span
    start_ns: int
    end_ns: int
    parent: "Node | None" = field(default=None, repr=False)
    children: list["Node"] = field(default_factory=list, repr=False)
    depth: int = 0

    kind: Kind | None = None
    """None until a dialect recognises the span. "other" keeps later dialects from guessing."""
    agent: str | None = None
    """The agent that the span is, or says that it belongs to."""
    call: CallRecord | None = None
    """On a model span; also on an agent span that states usage or settings, and on a response's fetch."""
    tool: ToolRecord | None = None
    brief: str = ""
    reply: str = ""
    """What an agent or workflow span claims went in and out."""
    error: str | None = None
    note: str | None = None
