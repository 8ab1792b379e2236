"""What went wrong across runs, ranked by what fixing it would gain."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from agenttrace.analyzers.trends.figures import Dollars
from agenttrace.analyzers.trends.summary import RunSummary, grouped
from agenttrace.analyzers.waste import total_waste
from agenttrace.model.findings import SEVERITY_RANK, Finding, Severity

RUN_ERROR = "run-error"
"""Stands in for a rule's name: the runs that ended in an error, whose whole cost was wasted."""
EXAMPLES = 3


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


class _Example(NamedTuple):
    badness: tuple[int, bool, float, int, str]
    run_id: str
    finding: Finding | None


@dataclass(slots=True)
class _Hits:
    """The runs in which one rule raised an alarm."""

    runs: int = 0
    wasted: Dollars = field(default_factory=Dollars)
    cost: Dollars = field(default_factory=Dollars)
    agents: Counter[str] = field(default_factory=Counter)
    workflows: Counter[str] = field(default_factory=Counter)
    worst: list[_Example] = field(default_factory=list)

    def add(self, run: RunSummary, findings: list[Finding]) -> None:
        wasted = total_waste(findings).cost_usd if findings else run.spend.cost_usd
        self.runs += 1
        self.wasted.add(wasted)
        self.cost.add(run.spend.cost_usd)
        self.agents.update({finding.agent for finding in findings if finding.agent})
        self.workflows[run.workflow] += 1
        severity = SEVERITY_RANK[findings[0].severity] if findings else 0
        badness = severity, run.failed_by is not None, round(wasted or 0, 9), run.start_ns or 0, run.id
        self.worst.append(_Example(badness, run.id, next(iter(findings), None)))
        self.worst.sort(key=lambda example: example.badness, reverse=True)
        del self.worst[EXAMPLES:]


class AlarmTally:
    def __init__(self) -> None:
        self.by_severity: Counter[Severity] = Counter()
        self._by_rule: dict[str, _Hits] = defaultdict(_Hits)
        self._alarms_by_mode: Counter[str] = Counter()
        self._runs_by_mode: Counter[str] = Counter()

    def add(self, run: RunSummary) -> None:
        if run.failed_by == "error":
            self._by_rule[RUN_ERROR].add(run, [])
        if run.alarms:
            for rule, findings in grouped(run.alarms, lambda finding: finding.rule).items():
                self._by_rule[rule].add(run, findings)
            modes = [finding.mast for finding in run.alarms if finding.mast]
            self._alarms_by_mode.update(modes)
            self._runs_by_mode.update(set(modes))
            self.by_severity.update(finding.severity for finding in run.alarms)

    def problems(self, before: "AlarmTally", runs: int, spend: float | None) -> list[Problem]:
        """By the share of runs affected plus the share of spend wasted, and then by what the runs cost."""

        def rank(problem: Problem) -> tuple[float, float, str]:
            gain = problem.runs / runs + ((problem.wasted_usd or 0) / spend if spend else 0)
            return -gain, -(problem.cost_usd or 0), problem.rule

        earlier = {rule: hits.runs for rule, hits in before._by_rule.items()}
        found = [_problem(rule, hits, earlier.get(rule, 0)) for rule, hits in self._by_rule.items()]
        return sorted(found, key=rank)

    def modes(self, before: "AlarmTally") -> list[Mode]:
        """The commonest first."""
        alarms, runs, earlier = self._alarms_by_mode, self._runs_by_mode, before._runs_by_mode
        total = alarms.total()
        return [
            Mode(mast, alarms[mast], alarms[mast] / total if total else 0.0, runs[mast], earlier[mast])
            for mast in sorted(alarms.keys() | earlier.keys(), key=lambda mast: (-alarms[mast], mast))
        ]


def _problem(rule: str, hits: _Hits, runs_before: int) -> Problem:
    finding = hits.worst[0].finding
    return Problem(
        rule=rule,
        severity=finding.severity if finding else "error",
        runs=hits.runs,
        runs_before=runs_before,
        wasted_usd=hits.wasted.total,
        cost_usd=hits.cost.total,
        agents=_commonest(hits.agents),
        workflows=_commonest(hits.workflows),
        examples=[example.run_id for example in hits.worst],
        finding=finding,
    )


def _commonest(counts: Counter[str]) -> list[tuple[str, int]]:
    """Unlike `most_common`, it settles ties by name."""
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))
