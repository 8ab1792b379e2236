from collections import defaultdict

from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Finding, Waste
from agenttrace.model.run import Run
from agenttrace.model.steps import ModelCall


@rule("coordination", needs=("usage",))
def context_bloat(run: Run, *, max_share: float = 0.7, min_tokens: int = 50_000) -> Outcomes:
    """Most of an agent's input was history that it had already been sent.

    Each call of a conversation sends all the earlier ones again, so input grows with the square of the
    number of steps. The rule counts what each prompt repeats of the one before, beyond the opening prompt.
    The part that no cache served counts as waste. It is `info`. Without message text, a prompt that grew
    within one turn is taken to continue the last.

    Stays silent on history that was served from the provider's cache, on a large prompt that does not grow,
    and on an agent that starts afresh for each subtask.

    Cannot see how much of the history the agent needed. Where cached tokens are not recorded, it reports the
    history and claims no waste.

    Options: `max_share` is the part of an agent's input that may be re-sent history. Under `min_tokens` of
    uncached history, nothing is reported.
    """
    calls: dict[str, list[ModelCall]] = defaultdict(list)
    for call in run.model_calls:
        if call.usage.input_tokens:
            calls[call.agent].append(call)
    for agent, own in calls.items():
        total = sum(_size(call) for call in own)
        if total < min_tokens:
            continue
        history, uncached = _resent(own)
        if history <= max_share * total or sum(uncached.values()) < min_tokens:
            continue
        cache_known = any(call.usage.cached_tokens is not None for call in own)
        cache = (
            f"{sum(uncached.values()):,} of it uncached" if cache_known else "and caching was not recorded"
        )
        largest = max(own, key=_size)
        yield Finding.at(
            largest,
            f"{history / total:.0%} of the {total:,} input tokens of {agent} was re-sent history, {cache}. "
            f"Its prompt grew from {_size(own[0]):,} to {_size(largest):,} tokens in {len(own)} calls.",
            fix="Turn on prompt caching, and summarise or drop old tool results.",
            severity="info",
            waste=[_waste(call, tokens) for call, tokens in uncached.items() if cache_known and tokens],
        )


def _resent(calls: list[ModelCall]) -> tuple[int, dict[ModelCall, int]]:
    """All the re-sent history, and the part of it in each call that no cache served."""
    history = 0
    uncached = {}
    # By turn as well as by agent, since copies of one agent may run side by side.
    latest: dict[int | None, tuple[ModelCall, int]] = {}
    for call in calls:
        before, opening = latest.get(call.turn) or latest.get(None) or (call, 0)
        if before is not call and _continues(call, before):
            history += max(_size(before) - opening, 0)
            uncached[call] = max(_size(before) - max(opening, call.usage.cached_tokens or 0), 0)
        else:
            opening = _size(call)
        latest[call.turn] = latest[None] = (call, opening)
    return history, uncached


def _continues(call: ModelCall, before: ModelCall) -> bool:
    if _size(call) < _size(before):
        return False
    if not call.inputs or not before.inputs or call.input_gap:
        return call.turn == before.turn
    # The last message may be a reminder that moves to the end of every prompt.
    shared = len(before.inputs)
    return len(call.inputs) > shared and any(
        call.inputs[i] == before.inputs[i] for i in {shared - 1, shared // 2}
    )


def _size(call: ModelCall) -> int:
    return call.usage.input_tokens or 0


def _waste(call: ModelCall, tokens: int) -> Waste:
    if call.cost_usd is None or call.output_cost_usd is None:
        return Waste(call.span_id, tokens)
    # The input's cost, had nothing been cached, gives the full rate for a token.
    full_price = call.cost_usd - call.output_cost_usd + (call.cache_savings_usd or 0)
    return Waste(call.span_id, tokens, full_price * tokens / _size(call))
