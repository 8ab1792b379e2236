"""The table of runs, in the audit and on the collector's front page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from agenttrace.model.results import RunResult
from agenttrace.reports import wording
from agenttrace.reports.formatting import clip

MAX_RUNS = 1000


@dataclass(frozen=True, slots=True)
class Row:
    run: RunResult
    href: str | None
    state: str
    tone: str
    workflow: str
    rules: list[str]


@dataclass(frozen=True, slots=True)
class RunList:
    rows: list[Row]
    filters: dict[str, list[str]]
    left_out: int


def run_list(runs: Sequence[RunResult], link: Callable[[str], str | None]) -> RunList:
    """The first runs, in the order given. `link` gives the address of a run's page from its id."""
    rows = [
        Row(
            run,
            link(run.id),
            *wording.status(run),
            workflow=clip(run.workflow, 40),
            rules=list(dict.fromkeys(finding.rule for finding in run.alarms)),
        )
        for run in runs[:MAX_RUNS]
    ]
    filters = {
        "State": sorted({row.state for row in rows}),
        "Workflow": sorted({row.workflow for row in rows} - {""}),
        "Alarm": sorted({rule for row in rows for rule in row.rules}),
    }
    return RunList(rows, filters, len(runs) - len(rows))
