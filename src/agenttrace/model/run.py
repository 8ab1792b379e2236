"""A run: one piece of work by a team, rebuilt from its spans. Analyzers see nothing else."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Literal, TypeVar

from agenttrace.model.steps import ModelCall, Step, ToolCall

Shape = Literal[
    "single", "sequential", "parallel", "orchestrator", "debate", "ensemble", "review loop", "group chat"
]
T = TypeVar("T")


@dataclass(slots=True, eq=False)
class Agent:
    name: str
    role: str = "worker"
    """Planner, worker, aggregator, judge or reviewer when inferred; any word when declared."""
    role_declared: bool = False
    instructions: str = ""
    """Its system prompt."""
    may_be_several: bool = False
    """True where no span names it, and its calls belong to conversations with different instructions."""


@dataclass(slots=True, eq=False)
class Turn:
    """One agent's stretch of work, from being handed something to handing something on."""

    index: int
    agent: str
    span_id: str
    start_ns: int = 0
    end_ns: int = 0
    parent: "Turn | None" = field(default=None, repr=False)
    """The turn that delegated to this one and waits for its reply."""
    steps: list[Step] = field(default_factory=list, repr=False)
    """Its own steps, without those of the agents that it delegated to."""
    brief: str = ""
    """What it was asked: the user-role text of its first prompt."""
    reply: str = ""
    """Its last words, as it wrote them."""
    reply_step: Step | None = field(default=None, repr=False)

    @property
    def model_calls(self) -> list[ModelCall]:
        return [step for step in self.steps if isinstance(step, ModelCall)]

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [step for step in self.steps if isinstance(step, ToolCall)]


@dataclass(slots=True, eq=False)
class Handoff:
    """Words, or control, passing from one agent to another."""

    sender: Turn
    receiver: Turn
    kind: Literal["brief", "reply"]
    """A brief asks for work. A reply passes results on, back to whoever asked or forward to the next."""
    text: str = ""
    """The sender's words."""
    received: str = ""
    """The prompt message that carried them. This, not `text`, is what the receiver got."""
    source: Step | None = None
    """The sender's step that wrote the words."""
    target: ModelCall | None = None
    """The receiver's first model call after the handoff."""
    keep: Sequence[str] = ()
    """Facts that the user's code declared must survive this handoff."""
    gap: str | None = None
    """Why the trace cannot prove that something was absent from what arrived. None if it can."""


@dataclass(frozen=True, slots=True)
class Failure:
    """An error, at the span where it began."""

    span_id: str
    agent: str | None
    message: str
    fatal: bool
    """Whether it reached the root of the run."""


@dataclass(slots=True, eq=False, kw_only=True)
class Run:
    id: str
    source: str = ""
    trace_ids: Sequence[str] = ()
    workflow: str = ""
    start_ns: int = 0
    end_ns: int = 0
    span_count: int = 0
    is_transcript: bool = False
    """A transcript has no clocks or usage, and its prompts are taken to be all that was said so far."""
    complete: bool = True
    """False where the root or a parent span is missing."""
    sampled: bool = False
    shape: Shape = "single"

    agents: dict[str, Agent] = field(default_factory=dict)
    turns: list[Turn] = field(default_factory=list, repr=False)
    steps: list[Step] = field(default_factory=list, repr=False)
    """In the order that they started."""
    model_calls: list[ModelCall] = field(default_factory=list, repr=False)
    tool_calls: list[ToolCall] = field(default_factory=list, repr=False)
    handoffs: list[Handoff] = field(default_factory=list, repr=False)
    failures: list[Failure] = field(default_factory=list)

    question: str = ""
    answer: str = ""
    answer_step: Step | None = field(default=None, repr=False)

    task_id: str | None = None
    variant: str | None = None
    score: float | None = None
    gold: str | None = None
    thinking_budget: int | None = None
    versions: dict[str, dict[str, str]] = field(default_factory=dict)
    """Service name to each `service.version` seen, and the id of a span that carried it."""
    notes: list[str] = field(default_factory=list)
    """What was repaired or could not be trusted while reading."""
    memo: dict[object, Any] = field(default_factory=dict, repr=False)

    @property
    def seconds(self) -> float | None:
        return None if self.is_transcript else (self.end_ns - self.start_ns) / 1e9

    @property
    def has_content(self) -> bool:
        return any(call.inputs or call.text for call in self.model_calls)


def per_run(compute: Callable[[Run], T]) -> Callable[[Run], T]:
    """Compute once for each run, so that rules can share work and stay plain functions."""

    @wraps(compute)
    def cached(run: Run) -> T:
        if compute not in run.memo:
            run.memo[compute] = compute(run)
        value: T = run.memo[compute]
        return value

    return cached
