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
    interval: tuple[float, float] | None = None
    kept: float | None = None

    @property
    def handoffs(self) -> int:
        return self.kinds.total()

    @property
    def rate(self) -> float | None:
        return share(self.lossy, self.checked)

    @property
    def kinds_label(self) -> str:
        return kinds_label(self.kinds)

    def loss_label(self, interval: bool) -> str:
        if not self.checked:
            return "not checked"
        text = f"{self.lossy:,} of {self.checked:,}"
        if interval and self.interval:
            text += " ({}–{})".format(*map(percent, self.interval))
        return text


def edge_rows(runs: Sequence[RunResult]) -> list[EdgeRow]:
    """The lossiest first, then the busiest."""
    kinds: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for run in runs:
        for handoff in run.handoffs:
            kinds[handoff.sender, handoff.receiver][handoff.kind] += 1
    rows = {ends: EdgeRow(*ends, count) for ends, count in kinds.items()}
    return sorted(rows.values(), key=lambda row: (-row.lossy, -row.handoffs))
