"""The table of runs, in the audit and on the collector's front page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from agenttrace.model.results import RunResult
from agenttrace.reports import wording
from agenttrace.reports.formatting import clip

MAX_RUNS = 1000
PREAMBLE_CHARS = 40


@dataclass(frozen=True, slots=True)
class Row:
    run: RunResult
    href: str | None
    state: str
    tone: str
    workflow: str
    task: str
    rules: list[str]


@dataclass(frozen=True, slots=True)
class RunList:
    rows: list[Row]
    filters: dict[str, list[str]]
    left_out: int


def run_list(runs: Sequence[RunResult], link: Callable[[str], str | None]) -> RunList:
    """The first runs, in the order given. `link` gives the address of a run's page from its id."""
    shown = runs[:MAX_RUNS]
    tasks = {run.question for run in shown} - {""}
    preamble = _preamble(tasks)
    # Tasks are kept only in part, and boilerplate can fill all of that.
    look_alike = len(shown) > 1 and len(tasks) == 1 and min(tasks).endswith("…")
    rows = [
        Row(
            run,
            link(run.id),
            *wording.status(run),
            workflow=clip(run.workflow, 40),
            task=clip(_telling_text(run, preamble, look_alike), 110),
            rules=list(dict.fromkeys(finding.rule for finding in run.alarms)),
        )
        for run in shown
    ]
    filters = {
        "State": sorted({row.state for row in rows}),
        "Workflow": sorted({row.workflow for row in rows} - {""}),
        "Alarm": sorted({rule for row in rows for rule in row.rules}),
    }
    return RunList(rows, filters, len(runs) - len(rows))


def _telling_text(run: RunResult, preamble: int, look_alike: bool) -> str:
    if look_alike and run.answer:
        return f"Answered: {run.answer}"
    return f"…{run.question[preamble:]}" if preamble and run.question else run.question


def _preamble(tasks: set[str]) -> int:
    """How many characters of boilerplate every task opens with, which would make all rows look alike."""
    columns = zip(*(task.split(" ")[:-1] for task in tasks), strict=False)
    shared = sum(len(words[0]) + 1 for words in takewhile(lambda words: len(set(words)) == 1, columns))
    return shared if len(tasks) > 1 and shared >= PREAMBLE_CHARS else 0
