"""One audit's terms, and the step that is the same wherever a run comes from."""

import gc
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from agenttrace.analyzers.analysis import Analyzer
from agenttrace.ingest.runs import RunInput, build_run
from agenttrace.model.errors import AgentTraceError
from agenttrace.model.results import Label, RunResult
from agenttrace.model.run import Run
from agenttrace.model.spans import Skipped, Transcript
from agenttrace.settings import Settings

Progress = Callable[[str, int, int], None]
"""Called with what is being done, how much of it is done, and how much there is."""

_LISTED_MATCHES = 5


def no_progress(activity: str, done: int, total: int) -> None:
    pass


@dataclass
class Job:
    settings: Settings
    labels: Mapping[str, Label] = field(default_factory=dict)
    since_ns: int | None = None
    until_ns: int | None = None

    @cached_property
    def analyzer(self) -> Analyzer:
        return Analyzer(self.settings, self.labels)

    def covers(self, start_ns: int | None) -> bool:
        """A run belongs to the period in which it started."""
        if start_ns is None:
            return self.since_ns is None and self.until_ns is None
        return (self.since_ns is None or self.since_ns <= start_ns) and (
            self.until_ns is None or start_ns < self.until_ns
        )

    def run_of(self, source: RunInput) -> Run | None:
        run = build_run(source, self.settings)
        return run and self.analyzer.prepare(run)

    def result_of(self, source: RunInput) -> RunResult | Skipped | None:
        analyzer = self.analyzer
        # One run that cannot be analysed must not cost the user all the others.
        try:
            run = build_run(source, self.settings)
            return analyzer.analyze(run) if run else None
        except Exception as error:
            return failure(source, error)
        finally:
            # A run is a web of cycles. Freed now, while it is still in the CPU's cache, it costs a third.
            run = None
            gc.collect(0)


def failure(source: RunInput, error: Exception) -> Skipped:
    if os.environ.get("AGENTTRACE_DEBUG"):
        raise error
    first = source if isinstance(source, Transcript) else source[0]
    what = "the transcript" if isinstance(first, Transcript) else f"trace {first.trace_id}"
    return Skipped(first.source, None, f"{what} could not be analysed: {type(error).__name__}: {error}")


def oldest_first(results: Sequence[RunResult]) -> list[RunResult]:
    return sorted(
        results, key=lambda run: (run.start_ns or 0, run.source if run.start_ns is None else "", run.id)
    )


def only_match(ref: str, runs: Sequence[Run]) -> Run:
    if not runs:
        raise AgentTraceError(
            "there are no runs yet" if ref == "last" else f"no run has an id that starts with {ref}"
        )
    if len(runs) > 1:
        ids = ", ".join(run.id for run in runs[:_LISTED_MATCHES])
        raise AgentTraceError(f"several runs start with {ref}, such as {ids}; give more of the id")
    return runs[0]


@contextmanager
def rare_collections() -> Iterator[None]:
    """An audit makes millions of objects, and Python's usual pace of cycle collection costs it a tenth."""
    usual = gc.get_threshold()
    gc.set_threshold(max(usual[0], 100_000))
    try:
        yield
    finally:
        gc.set_threshold(*usual)
