"""Raw telemetry, the same whatever file or store it came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Attributes = Mapping[str, Any]
"""Values are plain Python: str, int, float, bool, None, or lists and dicts of them."""


class SpanKey(NamedTuple):
    trace_id: str
    span_id: str


@dataclass(slots=True)
class Event:
    name: str
    time_ns: int
    attributes: Attributes


@dataclass(slots=True)
class Span:
    """Ids are lower-case hex where the source used OpenTelemetry ids, and the source's own otherwise."""

    trace_id: str
    span_id: str
    parent_id: str | None
    name: str
    start_ns: int
    end_ns: int
    attributes: Attributes
    failed: bool = False
    status_message: str = ""
    events: Sequence[Event] = ()
    links: Sequence[SpanKey] = ()
    resource: Attributes = field(default_factory=dict)
    scope: str = ""
    trace_state: str = ""
    dropped: int = 0
    """How many attributes and events the SDK discarded."""
    source: str = ""
    """The file or store that the span was read from."""

    @property
    def key(self) -> SpanKey:
        return SpanKey(self.trace_id, self.span_id)


@dataclass(slots=True)
class LogRecord:
    """A log record that belongs to a span. Some instrumentors put messages here and not on the span."""

    trace_id: str
    span_id: str
    name: str
    time_ns: int
    attributes: Attributes
    body: Any = None


@dataclass(slots=True)
class Transcript:
    """A chat log with no spans: OpenAI-style message objects, as they were written."""

    messages: Sequence[Mapping[str, Any]]
    question: str | None = None
    instructions: Mapping[str, str] = field(default_factory=dict)
    source: str = ""


@dataclass(frozen=True, slots=True)
class Skipped:
    """Input that could not be read."""

    source: str
    line: int | None
    reason: str

    def __str__(self) -> str:
        where = self.source if self.line is None else f"{self.source}, line {self.line}"
        return f"{where}: {self.reason}"


@dataclass(slots=True)
class Telemetry:
    """All that was read from some input."""

    spans: list[Span] = field(default_factory=list)
    logs: list[LogRecord] = field(default_factory=list)
    transcripts: list[Transcript] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    def extend(self, other: "Telemetry") -> None:
        self.spans += other.spans
        self.logs += other.logs
        self.transcripts += other.transcripts
        self.skipped += other.skipped
