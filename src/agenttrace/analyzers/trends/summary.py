"""All that a trend needs of one run. Its calls are summed, apart from what a percentile needs of each."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from math import fsum
from typing import Literal, TypeVar

from msgspec import Struct

from agenttrace.model.findings import Finding, NotChecked
from agenttrace.model.results import CallResult, RunResult, known_sum

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
Scope = Literal["call", "run"]


class _Compact(Struct, array_like=True, gc=False):
    """A report decodes millions of these."""


class Spend(_Compact):
    """Of a run, or of some of its calls."""

    llm_calls: int
    unpriced_calls: int
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    seconds: list[float]
    """The run's, or each call's."""


class Budgets(_Compact):
    """Thinking budgets. Those with no count to set against them are in neither sum of tokens."""

    budgets: int = 0
    unknown: int = 0
    over: int = 0
    requested_tokens: int = 0
    spent_tokens: int = 0
    estimated: bool = False


class Effort(_Compact):
    """The calls to one model at one effort level."""

    thinking_tokens: list[int | None]
    estimated: bool
    cost_usd: float | None


class RunSummary(_Compact):
    """A name is empty where the trace gives none."""

    id: str
    start_ns: int | None
    workflow: str
    version: str
    failed_by: Literal["score", "error", "alarm"] | None
    scored: bool
    complete: bool
    sampled: bool
    has_content: bool
    spend: Spend
    priced_tokens: int
    cached_tokens: int | None
    cache_savings_usd: float | None
    calls: dict[tuple[str, str, str], Spend]
    """By agent, role and model."""
    agent_tokens: dict[str, int]
    budgets: dict[tuple[Scope, str], Budgets]
    """The run's own by its workflow, and its calls' by their agent."""
    efforts: dict[tuple[str, str], Effort]
    """By model and level."""
    edges: list[tuple[str, str, int, int]]
    """Sender, receiver, handoffs that were checked, and those that were lossy."""
    alarms: list[Finding]
    unchecked: dict[str, list[str]]
    """The rules that could not decide, by the reason."""


def summary_of(run: RunResult) -> RunSummary:
    totals, roles = run.totals, {agent.name: agent.role for agent in run.agents}
    alike = grouped(run.calls, lambda call: (call.agent, roles.get(call.agent, ""), call.model or ""))
    levels = grouped(run.calls, lambda call: (call.model or "", call.thinking.effort or ""))
    tokens = {agent.name: (agent.input_tokens or 0) + (agent.output_tokens or 0) for agent in run.agents}
    return RunSummary(
        id=run.id,
        start_ns=run.start_ns,
        workflow=run.workflow,
        version=run.version or "",
        failed_by=run.failed_by,
        scored=run.score is not None,
        complete=run.complete,
        sampled=run.sampled,
        has_content=run.has_content,
        spend=Spend(
            totals.llm_calls,
            totals.unpriced_calls,
            totals.input_tokens,
            totals.output_tokens,
            totals.cost_usd,
            [] if run.seconds is None else [run.seconds],
        ),
        priced_tokens=_priced_tokens(run),
        cached_tokens=totals.cached_tokens,
        cache_savings_usd=exact_sum(call.cache_savings_usd for call in run.calls),
        calls={key: _spend(calls) for key, calls in alike.items()},
        agent_tokens={agent: used for agent, used in tokens.items() if used > 0},
        budgets=_budgets(run),
        efforts={(model, level): _effort(calls) for (model, level), calls in levels.items() if level},
        edges=[(edge.sender, edge.receiver, edge.handoffs, edge.lossy_handoffs) for edge in run.edges],
        alarms=run.alarms,
        unchecked=rules_by_reason(run.not_checked),
    )


def rules_by_reason(not_checked: Iterable[NotChecked]) -> dict[str, list[str]]:
    by_reason = grouped(not_checked, lambda item: item.reason)
    return {reason: [item.rule for item in items] for reason, items in by_reason.items()}


def exact_sum(amounts: Iterable[float | None]) -> float | None:
    """The sum of the known amounts. Unlike `sum`, it is the same in any order."""
    known = [amount for amount in amounts if amount is not None]
    return fsum(known) if known else None


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def _spend(calls: Sequence[CallResult]) -> Spend:
    return Spend(
        llm_calls=len(calls),
        unpriced_calls=sum(call.cost_usd is None for call in calls),
        input_tokens=known_sum(call.input_tokens for call in calls),
        output_tokens=known_sum(call.output_tokens for call in calls),
        cost_usd=exact_sum(call.cost_usd for call in calls),
        seconds=[call.seconds for call in calls],
    )


def _priced_tokens(run: RunResult) -> int:
    priced = (call for call in run.calls if call.cost_usd is not None)
    return sum((call.input_tokens or 0) + (call.output_tokens or 0) for call in priced)


def _effort(calls: Sequence[CallResult]) -> Effort:
    return Effort(
        thinking_tokens=[call.thinking.tokens for call in calls],
        estimated=_any_estimated(calls),
        cost_usd=exact_sum(call.cost_usd for call in calls),
    )


def _budgets(run: RunResult) -> dict[tuple[Scope, str], Budgets]:
    found: dict[tuple[Scope, str], Budgets] = defaultdict(Budgets)
    if (budget := run.thinking_budget or 0) > 0:
        _count_budget(found["run", run.workflow], budget, run.calls)
    for call in run.calls:
        if (budget := call.thinking.budget or 0) > 0:
            _count_budget(found["call", call.agent], budget, [call])
    return dict(found)


def _count_budget(total: Budgets, budget: int, calls: Sequence[CallResult]) -> None:
    """What the calls spent is unknown if that of any one is."""
    total.budgets += 1
    if not calls or any(call.thinking.tokens is None for call in calls):
        total.unknown += 1
        return
    spent = sum(call.thinking.tokens or 0 for call in calls)
    total.over += spent > budget
    total.requested_tokens += budget
    total.spent_tokens += spent
    total.estimated |= _any_estimated(calls)


def _any_estimated(calls: Iterable[CallResult]) -> bool:
    return any(call.thinking.basis == "estimated" for call in calls)
