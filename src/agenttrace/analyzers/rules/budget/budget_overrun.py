from collections import defaultdict

from agenttrace.analyzers.budget import thinking_by_call
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.budget._spend import (
    UNCOUNTED,
    most_thought,
    run_budget,
    thinking_waste,
    upper_bounds,
)
from agenttrace.analyzers.wording import counted
from agenttrace.model.findings import Finding
from agenttrace.model.results import Thinking
from agenttrace.model.run import Run
from agenttrace.model.steps import ModelCall

ESTIMATE_ERROR = 1.5
"""An estimate from text may be this many times the true count."""


@rule("budget", needs=("usage",))
def budget_overrun(run: Run, *, tolerance: float = 0.1) -> Outcomes:
    """More thinking was spent than was requested, by one call or by the run as a whole.

    Most providers treat a budget as a target, and some think even when it is zero or the effort is `none`.
    A team can also keep within the budget in every call and still spend it several times over. The tokens
    past the budget count as waste. A count that is estimated from text has to pass the budget by half.

    Stays silent on a small overshoot, and on a budget that is left to the model.

    Cannot see the thinking of calls that neither count nor show it. If their output is large enough to hide
    an overrun, the rule is listed as not checked.

    Options: `tolerance` is the share by which a budget may be passed.
    """
    yield from _of_calls(run, 1 + tolerance)
    if (budget := run_budget(run)) is not None:
        yield from _of_run(run, budget, 1 + tolerance)


def _of_calls(run: Run, margin: float) -> Outcomes:
    over: dict[str, list[tuple[ModelCall, int, int]]] = defaultdict(list)
    spent = thinking_by_call(run)
    for call, item in spent.items():
        budget = 0 if item.budget is None and item.effort == "none" else item.budget
        if budget is None:
            continue
        if item.tokens and _least_thought(item) > budget * margin:
            over[call.agent].append((call, item.tokens, budget))
        elif budget and ((most := most_thought(call, item)) is None or most > budget * margin):
            yield UNCOUNTED
    for agent, calls in over.items():
        worst, tokens, budget = max(calls, key=lambda entry: entry[1] - entry[2])
        about = "" if spent[worst].basis == "reported" else "about "
        asked = f"a budget of {budget:,}" if budget else "a request for no thinking"
        others = f" It overran in {len(calls)} calls." if len(calls) > 1 else ""
        yield Finding.at(
            worst,
            f"{agent} spent {about}{tokens:,} thinking tokens against {asked}.{others}",
            fix="The provider does not enforce this budget. Bound the call with its output limit as well.",
            waste=[thinking_waste(call, tokens - budget) for call, tokens, budget in calls],
        )


def _of_run(run: Run, budget: int, margin: float) -> Outcomes:
    spent = thinking_by_call(run)
    if sum(_least_thought(item) for item in spent.values()) <= budget * margin:
        bounds = upper_bounds(run.model_calls, spent)
        if bounds is None or sum(bounds) > budget * margin:
            yield UNCOUNTED
        return
    thinkers = {call: item.tokens for call, item in spent.items() if item.tokens}
    total = 0
    excess: dict[ModelCall, int] = {}
    for call, tokens in thinkers.items():
        total += tokens
        if total > budget:
            excess[call] = min(tokens, total - budget)
    first = next(iter(excess))
    if len(thinkers) == 1 and spent[first].budget == budget:
        return  # The call's own finding says the same.
    bases = {item.basis for item in spent.values()}
    bound = "about " if "estimated" in bases else "at least " if "unknown" in bases else ""
    yield Finding.at(
        first,
        f"The run spent {bound}{total:,} thinking tokens in {counted(len(thinkers), 'call')} against its "
        f"budget of {budget:,}, which ran out during this call of {first.agent}.",
        fix="Divide the run's budget among its calls, the planner's and the aggregator's included.",
        waste=[thinking_waste(call, tokens) for call, tokens in excess.items()],
    )


def _least_thought(item: Thinking) -> float:
    return (item.tokens or 0) / (1 if item.basis == "reported" else ESTIMATE_ERROR)
