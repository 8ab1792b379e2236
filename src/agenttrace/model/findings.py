"""What rules report."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from agenttrace.model.steps import ModelCall, Step

Severity = Literal["info", "warning", "error"]
SEVERITY_RANK: dict[Severity, int] = {"info": 0, "warning": 1, "error": 2}
QUOTE_CHARS = 280


@dataclass(frozen=True, slots=True)
class Evidence:
    """A verbatim quote from the trace, with `…` for a cut."""

    span_id: str
    quote: str
    label: str = ""
    """Whose words these are, such as "tool result" or "reply to planner"."""
    mark: str = ""
    """The part of the quote that matters, which reports highlight."""

    @classmethod
    def of(cls, step: Step, text: str, label: str = "", mark: str = "") -> Self:
        """Quote `text`, which belongs to `step`, cut down to the part around `mark`."""
        return cls(step.span_id, excerpt(text, mark), label, mark)


@dataclass(frozen=True, slots=True)
class Waste:
    """What one span spent for nothing. None is unknown."""

    span_id: str
    tokens: int | None = None
    cost_usd: float | None = None
    seconds: float | None = None

    @classmethod
    def of(cls, step: Step) -> Self:
        """All that the step spent."""
        seconds = step.seconds or None
        if isinstance(step, ModelCall):
            return cls(step.span_id, step.usage.total_tokens, step.cost_usd, seconds)
        return cls(step.span_id, seconds=seconds)


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """One cause. A rule leaves `rule` empty, and `mast` too unless it differs from the rule's own."""

    message: str
    fix: str = ""
    severity: Severity = "warning"
    agent: str | None = None
    span_id: str | None = None
    step: int | None = None
    evidence: Sequence[Evidence] = ()
    waste: Sequence[Waste] = ()
    fact: str | None = None
    """The value that was lost, changed or made up."""
    receiver: str | None = None
    """For a fault on a handoff, the agent at its other end."""
    rule: str = ""
    mast: str | None = None
    origin: Literal["rule", "judge"] = "rule"

    @classmethod
    def at(
        cls,
        step: Step,
        message: str,
        *,
        fix: str = "",
        severity: Severity = "warning",
        evidence: Iterable[Evidence] = (),
        waste: Iterable[Waste] = (),
        fact: str | None = None,
        receiver: str | None = None,
        mast: str | None = None,
    ) -> Self:
        """A finding that shows at `step` and blames its agent."""
        return cls(
            message=message,
            fix=fix,
            severity=severity,
            agent=step.agent,
            span_id=step.span_id,
            step=step.number,
            evidence=tuple(evidence),
            waste=tuple(waste),
            fact=fact,
            receiver=receiver,
            mast=mast,
        )

    @property
    def is_alarm(self) -> bool:
        return self.severity != "info"


@dataclass(frozen=True, slots=True)
class NotChecked:
    """The trace holds too little for a rule to decide. `reason` also says how to record what is missing."""

    reason: str
    rule: str = ""


@dataclass(frozen=True, slots=True)
class Suspect:
    agent: str
    span_id: str
    step: int
    why: str


def excerpt(text: str, around: str = "", limit: int = QUOTE_CHARS) -> str:
    """Cut `text` to about `limit` characters, keeping the first occurrence of `around` in view."""
    text = text.strip()
    if len(text) <= limit:
        return text
    centre = max(text.find(around), 0) + min(len(around), limit) // 2
    start = min(max(centre - limit // 2, 0), len(text) - limit)
    end = start + limit
    return ("…" if start else "") + text[start:end].strip() + ("…" if end < len(text) else "")
