"""What `agenttrace show` prints."""

from rich.console import Console
from rich.text import Text

from agenttrace.analyzers.wording import counted
from agenttrace.model.results import FactPath, RunResult
from agenttrace.model.run import Run
from agenttrace.reports import wording
from agenttrace.reports.formatting import clip, moment
from agenttrace.reports.incident.view import MAX_SUSPECTS, expected_path, hop_pieces, summary, telling_hops
from agenttrace.reports.safe_text import terminal_text
from agenttrace.reports.terminal import parts

MAX_FINDINGS = 10
_SIGNS = {"held": ("✓", "green"), "changed": ("≠", "bold red"), "missing": ("✗", "bold red")}


def print_incident(run: Run, result: RunResult, console: Console, *, expect: str | None = None) -> None:
    """With `expect`, answer only what became of that value."""
    label, tone = wording.status(result)
    when = "" if result.start_ns is None else f" · {moment(result.start_ns)}"
    title = terminal_text(wording.run_title(result), "bold")
    where = terminal_text(f"  {clip(result.id, 64)}{when}", "dim")
    console.print(Text.assemble(title, " ", (label, parts.STYLES[tone]), where))
    if expect is None:
        console.print(terminal_text(summary(run, result)))
    parts.print_caveats(console, [result])
    for name, text in (("Task", result.question), ("Answer", result.answer)):
        if text:
            parts.heading(console, name)
            parts.indented(console, clip(text, 300))
    if path := expected_path(run, result, expect):
        _print_path(console, path)
    if expect is None:
        if result.failed_by:
            _print_suspects(console, result, "Suspects", "leads, not verdicts")
        _print_findings(console, result)
        parts.print_handoffs(console, [result])
        parts.print_costs(console, [result])
        parts.print_notes(console, [result])
        parts.print_gaps(console, [result])
        if not result.failed_by:
            _print_suspects(
                console, result, "Nothing says that this run failed", "if you know better, start here"
            )


def _print_path(console: Console, path: FactPath) -> None:
    fate, tone = wording.fate(path)
    console.print()
    expected = terminal_text(f"Expected “{clip(path.fact, 200)}”: ", "bold")
    console.print(Text.assemble(expected, terminal_text(fate, parts.STYLES[tone])))
    parts.indented(console, wording.fate_explained(path))
    hops = telling_hops(path.hops)
    if hops:
        console.print()
    for position, hop in enumerate(hops):
        state = "" if hop.state == "held" else f": {hop.state}"
        place = terminal_text(f" {clip(hop.agent, parts.NAME_CHARS)}, {hop.place}{state}")
        span = terminal_text(f"  span {clip(hop.span_id, 40)}", "dim")
        parts.indented(console, Text.assemble(_SIGNS[hop.state], place, span))
        if hop.quote and not (position and hop.quote == hops[position - 1].quote):
            parts.print_quote(console, "", hop_pieces(hop), depth=2)
        if position == 0 and len(hops) < len(path.hops):
            parts.indented(console, f"… {counted(len(path.hops) - len(hops), 'hop')} left out", "dim")


def _print_suspects(console: Console, result: RunResult, title: str, note: str) -> None:
    if not result.suspects:
        return
    parts.heading(console, title, note)
    for rank, suspect in enumerate(result.suspects[:MAX_SUSPECTS], 1):
        who = terminal_text(f"{rank}. {clip(suspect.agent, parts.NAME_CHARS)}, step {suspect.step}: ", "bold")
        parts.indented(console, Text.assemble(who, terminal_text(wording.sentence(suspect.why))))


def _print_findings(console: Console, result: RunResult) -> None:
    if result.findings:
        parts.heading(console, "Findings")
    for position, finding in enumerate(result.findings[:MAX_FINDINGS]):
        if position:
            console.print()
        parts.print_finding(console, finding)
    parts.print_more(console, len(result.findings) - MAX_FINDINGS)
