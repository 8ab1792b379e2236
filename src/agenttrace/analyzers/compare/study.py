"""Every variant against one baseline. The fields here are those of `compare --json`."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from agenttrace.analyzers.compare.break_even import BreakEven, break_even
from agenttrace.analyzers.compare.buckets import Bucket, Sorter
from agenttrace.analyzers.compare.pairing import Attempts, Pair, by_budget, by_task, pair_up
from agenttrace.analyzers.compare.spend import (
    AXES,
    MATCHED_AXES,
    Ratio,
    Spend,
    mean_spend,
    ratio_on,
    without_refused_calls,
)
from agenttrace.analyzers.compare.statistics import Verdict, paired_difference
from agenttrace.analyzers.compare.verdict import summary
from agenttrace.analyzers.wording import counted
from agenttrace.model.errors import AgentTraceError
from agenttrace.model.results import RunResult
from agenttrace.model.run import Run


@dataclass(frozen=True, slots=True)
class AtBudget:
    """The comparison at one requested thinking budget."""

    budget: int | None
    pairs: int
    score_diff: float | None
    ci95: tuple[float, float] | None
    token_ratio: float | None
    verdict: Verdict


@dataclass(frozen=True, slots=True)
class Comparison:
    variant: str
    baseline: str
    pairs: int
    variant_score: float | None
    baseline_score: float | None
    score_diff: float | None
    ci95: tuple[float, float] | None
    token_ratio: float | None
    time_ratio: float | None
    matched: dict[str, bool]
    budget_matched: bool
    verdict: Verdict
    pairs_needed: int | None
    summary: str
    spend: dict[str, Ratio]
    score_per_1k_tokens: dict[str, float | None]
    unpaired: dict[str, list[str]]
    """The tasks that only the variant, or only the baseline, has a score for."""
    by_budget: list[AtBudget]
    buckets: dict[str, Bucket]
    break_even: BreakEven | None


@dataclass(frozen=True, slots=True)
class Point:
    """One variant at one requested budget, with its mean score and spend for a task."""

    variant: str
    budget: int | None
    tasks: int
    score: float
    spend: Spend


@dataclass(frozen=True, slots=True)
class Study:
    baseline: str
    match: str
    """The axis that `budget_matched` goes by."""
    comparisons: list[Comparison]
    curves: list[Point]
    notes: list[str]


def compare(
    runs: Sequence[RunResult],
    load: Callable[[str], Run],
    baseline: str,
    *,
    match: str = "tokens",
    pass_score: float = 0.5,
    seed: int = 0,
) -> Study:
    """`load` gives a run's full text by its id."""
    variants, notes = _usable(runs, baseline)
    variants = {name: [without_refused_calls(run, load) for run in own] for name, own in variants.items()}
    sorter = Sorter(load, pass_score)
    comparisons = [
        _comparison(name, ours, baseline, variants[baseline], match, sorter, seed)
        for name, ours in variants.items()
        if name != baseline
    ]
    curves, curve_notes = _curves(variants)
    return Study(baseline, match, comparisons, curves, [*notes, *curve_notes, *_cautions(variants)])


def _usable(runs: Sequence[RunResult], baseline: str) -> tuple[dict[str, list[RunResult]], list[str]]:
    """The scored runs of each variant, the baseline's first, and notes on the runs left out."""
    labelled: dict[str, list[RunResult]] = defaultdict(list)
    for run in runs:
        if run.variant:
            labelled[run.variant].append(run)
    how = "Pass them to agenttrace.run() and run.score(), or give a table with --scores."
    if not labelled:
        raise AgentTraceError(f"no run has a variant. Each needs a task_id, a variant and a score. {how}")
    if baseline not in labelled:
        raise AgentTraceError(
            f"no run has the variant {baseline!r}. There are: {', '.join(sorted(labelled))}"
        )
    if len(labelled) == 1:
        raise AgentTraceError(f"{baseline!r} is the only variant, so there is nothing to compare it with")
    variants, notes = {}, []
    for name in sorted(labelled, key=lambda name: (name != baseline, name)):
        variants[name] = [run for run in labelled[name] if run.task_id and run.score is not None]
        if missing := len(labelled[name]) - len(variants[name]):
            notes.append(
                f"Left out {missing:,} of the {len(labelled[name]):,} runs of {name} for lack of a task id "
                "or a score. If they failed, score them 0, or the comparison flatters it."
            )
    if nameless := sum(not run.variant and bool(run.task_id) and run.score is not None for run in runs):
        notes.append(f"Left out {counted(nameless, 'run')} with a task id and a score but no variant.")
    if not any(variants.values()):
        raise AgentTraceError(f"no run of a variant has both a task_id and a score. {how}")
    return variants, notes


def _cautions(variants: dict[str, list[RunResult]]) -> list[str]:
    runs = [run for runs in variants.values() for run in runs]
    notes = []
    if any(call.thinking.basis == "estimated" for run in runs for call in run.calls):
        notes.append("Some thinking counts are estimates from the visible text, not the provider's figures.")
    if incomplete := sum(not run.complete for run in runs):
        notes.append(f"Spans are missing from {incomplete:,} of the runs, whose spend is therefore unknown.")
    repeats = (task for own in variants.values() for task in by_task(own).values())
    if mixed := next((names for task in repeats if len(names := {run.workflow for run in task}) > 1), None):
        first, second, *_ = sorted(mixed)
        notes.append(
            f"Runs of different workflows, such as {first!r} and {second!r}, were averaged as repeats of "
            "one task. If they are not, choose one with --workflow."
        )
    if len(variants) > 3:
        notes.append("Each interval is 95% on its own. Among many variants, one may stand out by chance.")
    return notes


def _comparison(
    name: str,
    ours: list[RunResult],
    baseline: str,
    theirs: list[RunResult],
    match: str,
    sorter: Sorter,
    seed: int,
) -> Comparison:
    pairs = pair_up(ours, theirs)
    difference = paired_difference([pair.difference for pair in pairs], seed)
    spend = {axis: _ratio(axis, pairs) for axis in AXES}
    sides = {"variant": [pair.variant for pair in pairs], "baseline": [pair.baseline for pair in pairs]}
    paired = {pair.task_id for pair in pairs}
    return Comparison(
        variant=name,
        baseline=baseline,
        pairs=len(pairs),
        variant_score=fmean(pair.variant.score for pair in pairs) if pairs else None,
        baseline_score=fmean(pair.baseline.score for pair in pairs) if pairs else None,
        score_diff=difference.mean,
        ci95=difference.ci95,
        token_ratio=spend["tokens"].ratio,
        time_ratio=spend["time"].ratio,
        matched={axis: bool(spend[axis].matched) for axis in MATCHED_AXES},
        budget_matched=bool(spend[match].matched),
        verdict=difference.verdict,
        pairs_needed=difference.pairs_needed,
        summary=summary(name, baseline, difference, match, spend[match]),
        spend=spend,
        score_per_1k_tokens={side: _score_per_1k_tokens(tasks) for side, tasks in sides.items()},
        unpaired={
            side: [task for task in by_task(runs) if task not in paired]
            for side, runs in (("variant", ours), ("baseline", theirs))
        },
        by_budget=_at_each_budget(ours, theirs, seed),
        buckets=sorter.buckets(pairs),
        break_even=_break_even(*([run for task in tasks for run in task.runs] for tasks in sides.values())),
    )


def _ratio(axis: str, pairs: Sequence[Pair]) -> Ratio:
    return ratio_on(axis, [(pair.variant.spend, pair.baseline.spend) for pair in pairs])


def _score_per_1k_tokens(tasks: Sequence[Attempts]) -> float | None:
    known = [(task.score, tokens) for task in tasks if (tokens := task.spend["tokens"])]
    return 1000 * sum(score for score, _ in known) / sum(tokens for _, tokens in known) if known else None


def _at_each_budget(ours: list[RunResult], theirs: list[RunResult], seed: int) -> list[AtBudget]:
    baseline = by_budget(theirs)
    shared = {budget: runs for budget, runs in by_budget(ours).items() if budget in baseline}
    if len(shared) < 2:
        return []
    rows = []
    for budget, runs in shared.items():
        pairs = pair_up(runs, baseline[budget])
        result = paired_difference([pair.difference for pair in pairs], seed)
        rows.append(
            AtBudget(
                budget, len(pairs), result.mean, result.ci95, _ratio("tokens", pairs).ratio, result.verdict
            )
        )
    return rows


def _break_even(ours: list[RunResult], theirs: list[RunResult]) -> BreakEven | None:
    """Only where one side is a team and the other a single agent, whichever is the baseline."""
    teams = [2 * sum(run.shape != "single" for run in runs) > len(runs) for runs in (ours, theirs)]
    if teams[0] == teams[1]:
        return None
    return break_even(ours, theirs) if teams[0] else break_even(theirs, ours)


def _curves(variants: dict[str, list[RunResult]]) -> tuple[list[Point], list[str]]:
    """Over the tasks that every point has, so that no point gains from having had easier ones."""
    cells = {
        (name, budget): by_task(at_budget)
        for name, runs in variants.items()
        for budget, at_budget in by_budget(runs).items()
    }
    shared = set.intersection(*map(set, cells.values()))
    points = []
    for (name, budget), tasks in cells.items():
        attempts = [Attempts.of(runs) for task, runs in tasks.items() if task in shared or not shared]
        score, spend = fmean(task.score for task in attempts), mean_spend([task.spend for task in attempts])
        points.append(Point(name, budget, len(attempts), score, spend))
    note = "No task was run by every variant at every budget, so the curves' points cover different tasks."
    return points, [] if shared else [note]
