"""Each agent-to-agent edge: what crossed it, and how often something was lost."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from agenttrace.model.results import RunResult
from agenttrace.reports.flow import kinds_label
from agenttrace.reports.formatting import percent, share


@dataclass(slots=True)
class EdgeRow:
    sender: str
    receiver: str
    kinds: Counter[str] = field(default_factory=Counter)
    checked: int = 0
    lossy: int = 0
    source_chars: int = 0
    passed_chars: int = 0

    @property
    def handoffs(self) -> int:
        return self.kinds.total()

    @property
    def rate(self) -> float | None:
        return share(self.lossy, self.checked)

    @property
    def interval(self) -> tuple[float, float]:
        from scipy.stats import binomtest

        low, high = binomtest(self.lossy, self.checked).proportion_ci(method="wilson")
        return low, high

    @property
    def kept(self) -> float | None:
        return share(self.passed_chars, self.source_chars)

    @property
    def kinds_label(self) -> str:
        return kinds_label(self.kinds)

    def loss_label(self, interval: bool = False) -> str:
        """A loss rate is of results passed on, so an edge that carries only briefs has none."""
        if not self.checked:
            return "not checked" if self.kinds["reply"] else "–"
        text = f"{self.lossy:,} of {self.checked:,}"
        return "{} ({}–{})".format(text, *map(percent, self.interval)) if interval else text


def edge_rows(runs: Sequence[RunResult]) -> list[EdgeRow]:
    """The lossiest first, then the busiest."""
    kinds: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for run in runs:
        for handoff in run.handoffs:
            kinds[handoff.sender, handoff.receiver][handoff.kind] += 1
    rows = {ends: EdgeRow(*ends, count) for ends, count in kinds.items()}
    for edge in (edge for run in runs for edge in run.edges):
        row = rows[edge.sender, edge.receiver]
        row.checked += edge.handoffs
        row.lossy += edge.lossy_handoffs
        row.source_chars += edge.source_chars
        row.passed_chars += edge.passed_chars
    return sorted(rows.values(), key=lambda row: (-row.lossy, -row.checked, -row.handoffs))
