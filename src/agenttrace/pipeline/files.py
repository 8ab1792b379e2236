"""Audits runs that are read from files."""

import os
from collections.abc import Sequence
from functools import partial

from agenttrace.ingest.formats import read_paths
from agenttrace.ingest.runs import RunInput, build_run, run_inputs
from agenttrace.model.errors import AgentTraceError
from agenttrace.model.results import RunResult
from agenttrace.model.run import Run
from agenttrace.model.spans import Skipped, Telemetry, Transcript
from agenttrace.pipeline.job import Job, Progress, no_progress, oldest_first, only_match, rare_collections
from agenttrace.pipeline.result import Audit
from agenttrace.settings import Settings

Paths = Sequence[str | os.PathLike[str]]
_LISTED_SKIPS = 10


@rare_collections()
def audit_files(paths: Paths, job: Job, progress: Progress = no_progress) -> Audit:
    telemetry = _read(paths, progress)
    inputs = [source for source in run_inputs(telemetry, job.settings) if job.covers(_start(source))]
    results: dict[str, RunResult] = {}
    sources: dict[str, RunInput] = {}
    for done, source in enumerate(inputs, 1):
        result = job.result_of(source)
        if isinstance(result, Skipped):
            telemetry.skipped.append(result)
        elif result and result.id not in results:
            results[result.id], sources[result.id] = result, source
        progress("Analysing", done, len(inputs))

    def load(run_id: str) -> Run:
        run = job.run_of(sources[run_id])
        assert run
        return run

    return Audit(oldest_first(list(results.values())), telemetry.skipped, load)


def find_in_files(ref: str, paths: Paths, settings: Settings) -> tuple[Run, list[Skipped]]:
    """The run's calls have no prices until it is analysed."""
    telemetry = _read(paths, no_progress)
    inputs, build = run_inputs(telemetry, settings), partial(build_run, settings=settings)
    if ref == "last":
        inputs.sort(key=lambda source: _start(source) or 0)
        run = next(filter(None, map(build, reversed(inputs))), None)
        return only_match(ref, [run] if run else []), telemetry.skipped
    prefix = ref.lower()
    near = [
        s for s in inputs if isinstance(s, Transcript) or any(span.trace_id.startswith(prefix) for span in s)
    ]
    runs = {run.id: run for run in filter(None, map(build, near))}
    matches = [run for run in runs.values() if any(trace.startswith(prefix) for trace in run.trace_ids)]
    return only_match(ref, matches), telemetry.skipped


def _read(paths: Paths, progress: Progress) -> Telemetry:
    telemetry = read_paths(paths, partial(progress, "Reading"))
    if not (telemetry.spans or telemetry.transcripts):
        reasons = "".join(f"\n  {skipped}" for skipped in telemetry.skipped[:_LISTED_SKIPS])
        raise AgentTraceError(f"found no spans or transcripts in {', '.join(map(str, paths))}{reasons}")
    return telemetry


def _start(source: RunInput) -> int | None:
    return None if isinstance(source, Transcript) else min(span.start_ns for span in source)
