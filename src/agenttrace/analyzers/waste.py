"""Adds up what findings say was wasted."""

from collections.abc import Iterable

from agenttrace.model.findings import Finding, Waste
from agenttrace.model.results import Number, WasteTotal


def total_waste(findings: Iterable[Finding]) -> WasteTotal:
    """The waste of one run's findings. A span that several of them name counts once, at its largest."""
    items: list[Waste] = [item for finding in findings for item in finding.waste]
    return WasteTotal(
        tokens=_once_per_span((item.span_id, item.tokens) for item in items),
        cost_usd=_once_per_span((item.span_id, item.cost_usd) for item in items),
        seconds=_once_per_span((item.span_id, item.seconds) for item in items),
    )


def _once_per_span(amounts: Iterable[tuple[str, Number | None]]) -> Number | None:
    largest: dict[str, Number] = {}
    for span_id, amount in amounts:
        if amount is not None:
            largest[span_id] = max(amount, largest.get(span_id, amount))
    return sum(largest.values()) if largest else None
