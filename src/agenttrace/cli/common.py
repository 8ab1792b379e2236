"""What the commands that analyse runs share."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click
import rich.progress
from rich.console import Console

from agenttrace.model.errors import AgentTraceError
from agenttrace.model.findings import SEVERITY_RANK, Severity
from agenttrace.model.results import RunResult
from agenttrace.model.run import Run
from agenttrace.model.spans import Skipped
from agenttrace.pipeline.api import Audit, make_job
from agenttrace.pipeline.executors import Executor, in_processes, on_cluster
from agenttrace.pipeline.files import audit_files, find_in_files
from agenttrace.pipeline.job import Job, Progress
from agenttrace.reports.safe_text import defused

if TYPE_CHECKING:
    from agenttrace.pipeline.stored import Summaries

_LISTED_SKIPS = 20
# Each worker process holds a shard and its own copy of the libraries.
_MOST_WORKERS = 8


def run_audit(
    paths: Sequence[str],
    store: str,
    settings_path: Path | None,
    scores: Path | None = None,
    *,
    since_ns: int | None = None,
) -> Audit:
    return audit_for(make_job(settings_path, scores, since_ns), paths, store, scores)


def audit_for(
    job: Job,
    paths: Sequence[str],
    store: str,
    scores: Path | None,
    scheduler: str | None = None,
    note_skipped: bool = True,
) -> Audit:
    """Audit the paths or, with none, the store. `scores` is where the job's labels are from."""
    if paths and scheduler:
        raise AgentTraceError("--scheduler analyses a store, which its workers read themselves; give no PATH")
    with progress_bar() as progress:
        if paths:
            audit = audit_files(paths, job, progress)
        else:
            from agenttrace.pipeline.stored import audit_store
            from agenttrace.store import open_store

            audit = audit_store(open_store(store), job, _executor(scheduler), progress)
    if note_skipped:
        _note_skipped(audit.skipped)
    unused = job.labels.keys() - {trace_id for run in audit.runs for trace_id in run.trace_ids}
    if unused and job.since_ns is None:
        note(f"{len(unused)} of the {len(job.labels)} rows in {scores} match no run, such as {min(unused)}.")
    return audit


def summaries_for(job: Job, store: str, scheduler: str | None) -> "Summaries":
    from agenttrace.pipeline.stored import summarise_store
    from agenttrace.store import open_store

    with progress_bar() as progress:
        summaries = summarise_store(open_store(store), job, _executor(scheduler), progress)
    _note_skipped(summaries.skipped)
    return summaries


def find_run(
    ref: str, paths: Sequence[str], store: str, settings_path: Path | None, scores: Path | None = None
) -> tuple[Run, RunResult]:
    """The run whose id starts with `ref`, or the latest for "last"."""
    if not paths and ref != "last" and not ref.isalnum() and os.path.exists(ref):  # noqa: PTH110
        raise click.UsageError(f'RUN comes before any PATH: give "last" or the start of an id, then {ref}')
    job = make_job(settings_path, scores)
    if paths:
        run, skipped = find_in_files(ref, paths, job.settings)
        _note_skipped(skipped)
    else:
        from agenttrace.pipeline.lookup import find_in_store
        from agenttrace.store import open_store

        run = find_in_store(ref, open_store(store), job.settings)
    return run, job.analyzer.analyze(run)


def gate(findings: Mapping[Severity, int], fail_on: Severity | None) -> None:
    """Exit with status 1 if any of the findings, which are counted by severity, is at least `fail_on`."""
    if fail_on is None:
        return
    tripped = sum(n for severity, n in findings.items() if SEVERITY_RANK[severity] >= SEVERITY_RANK[fail_on])
    if tripped:
        note(f"Findings at or above {fail_on}: {tripped}.")
        raise click.exceptions.Exit(1)


def note(message: str) -> None:
    click.echo(defused(message), err=True)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    console = Console(stderr=True)
    with rich.progress.Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda activity, done, total: bar.update(
            task, description=activity, completed=done, total=total
        )


def _note_skipped(skipped: Sequence[Skipped]) -> None:
    for item in skipped[:_LISTED_SKIPS]:
        note(f"Skipped {item}")
    if len(skipped) > _LISTED_SKIPS:
        note(f"Skipped {len(skipped) - _LISTED_SKIPS} more; `agenttrace audit --json` lists them all.")


def _executor(scheduler: str | None) -> Executor:
    return on_cluster(scheduler) if scheduler else in_processes(min(_cores(), _MOST_WORKERS))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
