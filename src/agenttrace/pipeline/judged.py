"""Adds a judge's opinions to a finished audit."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from agenttrace.analyzers.judge import Judge
from agenttrace.model.run import Run
from agenttrace.pipeline.job import Job, Progress, no_progress
from agenttrace.pipeline.result import Audit


def with_opinions(
    audit: Audit, job: Job, judge: Judge, note: Callable[[str], None], progress: Progress = no_progress
) -> Audit:
    """`note` is told the estimate before anything is sent. Only a few runs are in memory at a time."""

    def runs() -> Iterator[Run]:
        return (audit.load(result.id) for result in audit.runs)

    note(str(judge.estimate(runs())))
    results = {result.id: result for result in audit.runs}
    for done, (run, opinion) in enumerate(judge.each(runs()), 1):
        findings, not_checked, suspects = opinion
        if findings or suspects:
            results[run.id] = job.analyzer.analyze(run, opinion)
        else:
            result = results[run.id]
            results[run.id] = replace(result, not_checked=[*result.not_checked, *not_checked])
        progress("Judging", done, len(results))
    return replace(audit, runs=list(results.values()))
