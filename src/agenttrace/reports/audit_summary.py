"""What an audit says across its runs, for the terminal and the audit page."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from agenttrace.analyzers.trends.gaps import Gap, GapTally
from agenttrace.analyzers.trends.summary import rules_by_reason
from agenttrace.analyzers.waste import total_waste
from agenttrace.analyzers.wording import counted
from agenttrace.model.findings import SEVERITY_RANK, Finding
from agenttrace.model.results import RunResult, WasteTotal, known_sum
from agenttrace.reports.formatting import moment, percent


@dataclass(frozen=True, slots=True)
class Problem:
    """All that one rule found, among its alarms or among its `info` findings."""

    example: Finding
    """The worst, from `runs[0]`."""
    runs: list[RunResult]
    count: int
    agents: list[str]
    """Most often blamed first."""
    waste: WasteTotal


def worst_first(runs: Sequence[RunResult]) -> list[RunResult]:
    """Known failures, then by the severity and number of alarms, then the newest."""

    def badness(run: RunResult) -> tuple[bool, int, int, int]:
        alarms = run.alarms
        worst = SEVERITY_RANK[alarms[0].severity] if alarms else 0
        return run.failed_by in ("score", "error"), worst, len(alarms), run.start_ns or 0

    return sorted(runs, key=badness, reverse=True)


def problems(runs: Sequence[RunResult]) -> list[Problem]:
    """Worst first: by severity, then by runs affected, then by dollars wasted."""
    groups: dict[tuple[str, bool], dict[int, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for position, run in enumerate(runs):
        for finding in run.findings:
            groups[finding.rule, finding.is_alarm][position].append(finding)
    found = []
    for by_run in groups.values():
        order = sorted(by_run, key=lambda position: -SEVERITY_RANK[by_run[position][0].severity])
        blamed = Counter(f.agent for findings in by_run.values() for f in findings if f.agent)
        found.append(
            Problem(
                example=by_run[order[0]][0],
                runs=[runs[position] for position in order],
                count=sum(map(len, by_run.values())),
                agents=[agent for agent, _ in blamed.most_common()],
                waste=summed_waste([total_waste(findings) for findings in by_run.values()]),
            )
        )
    return sorted(
        found, key=lambda p: (-SEVERITY_RANK[p.example.severity], -len(p.runs), -(p.waste.cost_usd or 0))
    )


def summed_waste(wastes: Sequence[WasteTotal]) -> WasteTotal:
    return WasteTotal(
        known_sum(waste.tokens for waste in wastes),
        known_sum(waste.cost_usd for waste in wastes),
        known_sum(waste.seconds for waste in wastes),
    )


def gaps(runs: Sequence[RunResult]) -> list[Gap]:
    """Why rules could not decide, the commonest reason first."""
    tally = GapTally()
    for position, run in enumerate(runs):
        tally.add(rules_by_reason(run.not_checked), position, run.id)
    return tally.commonest_first()


def headline(runs: Sequence[RunResult]) -> str:
    alarmed = sum(bool(run.alarms) for run in runs)
    if len(runs) == 1:
        text = f"The run raised {counted(len(runs[0].alarms), 'alarm') if alarmed else 'no alarm'}."
    elif alarmed:
        text = f"{alarmed:,} of {len(runs):,} runs ({percent(alarmed / len(runs))}) raised an alarm."
    else:
        text = f"None of the {len(runs):,} runs raised an alarm." if runs else "There are no runs."
    for how, words in (("score", "failed by score"), ("error", "ended in an error")):
        if count := sum(run.failed_by == how for run in runs):
            text += f" {'It' if len(runs) == 1 else counted(count, 'run')} {words}."
    return text


def period(runs: Sequence[RunResult]) -> str:
    """The days on which the runs began, or nothing if none has a clock."""
    days = [run.start_ns for run in runs if run.start_ns is not None]
    return " to ".join(dict.fromkeys(moment(ends(days))[:10] for ends in (min, max))) if days else ""
