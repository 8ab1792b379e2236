from collections import defaultdict

from agenttrace.analyzers.budget import thinking_by_call
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.budget._spend import UNCOUNTED, run_budget, upper_bounds
from agenttrace.analyzers.wording import counted, listed
from agenttrace.model.findings import Finding, NotChecked
from agenttrace.model.run import Run
from agenttrace.model.steps import ModelCall

_FIX = "Compare runs by the thinking that they spent, not by their budget. Raising it will change nothing."


@rule("budget", needs=("usage",))
def budget_underspent(run: Run, *, min_share: float = 0.25, warning_share: float = 0.1) -> Outcomes:
    """Far less thinking was spent than was requested.

    A budget is a request, and models often use a small part of it. That costs nothing, but two runs with the
    same budget then did not spend the same. The rule checks the run's declared budget if there is one, and
    otherwise each agent's calls. It is `info`, except where several calls together leave nearly all of the
    run's budget unused. Where the provider gives no thinking count, the output count is the upper bound.

    Stays silent on an agent that made use of its budget in any one call, and on a short visible summary of
    thinking that may have been long.

    Cannot see a budget that was not recorded. For effort levels, see `effort-unused`.

    Options: `min_share` is the part of a budget that counts as using it. Below `warning_share` of the run's
    budget, the finding is a warning.
    """
    budget = run_budget(run)
    if not budget:
        yield from _of_calls(run, min_share)
        return
    spent = thinking_by_call(run)
    bounds = upper_bounds(run.model_calls, spent)
    if bounds is not None and sum(bounds) < min_share * budget:
        if not run.complete:
            yield NotChecked("some spans are missing, and their calls may have spent the rest of the budget")
            return
        exact = all(item.basis == "reported" for item in spent.values())
        yield Finding.at(
            run.model_calls[0],
            f"The run's {counted(len(bounds), 'call')} spent {_share(sum(bounds), budget, exact)}.",
            fix=_FIX,
            severity="warning" if len(bounds) > 1 and sum(bounds) < warning_share * budget else "info",
        )
    elif _undecided(run, run.model_calls) and sum(i.tokens or 0 for i in spent.values()) < min_share * budget:
        yield UNCOUNTED


def _of_calls(run: Run, min_share: float) -> Outcomes:
    spent = thinking_by_call(run)
    groups: dict[tuple[str, int], list[ModelCall]] = defaultdict(list)
    for call, item in spent.items():
        if item.budget and not call.error:
            groups[call.agent, item.budget].append(call)
    idle: list[ModelCall] = []
    used = requested = 0
    for (_, budget), calls in groups.items():
        bounds = upper_bounds(calls, spent)
        if bounds is not None and max(bounds) < min_share * budget:
            idle += calls
            used += sum(bounds)
            requested += budget * len(calls)
        elif _undecided(run, calls) and max(spent[call].tokens or 0 for call in calls) < min_share * budget:
            yield UNCOUNTED
    if idle:
        exact = all(spent[call].basis == "reported" for call in idle)
        yield Finding.at(
            max(idle, key=lambda call: spent[call].budget or 0),
            f"In {counted(len(idle), 'call')}, {listed(call.agent for call in idle)} "
            f"spent {_share(used, requested, exact)}.",
            fix=_FIX,
            severity="info",
        )


def _undecided(run: Run, calls: list[ModelCall]) -> bool:
    return any(thinking_by_call(run)[call].basis != "reported" and not call.error for call in calls)


def _share(used: int, requested: int, exact: bool) -> str:
    bound = "" if exact else "at most "
    return f"{bound}{used:,} of the {requested:,} thinking tokens requested ({used / requested:.0%})"
