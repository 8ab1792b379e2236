"""The summary that `agenttrace audit` prints: a screen or two, however many runs there are."""

from collections.abc import Sequence

from rich.console import Console

from agenttrace.analyzers.wording import counted
from agenttrace.model.results import RunResult
from agenttrace.pipeline.result import Audit
from agenttrace.reports import wording
from agenttrace.reports.audit_summary import Problem, headline, period, problems, worst_first
from agenttrace.reports.formatting import clip, money
from agenttrace.reports.safe_text import terminal_text
from agenttrace.reports.terminal import parts

MAX_FINDINGS = 5
MAX_KINDS = 3
MAX_RUNS = 5


def print_audit(audit: Audit, console: Console) -> None:
    runs = worst_first(audit.runs)
    console.print(terminal_text(headline(runs), "bold"))
    console.print(
        terminal_text(" · ".join(filter(None, (period(runs), parts.spend_line(audit.totals)))), "dim")
    )
    parts.print_caveats(console, runs)
    if runs:
        _print_findings(console, runs)
        _print_runs(console, runs)
        parts.print_handoffs(console, runs)
        parts.print_costs(console, runs)
        parts.print_notes(console, runs)
        parts.print_gaps(console, runs)
    if audit.skipped:
        parts.heading(console, "Skipped")
        for skipped in audit.skipped[: parts.MAX_ROWS]:
            parts.indented(console, clip(str(skipped), 400), "yellow")
        parts.print_more(console, len(audit.skipped) - parts.MAX_ROWS)
    if runs and (runs[0].failed_by or runs[0].alarms):
        console.print()
        hint = f"To explain a run, give the same input to: agenttrace show {wording.short_id(runs[0].id)}"
        console.print(terminal_text(hint, "dim"))


def _print_findings(console: Console, runs: Sequence[RunResult]) -> None:
    found = problems(runs)
    alarming = [problem for problem in found if problem.example.is_alarm]
    if sum(problem.count for problem in alarming) <= MAX_FINDINGS:
        shown = [(finding, run, "") for run in runs for finding in run.alarms]
        shown.sort(key=lambda item: item[0].severity != "error")
        others = []
    else:
        shown = [(p.example, p.runs[0], _extent(p)) for p in alarming[:MAX_KINDS]]
        others = alarming[MAX_KINDS:]
    for finding, run, extent in shown:
        console.print()
        parts.print_finding(console, finding, run.id if len(runs) > 1 else "", extent)
    rest = {"Other alarms": others, "For information": found[len(alarming) :]}
    for label, group in rest.items():
        if group:
            console.print()
            parts.indented(
                console, f"{label}: " + ", ".join(f"{p.example.rule} ({p.count:,})" for p in group)
            )


def _extent(problem: Problem) -> str:
    waste = wording.wasted(problem.waste)
    text = f"In all: {counted(problem.count, 'alarm')} in {counted(len(problem.runs), 'run')}"
    return f"{text}, wasting {waste}." if waste else f"{text}."


def _print_runs(console: Console, runs: Sequence[RunResult]) -> None:
    bad = [run for run in runs if run.failed_by or run.alarms]
    if len(runs) < 2 or not bad:
        return
    parts.heading(console, "Worst runs")
    rows = []
    for run in bad[:MAX_RUNS]:
        label, tone = wording.status(run)
        rules = ", ".join(dict.fromkeys(finding.rule for finding in run.alarms))
        state = terminal_text(label, parts.STYLES[tone])
        rows.append((wording.short_id(run.id), state, money(run.totals.cost_usd), clip(rules, 90)))
    parts.table(console, ["run", "state", "#cost", "alarms"], rows, len(bad) - MAX_RUNS)
