"""What an audit keeps of a run: small, plain data that can be cached and sent between processes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, Self, TypeVar

from agenttrace.model.findings import Finding, NotChecked, Suspect

Basis = Literal["reported", "estimated", "unknown"]
Fate = Literal["never found", "lost", "changed", "dropped at the end", "delivered", "unknown"]
Number = TypeVar("Number", int, float)


def known_sum(values: Iterable[Number | None]) -> Number | None:
    """The sum of the values that are known, or None if none is."""
    known = [value for value in values if value is not None]
    return sum(known) if known else None


@dataclass(slots=True)
class Totals:
    spans: int = 0
    llm_calls: int = 0
    tool_calls: int = 0
    errors: int = 0
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost_usd: float | None = None
    unpriced_calls: int = 0

    @classmethod
    def of(cls, parts: Iterable["Totals"]) -> Self:
        parts = list(parts)
        return cls(
            spans=sum(part.spans for part in parts),
            llm_calls=sum(part.llm_calls for part in parts),
            tool_calls=sum(part.tool_calls for part in parts),
            errors=sum(part.errors for part in parts),
            input_tokens=known_sum(part.input_tokens for part in parts),
            cached_tokens=known_sum(part.cached_tokens for part in parts),
            output_tokens=known_sum(part.output_tokens for part in parts),
            reasoning_tokens=known_sum(part.reasoning_tokens for part in parts),
            cost_usd=known_sum(part.cost_usd for part in parts),
            unpriced_calls=sum(part.unpriced_calls for part in parts),
        )

    @property
    def tokens(self) -> int | None:
        return known_sum((self.input_tokens, self.output_tokens))


@dataclass(slots=True)
class AgentResult:
    name: str
    role: str
    llm_calls: int
    tool_calls: int
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None


@dataclass(slots=True)
class Thinking:
    """Requested against actual thinking, for one call."""

    budget: int | None = None
    effort: str | None = None
    tokens: int | None = None
    basis: Basis = "unknown"
    visible_tokens: int | None = None
    """An estimate from the thinking text that the trace shows."""


@dataclass(slots=True)
class CallResult:
    span_id: str
    agent: str
    model: str | None
    seconds: float
    input_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None
    max_tokens: int | None
    finish_reason: str | None
    thinking: Thinking
    cost_usd: float | None
    cache_savings_usd: float | None


@dataclass(slots=True)
class HandoffResult:
    sender: str
    receiver: str
    kind: str


@dataclass(slots=True)
class EdgeResult:
    """What crossed from one agent to another in one run, over the handoffs that could be checked."""

    sender: str
    receiver: str
    handoffs: int = 0
    lossy_handoffs: int = 0
    needed_facts: int = 0
    lost_facts: int = 0
    source_chars: int = 0
    """The size of what the sender had read from its tools."""
    passed_chars: int = 0


@dataclass(slots=True)
class Hop:
    """One place on a fact's way to the answer."""

    agent: str
    span_id: str
    place: str
    """Such as "question", "tool result", "reply", "model input" or "answer"."""
    state: Literal["held", "changed", "missing"]
    quote: str
    mark: str = ""


@dataclass(slots=True)
class FactPath:
    fact: str
    fate: Fate
    agent: str | None = None
    """Who lost, changed or dropped it."""
    hops: list[Hop] = field(default_factory=list)


@dataclass(slots=True)
class Timing:
    critical_path: list[str] = field(default_factory=list)
    """Span ids, in order."""
    critical_seconds: float | None = None
    saved_by_parallelism_seconds: float | None = None


@dataclass(slots=True)
class WasteTotal:
    tokens: int | None = None
    cost_usd: float | None = None
    seconds: float | None = None


@dataclass(slots=True, kw_only=True)
class RunResult:
    id: str
    source: str
    trace_ids: list[str]
    workflow: str
    version: str | None
    start_ns: int | None
    """None for a transcript, which has no clock."""
    seconds: float | None
    complete: bool
    sampled: bool
    has_content: bool
    shape: str
    question: str
    """An excerpt, as is `answer`."""
    answer: str
    task_id: str | None
    variant: str | None
    score: float | None
    gold: str | None
    thinking_budget: int | None
    failed_by: Literal["score", "error", "alarm"] | None
    """How the run was judged to have failed, or None if it did not."""
    totals: Totals
    agents: list[AgentResult]
    calls: list[CallResult]
    handoffs: list[HandoffResult]
    edges: list[EdgeResult]
    gold_path: FactPath | None
    timing: Timing
    findings: list[Finding]
    """Worst first."""
    waste: WasteTotal
    suspects: list[Suspect]
    not_checked: list[NotChecked]
    notes: list[str]

    @property
    def alarms(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_alarm]


@dataclass(frozen=True, slots=True)
class Label:
    """What a scores table says of one run. It overrides the run's own attributes."""

    task_id: str | None = None
    variant: str | None = None
    score: float | None = None
    gold: str | None = None
