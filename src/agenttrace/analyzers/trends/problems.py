"""What went wrong across runs, ranked by what fixing it would gain."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nlargest

from agenttrace.analyzers.trends.figures import dollars, grouped
from agenttrace.analyzers.waste import total_waste
from agenttrace.model.findings import SEVERITY_RANK, Finding, Severity
from agenttrace.model.results import RunResult

RUN_ERROR = "run-error"
"""Stands in for a rule's name: the runs that ended in an error, whose whole cost was wasted."""
EXAMPLES = 3

_Hit = tuple[RunResult, list[Finding]]


@dataclass(frozen=True, slots=True)
class Problem:
    """The alarms of one rule."""

    rule: str
    severity: Severity
    runs: int
    runs_before: int
    wasted_usd: float | None
    cost_usd: float | None
    """Of the affected runs as a whole."""
    agents: list[tuple[str, int]]
    """With the runs in which each was blamed, most first, as are `workflows`."""
    workflows: list[tuple[str, int]]
    examples: list[str]
    """Run ids, the worst first."""
    finding: Finding | None
    """From the first example. It holds trace text."""


@dataclass(frozen=True, slots=True)
class Mode:
    """One MAST failure mode."""

    mast: str
    alarms: int
    share: float
    """Of the alarms that have a mode."""
    runs: int
    runs_before: int


def ranked_problems(runs: Sequence[RunResult], earlier: Sequence[RunResult]) -> list[Problem]:
    """By the share of runs affected plus the share of spend wasted, and then by what the runs cost."""
    spend = dollars(run.totals.cost_usd for run in runs)
    before = _hits(earlier)
    found = [_problem(rule, hits, len(before.get(rule, ()))) for rule, hits in _hits(runs).items()]

    def rank(problem: Problem) -> tuple[float, float, str]:
        gain = problem.runs / len(runs) + ((problem.wasted_usd or 0) / spend if spend else 0)
        return -gain, -(problem.cost_usd or 0), problem.rule

    return sorted(found, key=rank)


def mast_modes(runs: Sequence[RunResult], earlier: Sequence[RunResult]) -> list[Mode]:
    """The commonest first."""
    (alarms, affected), (_, before) = _mode_counts(runs), _mode_counts(earlier)
    total = alarms.total()
    return [
        Mode(mast, alarms[mast], alarms[mast] / total if total else 0.0, affected[mast], before[mast])
        for mast in sorted(alarms.keys() | before.keys(), key=lambda mast: (-alarms[mast], mast))
    ]


def commonest(counts: Counter[str]) -> list[tuple[str, int]]:
    """Unlike `most_common`, it settles ties by name."""
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def _hits(runs: Sequence[RunResult]) -> dict[str, list[_Hit]]:
    hits: dict[str, list[_Hit]] = defaultdict(list)
    for run in runs:
        if alarms := run.alarms:
            for rule, findings in grouped(alarms, lambda finding: finding.rule).items():
                hits[rule].append((run, findings))
        if run.failed_by == "error":
            hits[RUN_ERROR].append((run, []))
    return hits


def _problem(rule: str, hits: list[_Hit], runs_before: int) -> Problem:
    wastes = [total_waste(findings).cost_usd if findings else run.totals.cost_usd for run, findings in hits]

    def badness(place: int) -> tuple[int, bool, float, int, str]:
        run, findings = hits[place]
        severity = SEVERITY_RANK[findings[0].severity] if findings else 0
        return severity, run.failed_by is not None, round(wastes[place] or 0, 9), run.start_ns or 0, run.id

    worst = [hits[place] for place in nlargest(EXAMPLES, range(len(hits)), key=badness)]
    finding = next(iter(worst[0][1]), None)
    blamed = Counter(agent for _, findings in hits for agent in {f.agent for f in findings} if agent)
    return Problem(
        rule=rule,
        severity=finding.severity if finding else "error",
        runs=len(hits),
        runs_before=runs_before,
        wasted_usd=dollars(wastes),
        cost_usd=dollars(run.totals.cost_usd for run, _ in hits),
        agents=commonest(blamed),
        workflows=commonest(Counter(run.workflow for run, _ in hits)),
        examples=[run.id for run, _ in worst],
        finding=finding,
    )


def _mode_counts(runs: Sequence[RunResult]) -> tuple[Counter[str], Counter[str]]:
    """Alarms by mode, and runs by mode."""
    modes = [[f.mast for f in run.findings if f.mast and f.is_alarm] for run in runs if run.findings]
    return Counter(m for own in modes for m in own), Counter(m for own in modes for m in set(own))
