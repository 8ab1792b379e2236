"""How each agent-to-agent edge performs over many runs."""

from collections.abc import Iterable
from dataclasses import dataclass

from agenttrace.model.results import EdgeResult, RunResult


def share_interval(count: int, total: int) -> tuple[float, float]:
    """The 95% Wilson interval of a share."""
    from scipy.stats import binomtest

    interval = binomtest(count, total).proportion_ci(method="wilson")
    return float(interval.low), float(interval.high)


@dataclass(slots=True)
class EdgeSummary(EdgeResult):
    """An edge's counts, added up over runs."""

    @property
    def loss_rate(self) -> float:
        """The share of checked handoffs that lost or changed a needed fact."""
        return self.lossy_handoffs / self.handoffs

    @property
    def loss_interval(self) -> tuple[float, float]:
        """The 95% Wilson interval of `loss_rate`. It counts handoffs, whose facts fail together."""
        return share_interval(self.lossy_handoffs, self.handoffs)

    @property
    def compression(self) -> float | None:
        """Characters read from tools for each one passed on. None where the sender used no tools."""
        return self.source_chars / self.passed_chars if self.passed_chars else None


def edge_summaries(runs: Iterable[RunResult]) -> list[EdgeSummary]:
    """Each edge that had a handoff checked, the lossiest first."""
    totals: dict[tuple[str, str], EdgeSummary] = {}
    for edge in (edge for run in runs for edge in run.edges):
        total = totals.setdefault((edge.sender, edge.receiver), EdgeSummary(edge.sender, edge.receiver))
        total.handoffs += edge.handoffs
        total.lossy_handoffs += edge.lossy_handoffs
        total.needed_facts += edge.needed_facts
        total.lost_facts += edge.lost_facts
        total.source_chars += edge.source_chars
        total.passed_chars += edge.passed_chars
    return sorted(totals.values(), key=lambda total: (-total.lossy_handoffs, -total.handoffs))
