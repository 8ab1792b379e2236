"""The comparison that an experiment ends in."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from agenttrace.analyzers.compare.study import Study, compare
from agenttrace.lab.experiment.plan import Trial
from agenttrace.model.results import RunResult
from agenttrace.pipeline.api import Audit


def studies(
    trials: Sequence[Trial],
    finished: Mapping[str, str],
    audit: Audit,
    match: str,
    pass_score: float,
    seed: int,
) -> dict[str, Study]:
    """One for each condition in which the baseline and another variant have finished a trial."""
    baseline = trials[0].variant.name
    results = {trace_id: run for run in audit.runs for trace_id in run.trace_ids}
    by_condition: dict[str, list[RunResult]] = defaultdict(list)
    for trial in trials:
        if run := results.get(finished.get(trial.key, "")):
            by_condition[trial.condition].append(run)
    return {
        condition: compare(runs, audit.load, baseline, match=match, pass_score=pass_score, seed=seed)
        for condition, runs in by_condition.items()
        if {baseline} < {run.variant for run in runs}
    }
