"""What an audit returns."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from agenttrace.model.results import RunResult, Totals
from agenttrace.model.run import Run
from agenttrace.model.spans import Skipped

if TYPE_CHECKING:
    import pandas as pd

_RUN_COLUMNS = (
    "id",
    "source",
    "workflow",
    "seconds",
    "complete",
    "shape",
    "task_id",
    "variant",
    "score",
    "failed_by",
)
_CALL_COLUMNS = (
    "span_id",
    "agent",
    "model",
    "seconds",
    "input_tokens",
    "cached_tokens",
    "output_tokens",
    "cost_usd",
)
_THINKING_COLUMNS = ("budget", "effort", "tokens", "basis")
_FINDING_COLUMNS = (
    "rule",
    "mast",
    "severity",
    "origin",
    "agent",
    "span_id",
    "step",
    "message",
    "fix",
    "fact",
)


@dataclass
class Audit:
    runs: list[RunResult]
    """Oldest first."""
    skipped: list[Skipped]
    """Input that could not be read."""
    load: Callable[[str], Run] = field(repr=False)
    """Takes a run's id and gives the whole run, with every message."""

    @property
    def totals(self) -> Totals:
        return Totals.of(run.totals for run in self.runs)

    def runs_frame(self) -> "pd.DataFrame":
        import pandas as pd

        rows = [
            (*_values(run, _RUN_COLUMNS), len(run.alarms), *asdict(run.totals).values()) for run in self.runs
        ]
        frame = _frame(rows, [*_RUN_COLUMNS, "alarms", *asdict(Totals())])
        starts = pd.Series([run.start_ns for run in self.runs], dtype="Int64")
        return frame.assign(start=pd.to_datetime(starts, unit="ns", utc=True))

    def calls_frame(self) -> "pd.DataFrame":
        rows = [
            (run.id, *_values(call, _CALL_COLUMNS), *_values(call.thinking, _THINKING_COLUMNS))
            for run in self.runs
            for call in run.calls
        ]
        return _frame(rows, ["run_id", *_CALL_COLUMNS, *(f"thinking_{name}" for name in _THINKING_COLUMNS)])

    def findings_frame(self) -> "pd.DataFrame":
        rows = [
            (run.id, *_values(finding, _FINDING_COLUMNS)) for run in self.runs for finding in run.findings
        ]
        return _frame(rows, ["run_id", *_FINDING_COLUMNS])


def _values(item: object, names: tuple[str, ...]) -> list[Any]:
    return [getattr(item, name) for name in names]


def _frame(rows: list[tuple[Any, ...]], columns: list[str]) -> "pd.DataFrame":
    import pandas as pd

    # Nullable types, so that an unknown count stays missing and the known ones stay integers.
    return pd.DataFrame(rows, columns=columns, dtype=object).convert_dtypes()
