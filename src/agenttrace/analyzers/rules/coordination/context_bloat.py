from collections import defaultdict
from itertools import repeat

from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Finding, Waste
from agenttrace.model.run import Run
from agenttrace.model.steps import ModelCall


@rule("coordination", needs=("usage",))
def context_bloat(run: Run, *, max_share: float = 0.6, min_tokens: int = 50_000) -> Outcomes:
    """Most of an agent's input was history that it had already been sent.

    Each call of a conversation sends all the earlier ones again, so input grows with the square of the
    number of steps. The rule counts the messages that each prompt repeats, beyond the instructions and task.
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
        resent = _resent(own)
        history = sum(resent.values())
        uncached = {call: max(tokens - (call.usage.cached_tokens or 0), 0) for call, tokens in resent.items()}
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


def _resent(calls: list[ModelCall]) -> dict[ModelCall, int]:
    """The tokens of history in each of an agent's prompts."""
    fixed = min(map(_size, calls))
    sent: dict[int, int] = {}
    previous: dict[int, ModelCall] = {}
    history = {}
    for call in calls:
        if call.inputs and not call.input_gap:
            tokens = round(_size(call) * _repeated_share(call, sent))
        else:
            before = _size(previous[call.turn]) if call.turn in previous else 0
            tokens = before - fixed if before <= _size(call) else 0
            previous[call.turn] = call
        # Tool definitions are in the count and not in the messages. The smallest prompt bounds them.
        history[call] = max(min(tokens, _size(call) - fixed), 0)
    return history


def _repeated_share(call: ModelCall, sent: dict[int, int]) -> float:
    """`sent` has the length of each message sent so far, by its id, and gains this prompt's."""
    ids = list(map(id, call.inputs))
    # The instructions and the task open every prompt, and are not history.
    opening = next((n for n, message in enumerate(call.inputs) if message.role != "system"), len(ids))
    repeated = sum(map(sent.get, ids[opening + 1 :], repeat(0)))
    for message in [message for message in call.inputs if id(message) not in sent]:
        sent[id(message)] = len(message.text) + sum(len(r.arguments) for r in message.tool_requests)
    return repeated / max(sum(map(sent.__getitem__, ids)), 1)


def _size(call: ModelCall) -> int:
    return call.usage.input_tokens or 0


def _waste(call: ModelCall, tokens: int) -> Waste:
    if call.cost_usd is None or call.output_cost_usd is None:
        return Waste(call.span_id, tokens)
    # The input's cost, had nothing been cached, gives the full rate for a token.
    full_price = call.cost_usd - call.output_cost_usd + (call.cache_savings_usd or 0)
    return Waste(call.span_id, tokens, full_price * tokens / _size(call))
