from agenttrace.analyzers.budget import COORDINATORS, thinking_by_call
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.budget._spend import UNCOUNTED, most_thought, run_budget
from agenttrace.analyzers.wording import listed
from agenttrace.model.findings import Finding
from agenttrace.model.results import Thinking
from agenttrace.model.run import Run
from agenttrace.model.steps import ModelCall


@rule("budget", needs=("usage",))
def budget_starved(run: Run, *, tolerance: float = 0.05, min_workers: int = 2) -> Outcomes:
    """The budget was split so thinly that workers ran into their caps.

    A worker is at its cap when its thinking stopped right at its budget, or when it had a budget and its
    output was cut off. Its reasoning then ended because the tokens did, not because it had finished. The
    rule fires where that happened to at least half of the workers that had a budget.

    Stays silent on one worker with a hard subtask among others that had room, and on workers that went well
    past their budget, which is `budget-overrun`.

    Cannot see whether more thinking would have changed the answer. `agenttrace experiment` measures that.

    Options: `tolerance` is how near to its budget a call must stop. `min_workers` is how many must do so.
    """
    spent = thinking_by_call(run)
    shared = run_budget(run)
    budgeted = [call for call, item in spent.items() if item.budget or (shared and item.budget is None)]
    workers = [call for call in budgeted if run.agents[call.agent].role not in COORDINATORS]
    turns = {call.turn for call in workers}
    needed = max(min_workers, len(turns) / 2, 1)
    capped = {call.turn: call for call in workers if _at_cap(call, spent[call], tolerance)}
    if len(capped) >= needed:
        calls = list(capped.values())
        caps = listed(f"{cap:,}" for call in calls if (cap := spent[call].budget or call.request.max_tokens))
        yield Finding.at(
            calls[0],
            f"{len(capped)} of {len(turns)} subtasks ran into their cap"
            f"{f' of {caps} tokens' if caps else ''}: those of {listed(call.agent for call in calls)}.",
            fix="Use fewer workers, or raise the budget so that each can finish its reasoning.",
        )
    elif len(capped.keys() | {c.turn for c in workers if _may_be_at_cap(c, spent[c], tolerance)}) >= needed:
        yield UNCOUNTED


def _at_cap(call: ModelCall, item: Thinking, tolerance: float) -> bool:
    if call.finish_reason == "length":
        return True
    return bool(item.budget and item.tokens and abs(item.tokens - item.budget) <= tolerance * item.budget)


def _may_be_at_cap(call: ModelCall, item: Thinking, tolerance: float) -> bool:
    if not item.budget or item.basis == "reported":
        return False
    most = most_thought(call, item)
    return most is None or most >= (1 - tolerance) * item.budget
