"""What the budget rules share: bounds on a call's thinking, and ways to report it."""

from collections import defaultdict
from collections.abc import Iterable

from agenttrace.analyzers.budget import UNKNOWN_MODEL, thinking_by_call
from agenttrace.model.findings import NotChecked, Waste
from agenttrace.model.results import Thinking
from agenttrace.model.run import Run, per_run
from agenttrace.model.steps import ModelCall

UNCOUNTED = NotChecked(
    "some calls report no thinking count; record gen_ai.usage.reasoning.output_tokens, "
    "which `agenttrace run` does wherever the provider gives it"
)


def run_budget(run: Run) -> int | None:
    """The budget that the run declares. A negative one leaves the amount to the model."""
    return run.thinking_budget if (run.thinking_budget or 0) >= 0 else None


def most_thought(call: ModelCall, thinking: Thinking) -> int | None:
    """The most that a call can have thought. Visible thinking may be a summary; output includes it all."""
    if thinking.basis == "reported":
        return thinking.tokens
    # A request that was refused produced nothing.
    return 0 if call.error and call.usage.output_tokens is None else call.usage.output_tokens


def upper_bounds(calls: Iterable[ModelCall], spent: dict[ModelCall, Thinking]) -> list[int] | None:
    """`most_thought` of each call, or None if one of them has no bound."""
    bounds = [most_thought(call, spent[call]) for call in calls]
    known = [bound for bound in bounds if bound is not None]
    return known if len(known) == len(bounds) else None


def thinking_waste(call: ModelCall, tokens: int) -> Waste:
    """Some of a call's thinking, at the price of its output."""
    output, price = call.usage.output_tokens, call.output_cost_usd
    return Waste(
        call.span_id, tokens, price * min(tokens / output, 1) if output and price is not None else None
    )


@per_run
def by_level(run: Run) -> dict[tuple[str, str], list[ModelCall]]:
    """The calls that asked for an effort level, by model and level."""
    groups: dict[tuple[str, str], list[ModelCall]] = defaultdict(list)
    for call, thinking in thinking_by_call(run).items():
        if thinking.effort and not call.error:
            groups[call.model or UNKNOWN_MODEL, thinking.effort].append(call)
    return groups
