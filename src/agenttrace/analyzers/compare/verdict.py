"""A comparison in plain words."""

from agenttrace.analyzers.compare.spend import AXES, TOLERANCE, Ratio
from agenttrace.analyzers.compare.statistics import MIN_PAIRS, Difference


def summary(variant: str, baseline: str, difference: Difference, axis: str, spend: Ratio) -> str:
    if difference.mean is None or difference.ci95 is None:
        return (
            f"Inconclusive: {variant} and {baseline} have no scored task in common. "
            f"At least {MIN_PAIRS} paired tasks are needed."
        )
    low, high = difference.ci95
    tasks = f"{difference.pairs:,} paired task{'' if difference.pairs == 1 else 's'}"
    figures = f"{signed(difference.mean)} on {tasks} (95% interval {signed(low)} to {signed(high)})"
    if difference.verdict == "inconclusive":
        scores = (
            f"Inconclusive: against {baseline}, {variant} scores {figures}. {_doubt(difference, low, high)}"
        )
    else:
        scores = f"{variant} is {difference.verdict} than {baseline}: it scores {figures}."
    return f"{scores} {_spending(difference, AXES[axis], spend)}"


def signed(value: float) -> str:
    """Two decimals, or as many as it takes to show that the value is not zero."""
    if not value:
        return "0.00"
    return f"{value:+.2f}" if abs(value) >= 0.005 else f"{value:+.1g}"


def _doubt(difference: Difference, low: float, high: float) -> str:
    needed = difference.pairs_needed
    if difference.pairs < MIN_PAIRS:
        more = f", and about {needed:,} for a difference of this size" if needed != MIN_PAIRS else ""
        return f"That is too few: at least {MIN_PAIRS} pairs are needed{more}."
    if needed is None:
        return "The two score the same."
    reason = "That could be chance" if low <= 0 <= high else "So few tasks differ that it could be chance"
    return f"{reason}; about {needed:,} pairs are needed to confirm a difference of this size."


def _spending(difference: Difference, axis: str, spend: Ratio) -> str:
    gain = "the gain" if difference.verdict == "better" else "any gain"
    if spend.matched is None:
        unknown = f"The traces do not record enough to compare {axis}"
        return (
            f"{unknown}."
            if difference.verdict == "worse"
            else f"{unknown}, so extra compute may explain {gain}."
        )
    if spend.matched:
        return f"Spend is matched: the two are within {TOLERANCE:.0%} on {axis}."
    if spend.ratio is not None and spend.ratio < 1:
        less = f"It used only {spend.ratio:.2f}× the {axis}"
        if difference.verdict == "better":
            return f"{less}, so it wins on both counts."
        return f"{less}, which may explain the loss." if difference.verdict == "worse" else f"{less}."
    more = f"It used {spend.ratio:,.2f}× the {axis}" if spend.ratio else f"Only it used {axis}"
    if difference.verdict == "worse":
        return f"{more}, and still lost."
    return f"{more}, so extra compute may explain {gain}."
