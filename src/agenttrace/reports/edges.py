"""Each agent-to-agent edge: what crossed it, and how often something was lost."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from agenttrace.analyzers.edges import EdgeSummary, edge_summaries
from agenttrace.model.results import RunResult
from agenttrace.reports.formatting import percent


@dataclass(frozen=True, slots=True)
class EdgeRow:
    sender: str
    receiver: str
    kinds: Counter[str]
    checked: EdgeSummary | None
    """None where no reply on this edge could be checked."""

    @property
    def handoffs(self) -> int:
        return self.kinds.total()

    @property
    def lossy(self) -> int:
        return self.checked.lossy_handoffs if self.checked else 0

    @property
    def compression(self) -> float | None:
        return self.checked.compression if self.checked else None

    @property
    def compression_label(self) -> str:
        return "–" if self.compression is None else f"{self.compression:,.1f}×"

    @property
    def kinds_label(self) -> str:
        return ", ".join(kind if count == 1 else f"{kind} ×{count:,}" for kind, count in self.kinds.items())

    def loss_label(self, interval: bool = False) -> str:
        """A loss rate is of results passed on, so an edge that carries only briefs has none."""
        if not self.checked:
            return "not checked" if self.kinds["reply"] else "–"
        text = f"{self.lossy:,} of {self.checked.handoffs:,}"
        return "{} ({}–{})".format(text, *map(percent, self.checked.loss_interval)) if interval else text


def edge_rows(runs: Sequence[RunResult]) -> list[EdgeRow]:
    """In the order that they were first used."""
    kinds: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for run in runs:
        for handoff in run.handoffs:
            kinds[handoff.sender, handoff.receiver][handoff.kind] += 1
    checked = {(edge.sender, edge.receiver): edge for edge in edge_summaries(runs)}
    return [EdgeRow(*ends, count, checked.get(ends)) for ends, count in kinds.items()]


def lossiest_first(rows: Sequence[EdgeRow]) -> list[EdgeRow]:
    return sorted(rows, key=lambda row: (-row.lossy, row.checked is None, -row.handoffs))
