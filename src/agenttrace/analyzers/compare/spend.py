"""What runs really spent, on each axis. A count with a hole in it is unknown, not smaller."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from agenttrace.model.results import CallResult, RunResult
from agenttrace.model.run import Run

AXES = {
    "tokens": "tokens",
    "input_tokens": "input tokens",
    "output_tokens": "output tokens",
    "thinking_tokens": "thinking tokens",
    "tool_calls": "tool calls",
    "cost_usd": "cost",
    "time": "wall time",
}
"""Each axis, and what it is called in a sentence."""
MATCHED_AXES = ("thinking_tokens", "tokens", "tool_calls", "time")
TOLERANCE = 0.1
MIN_KNOWN_SHARE = 0.8

Spend = dict[str, float | None]


@dataclass(frozen=True, slots=True)
class Ratio:
    """One axis, over the paired tasks where both sides are known."""

    variant: float | None
    """The mean for one task, as is `baseline`."""
    baseline: float | None
    ratio: float | None
    pairs: int
    matched: bool | None
    """Whether the two are within the tolerance. None where too few tasks say."""


def spend_of(run: RunResult) -> Spend:
    if not run.complete:
        return dict.fromkeys(AXES)
    calls = run.calls

    def total(of: Callable[[CallResult], float | None]) -> float | None:
        known = [value for call in calls if (value := of(call)) is not None]
        return sum(known) if calls and len(known) == len(calls) else None

    read, written = total(lambda call: call.input_tokens), total(lambda call: call.output_tokens)
    return {
        "tokens": None if read is None or written is None else read + written,
        "input_tokens": read,
        "output_tokens": written,
        "thinking_tokens": total(_thinking_tokens),
        "tool_calls": run.totals.tool_calls,
        "cost_usd": total(lambda call: call.cost_usd),
        "time": run.seconds,
    }


def _thinking_tokens(call: CallResult) -> int | None:
    """Providers leave the count out when thinking was switched off."""
    thinking = call.thinking
    is_off = thinking.budget == 0 or thinking.effort == "none"
    return 0 if thinking.tokens is None and is_off else thinking.tokens


def without_refused_calls(run: RunResult, load: Callable[[str], Run]) -> RunResult:
    """A call that failed with nothing to report, as on a rate limit, leaves no hole in a run's spend."""
    silent = {call.span_id for call in run.calls if call.output_tokens is None}
    if not (silent and run.totals.errors):
        return run
    refused = silent & {call.span_id for call in load(run.id).model_calls if call.error}
    return replace(run, calls=[call for call in run.calls if call.span_id not in refused])


def known_mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def mean_spend(spends: Sequence[Spend]) -> Spend:
    return {axis: known_mean(spend[axis] for spend in spends) for axis in AXES}


def ratio_on(axis: str, pairs: Sequence[tuple[Spend, Spend]]) -> Ratio:
    """`pairs` holds the variant's and the baseline's spend on each task."""
    sides = [(variant[axis], baseline[axis]) for variant, baseline in pairs]
    known = [(ours, theirs) for ours, theirs in sides if ours is not None and theirs is not None]
    if not known:
        return Ratio(None, None, None, 0, None)
    variant, baseline = (fmean(side) for side in zip(*known, strict=True))
    ratio = variant / baseline if baseline else None
    close = variant == baseline or (ratio is not None and round(abs(ratio - 1), 9) <= TOLERANCE)
    return Ratio(
        variant, baseline, ratio, len(known), close if len(known) >= MIN_KNOWN_SHARE * len(pairs) else None
    )
