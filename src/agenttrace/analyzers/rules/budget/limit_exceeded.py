from collections.abc import Callable, Mapping

from pydantic import NonNegativeFloat, NonNegativeInt

from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Finding, NotChecked
from agenttrace.model.run import Run
from agenttrace.model.steps import Step

_FIX = "Stop the run in code when it reaches this limit, or raise the limit in the settings."


@rule("budget")
def limit_exceeded(
    run: Run,
    *,
    max_tokens: NonNegativeInt | None = None,
    max_cost_usd: NonNegativeFloat | None = None,
    max_tool_calls: NonNegativeInt | None = None,
    max_seconds: NonNegativeFloat | None = None,
) -> Outcomes:
    """A run passed one of your own limits on tokens, dollars, tool calls or seconds.

    The finding is an error, and points at the step during which the limit was passed. No limit is set by
    default.

    Stays silent on a run that is exactly at its limit.

    Cannot see what unpriced calls, calls without usage or missing spans spent. If the known part is within
    the limit, the rule is listed as not checked.

    Options: `max_tokens` (input and output), `max_cost_usd`, `max_tool_calls` (not counting delegations and
    final answers) and `max_seconds` (wall time), each for one run.
    """
    calls = [call for call in run.model_calls if not call.error or call.usage.total_tokens is not None]
    if max_tokens is not None:
        tokens: dict[Step, float | None] = {call: call.usage.total_tokens for call in calls}
        whole = all(None not in (call.usage.input_tokens, call.usage.output_tokens) for call in calls)
        unknown = None if whole else "some calls have no token counts; record them with `agenttrace run`"
        yield from _check(run, tokens, max_tokens, "{:,.0f} tokens".format, unknown)
    if max_cost_usd is not None:
        costs: dict[Step, float | None] = {call: call.cost_usd for call in calls}
        unpriced = "some calls are unpriced; record their usage, and set missing prices in the settings"
        yield from _check(run, costs, max_cost_usd, _dollars, unpriced if None in costs.values() else None)
    if max_tool_calls is not None:
        tools: dict[Step, float | None] = {call: 1 for call in run.tool_calls if call.is_work}
        yield from _check(run, tools, max_tool_calls, "{:,.0f} tool calls".format, None)
    if max_seconds is not None:
        yield from _check_time(run, max_seconds)


def _check(
    run: Run,
    amounts: Mapping[Step, float | None],
    limit: float,
    show: Callable[[float], str],
    gap: str | None,
) -> Outcomes:
    gap = gap or (None if run.complete else "some spans are missing, so the run may have spent more")
    total = 0.0
    crossing = None
    for step, amount in amounts.items():
        total += amount or 0
        # Rounded, so that float error in a sum of prices cannot pass a limit that it only reaches.
        if crossing is None and round(total, 9) > limit:
            crossing = step
    if crossing:
        message = f"The run spent {'at least ' if gap else ''}{show(total)}; the limit is {show(limit)}."
        yield Finding.at(crossing, message, fix=_FIX, severity="error")
    elif gap:
        yield NotChecked(gap)


def _check_time(run: Run, limit: float) -> Outcomes:
    if run.seconds is not None and run.seconds > limit:
        message = f"The run took {run.seconds:,.6g} s; the limit is {limit:,g} s."
        late = [step for step in run.steps if (step.end_ns - run.start_ns) / 1e9 > limit] or run.steps[-1:]
        if late:
            yield Finding.at(late[0], message, fix=_FIX, severity="error")
        else:
            yield Finding(message=message, fix=_FIX, severity="error")
    elif run.seconds is None or not run.complete:
        yield NotChecked("the run's start or end is not recorded, so its time is unknown")


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 1 else f"${amount:.4f}"
