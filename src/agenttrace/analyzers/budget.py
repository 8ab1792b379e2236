"""Requested against actual thinking: for one call, and summed by agent, run, model and effort level."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Self

from agenttrace.model.results import Basis, CallResult, RunResult, Thinking, known_sum
from agenttrace.model.run import Run, per_run
from agenttrace.model.steps import ModelCall

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
THINKING_EFFORTS = frozenset(EFFORTS[EFFORTS.index("medium") :])
"""The levels at which no thinking at all is a surprise."""

COORDINATORS = frozenset({"planner", "orchestrator", "aggregator", "judge"})
"""The roles that direct or combine the work of others."""

UNKNOWN_MODEL = "unknown model"
MIN_PEERS = 5
OUTLIER_FACTOR = 10
OUTLIER_MIN_TOKENS = 2000


def estimate_tokens(text: str) -> int:
    """A rough count, without a tokenizer. Counting bytes keeps it fair to scripts such as Chinese."""
    return (len(text.encode(errors="replace")) + 3) // 4


def thinking(call: ModelCall) -> Thinking:
    usage, request = call.usage, call.request
    visible = estimate_tokens(call.reasoning) if call.reasoning.strip() else None
    estimate = usage.reasoning_estimate or visible
    basis: Basis
    # Some servers fill in a zero that they never counted, beside thinking that is there to read.
    if usage.reasoning_tokens or (usage.reasoning_tokens == 0 and not estimate):
        tokens, basis = usage.reasoning_tokens, "reported"
    elif estimate:
        tokens, basis = min(estimate, usage.output_tokens or estimate), "estimated"
    else:
        tokens, basis = None, "unknown"
    # A negative budget leaves the amount to the model.
    budget = request.thinking_budget if (request.thinking_budget or 0) >= 0 else None
    return Thinking(budget, request.effort.lower() if request.effort else None, tokens, basis, visible)


@per_run
def thinking_by_call(run: Run) -> dict[ModelCall, Thinking]:
    return {call: thinking(call) for call in run.model_calls}


@dataclass(slots=True)
class ThinkingUse:
    """What a group of calls asked for and spent. A sum is None where no call says."""

    name: str
    calls: int
    requested: int | None
    """The sum of the calls' budgets or, for a run that declares one, the run's."""
    efforts: list[str]
    reported: int | None
    estimated: int | None
    """Of the calls that reported no count."""
    unknown_calls: int
    visible: int | None
    utilisation: float | None
    """Spent over requested, among the calls where both are known."""
    cost_usd: float | None
    """Of the calls as a whole, not only of their thinking."""

    @classmethod
    def of(cls, name: str, calls: Sequence[CallResult]) -> Self:
        items = [call.thinking for call in calls]
        both = [(item.tokens, item.budget) for item in items if item.budget and item.tokens is not None]
        return cls(
            name=name,
            calls=len(calls),
            requested=known_sum(item.budget for item in items),
            efforts=sorted({item.effort for item in items if item.effort}, key=_effort_order),
            reported=known_sum(item.tokens for item in items if item.basis == "reported"),
            estimated=known_sum(item.tokens for item in items if item.basis == "estimated"),
            unknown_calls=sum(item.tokens is None for item in items),
            visible=known_sum(item.visible_tokens for item in items),
            utilisation=sum(spent for spent, _ in both) / sum(asked for _, asked in both) if both else None,
            cost_usd=known_sum(call.cost_usd for call in calls),
        )

    @property
    def tokens(self) -> int | None:
        """A lower bound where `unknown_calls` is not zero."""
        return known_sum((self.reported, self.estimated))

    @property
    def basis(self) -> Basis:
        """The basis of `tokens`."""
        if self.tokens is None:
            return "unknown"
        return "reported" if self.estimated is None else "estimated"


def by_agent(calls: Iterable[CallResult]) -> list[ThinkingUse]:
    return _grouped(calls, lambda call: call.agent)


def by_model(calls: Iterable[CallResult]) -> list[ThinkingUse]:
    return _grouped(calls, lambda call: call.model or UNKNOWN_MODEL)


def of_run(run: RunResult) -> ThinkingUse:
    """Against the run's own budget if it declares one; utilisation is then unknown if any spend is."""
    use = ThinkingUse.of(run.id, run.calls)
    if run.thinking_budget is not None and run.thinking_budget >= 0:
        use.requested, use.utilisation = run.thinking_budget, None
        if use.requested and use.tokens is not None and run.complete and not use.unknown_calls:
            use.utilisation = use.tokens / use.requested
    return use


@dataclass(slots=True)
class EffortSpend:
    """What one effort level bought on one model."""

    model: str
    effort: str
    use: ThinkingUse
    median_tokens: float | None
    bought_nothing: bool
    """A level of medium or above, at which most calls were counted and none of those thought."""
    outliers: list[CallResult] = field(default_factory=list)
    """Calls that thought far more than the others at this model and level, the largest first."""


def by_effort(calls: Iterable[CallResult]) -> list[EffortSpend]:
    """One row for each model and level that was requested, from the lowest level to the highest."""
    groups: dict[tuple[str, str], list[CallResult]] = defaultdict(list)
    for call in calls:
        if call.thinking.effort:
            groups[call.model or UNKNOWN_MODEL, call.thinking.effort].append(call)
    rows = []
    for (model, effort), members in groups.items():
        counts = [call.thinking.tokens for call in members if call.thinking.tokens is not None]
        limit = outlier_limit(counts)
        outliers = [call for call in members if limit is not None and (call.thinking.tokens or 0) > limit]
        rows.append(
            EffortSpend(
                model=model,
                effort=effort,
                use=ThinkingUse.of(f"{model} {effort}", members),
                median_tokens=median(counts) if counts else None,
                bought_nothing=bought_nothing(effort, [call.thinking.tokens for call in members]),
                outliers=sorted(outliers, key=lambda call: -(call.thinking.tokens or 0)),
            )
        )
    return sorted(rows, key=lambda row: (row.model, _effort_order(row.effort)))


def bought_nothing(effort: str, counts: Sequence[int | None]) -> bool:
    """`counts` are the thinking counts of the calls at one model and level."""
    return effort in THINKING_EFFORTS and not any(counts) and counts.count(0) > counts.count(None)


def outlier_limit(counts: Sequence[int]) -> float | None:
    """The count above which a call stands out from these peers, or None if they are too few to say."""
    # Calls that did not think would pull the median to zero, and make every other call stand out.
    thought = [count for count in counts if count]
    return max(OUTLIER_FACTOR * median(thought), OUTLIER_MIN_TOKENS) if len(thought) >= MIN_PEERS else None


def _grouped(calls: Iterable[CallResult], key: Callable[[CallResult], str]) -> list[ThinkingUse]:
    groups: dict[str, list[CallResult]] = defaultdict(list)
    for call in calls:
        groups[key(call)].append(call)
    return [ThinkingUse.of(name, members) for name, members in groups.items()]


def _effort_order(effort: str) -> tuple[int, str]:
    return (EFFORTS.index(effort) if effort in EFFORTS else len(EFFORTS), effort)
