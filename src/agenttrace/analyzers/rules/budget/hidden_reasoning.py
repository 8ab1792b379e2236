from collections import defaultdict

from agenttrace.analyzers.budget import COORDINATORS, EFFORTS, thinking_by_call
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.budget._spend import UNCOUNTED, run_budget, upper_bounds
from agenttrace.model.findings import Finding, NotChecked
from agenttrace.model.results import Thinking
from agenttrace.model.run import Run
from agenttrace.model.steps import ModelCall


@rule("budget", needs=("usage",))
def hidden_reasoning(run: Run, *, max_share: float = 0.5, min_tokens: int = 500) -> Outcomes:
    """A planner, aggregator or judge did most of the team's thinking.

    The team's result may then be one model's work, bought with tokens that a count of the workers' budgets
    leaves out. It is `info`, or a warning where the run declares a thinking budget. Agents that report no
    thinking count are assumed to have thought with all of their output.

    Stays silent on a coordinator that was deliberately given a higher effort or budget than every worker,
    unless the run declares a budget, and on a run with no workers.

    Cannot see what the thinking was about, or reasoning written as ordinary text. A run with missing spans
    is listed as not checked, since the workers' calls may be among them.

    Options: `max_share` is the part of the run's thinking that a coordinator may do. One that spent under
    `min_tokens` is never reported.
    """
    spent = thinking_by_call(run)
    leads: dict[str, list[ModelCall]] = defaultdict(list)
    workers: list[ModelCall] = []
    for call in run.model_calls:
        (leads[call.agent] if run.agents[call.agent].role in COORDINATORS else workers).append(call)
    if not leads or not workers:
        return
    agent, own = max(leads.items(), key=lambda lead: sum(spent[call].tokens or 0 for call in lead[1]))
    tokens = sum(spent[call].tokens or 0 for call in own)
    declared = bool(run_budget(run))
    if not declared and _asked_for_more([spent[call] for call in own], [spent[call] for call in workers]):
        return
    rest = upper_bounds((call for call in run.model_calls if call.agent != agent), spent)
    if rest is None or all(spent[call].tokens is None for call in own):
        if declared or any(item.tokens or item.budget or item.effort for item in spent.values()):
            yield UNCOUNTED
    elif tokens >= min_tokens and tokens > max_share * (tokens + sum(rest)):
        if not run.complete:
            yield NotChecked("some spans are missing, and their calls may have done most of the thinking")
            return
        exact = all(item.basis == "reported" for item in spent.values())
        about = "about " if any(spent[call].basis == "estimated" for call in own) else ""
        yield Finding.at(
            max(own, key=lambda call: spent[call].tokens or 0),
            f"{agent}, the {run.agents[agent].role}, spent {about}{tokens:,} thinking tokens, and the rest "
            f"of the team {'' if exact else 'at most '}{sum(rest):,}.",
            fix=f"Count {agent}'s thinking in the team's budget, or lower its effort. "
            "`agenttrace compare` shows whether one agent does as well at the same spend.",
            severity="warning" if declared else "info",
        )
    elif declared or any(item.tokens or item.budget or item.effort for item in spent.values()):
        known = sum(item.tokens or 0 for item in spent.values())
        for calls in leads.values():
            uncounted = [call for call in calls if spent[call].tokens is None]
            hidden = sum(upper_bounds(uncounted, spent) or [])
            most = hidden + sum(spent[call].tokens or 0 for call in calls)
            if hidden and most >= min_tokens and most > max_share * (known + hidden):
                yield UNCOUNTED


def _asked_for_more(lead: list[Thinking], workers: list[Thinking]) -> bool:
    def level(items: list[Thinking]) -> int:
        return max((EFFORTS.index(item.effort) for item in items if item.effort in EFFORTS), default=-1)

    def budget(items: list[Thinking]) -> int:
        return max(item.budget or 0 for item in items)

    return level(lead) > level(workers) or budget(lead) > budget(workers)
