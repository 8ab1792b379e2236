"""What both terminal reports print. Every string passes through `terminal_text`."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from agenttrace.analyzers.wording import counted
from agenttrace.model.findings import Finding
from agenttrace.model.results import RunResult, Totals
from agenttrace.reports import wording
from agenttrace.reports.audit_summary import gaps
from agenttrace.reports.edges import edge_rows, lossiest_first
from agenttrace.reports.formatting import clip, compact, money, number, percent, share
from agenttrace.reports.quotes import Piece, quotes
from agenttrace.reports.safe_text import terminal_text
from agenttrace.reports.spending import spending

MAX_ROWS = 10
MAX_GAPS = 4
MAX_NOTES = 4
MAX_QUOTES = 2
MIN_TABLE_WIDTH = 64
NAME_CHARS = 32
STYLES = {"error": "bold red", "warning": "bold yellow", "info": "dim", "good": "bold green", "muted": "dim"}


def heading(console: Console, title: str, note: str = "") -> None:
    console.print()
    console.print(Text.assemble((title, "bold"), (f"  {note}" if note else "", "dim")))


def indented(console: Console, content: str | Text, style: str = "", depth: int = 2) -> None:
    body = terminal_text(content, style) if isinstance(content, str) else content
    for line in body.wrap(console, max(console.width - depth, 1)):
        line.rstrip()
        console.print(Text(" " * depth) + line)


def table(
    console: Console, columns: Sequence[str], rows: Iterable[Sequence[str | Text]], more: int = 0
) -> None:
    """A column whose name starts with # holds numbers."""
    cells = [[terminal_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    (_print_grid if console.width >= MIN_TABLE_WIDTH else _print_stacked)(console, columns, cells)
    print_more(console, more)


def _print_stacked(console: Console, columns: Sequence[str], rows: Iterable[Sequence[Text]]) -> None:
    """In a narrow terminal, a grid would squeeze the names out."""
    for first, *rest in rows:
        indented(console, first)
        pairs = zip(columns[1:], rest, strict=True)
        labelled = (Text.assemble((f"{name.lstrip('#')} ", "dim"), cell) for name, cell in pairs if cell)
        indented(console, Text(" · ").join(labelled), depth=4)


def _print_grid(console: Console, columns: Sequence[str], rows: Iterable[Sequence[Text]]) -> None:
    grid = Table(box=None, pad_edge=False, header_style="dim")
    for name in columns:
        numeric = name.startswith("#")
        grid.add_column(
            name.lstrip("#"), justify="right" if numeric else "left", no_wrap=numeric, overflow="fold"
        )
    for row in rows:
        grid.add_row(*row)
    console.print(Padding.indent(grid, 2))


def print_more(console: Console, count: int) -> None:
    if count > 0:
        indented(console, f"… and {count:,} more", "dim")


def spend_line(totals: Totals) -> str:
    amounts = [counted(totals.llm_calls, "model call"), counted(totals.tool_calls, "tool call")]
    if totals.errors:
        amounts.append(counted(totals.errors, "error"))
    amounts.append("tokens unknown" if totals.tokens is None else f"{compact(totals.tokens)} tokens")
    if totals.cost_usd is None:
        amounts.append("cost unknown")
    else:
        amounts += [money(totals.cost_usd), wording.unpriced(totals)]
    return " · ".join(filter(None, amounts))


def print_caveats(console: Console, runs: Sequence[RunResult]) -> None:
    for caveat in wording.caveats(runs):
        console.print(terminal_text(caveat, "yellow"))


def print_quote(console: Console, label: str, pieces: Sequence[Piece], depth: int = 4) -> None:
    text = Text()
    for piece in pieces:
        # One paragraph, so that quoted lines cannot pass for the report's own.
        flat = " ".join(f"|{piece.text}|".split())[1:-1]
        text.append(terminal_text(flat, "bold underline" if piece.marked else ""))
    if label:
        indented(console, f"{clip(label, 100)}:", "dim", depth)
    indented(console, Text.assemble("“", text, "”"), depth=depth + 2)


def print_finding(console: Console, finding: Finding, run_id: str = "", extent: str = "") -> None:
    where = (
        clip(finding.agent or "", NAME_CHARS),
        "" if finding.step is None else f"step {finding.step}",
        run_id and f"run {wording.short_id(run_id)}",
        "by the judge" if finding.origin == "judge" else "by rule",
    )
    title = Text.assemble(
        (finding.severity, STYLES[finding.severity]), " ", terminal_text(finding.rule, "bold")
    )
    indented(console, title + terminal_text("  " + " · ".join(filter(None, where)), "dim"))
    indented(console, wording.sentence(finding.message), depth=4)
    for quote in quotes(finding.evidence[:MAX_QUOTES]):
        print_quote(console, quote.evidence.label, quote.pieces)
    if finding.fix:
        indented(
            console, Text.assemble(("Fix: ", "green"), terminal_text(wording.sentence(finding.fix))), depth=4
        )
    if extent:
        indented(console, extent, "dim", 4)


def print_handoffs(console: Console, runs: Sequence[RunResult]) -> None:
    if not (edges := lossiest_first(edge_rows(runs))):
        return
    heading(console, "Handoffs")
    rows = [
        (
            f"{clip(edge.sender, NAME_CHARS)} → {clip(edge.receiver, NAME_CHARS)}",
            edge.kinds_label,
            terminal_text(edge.loss_label(interval=len(runs) > 1), "red" if edge.lossy else ""),
            edge.compression_label,
        )
        for edge in edges[:MAX_ROWS]
    ]
    table(
        console,
        ["from → to", "handed", "lossy (95% interval)" if len(runs) > 1 else "lossy", "#compression"],
        rows,
        len(edges) - MAX_ROWS,
    )


def print_costs(console: Console, runs: Sequence[RunResult]) -> None:
    spent = spending(runs)
    heading(console, "Cost by agent")
    rows = []
    for agent in spent.agents[:MAX_ROWS]:
        part = share(agent.cost_usd, spent.cost_usd)
        amounts = compact(agent.input_tokens), compact(agent.output_tokens), money(agent.cost_usd)
        rows.append(
            (
                clip(agent.name, NAME_CHARS),
                clip(agent.role, NAME_CHARS),
                number(agent.llm_calls),
                *(amounts if agent.llm_calls else ("–",) * 3),
                "" if part is None else percent(part),
            )
        )
    more = len(spent.agents) + spent.agents_left_out - MAX_ROWS
    table(console, ["agent", "role", "#calls", "#in", "#out", "#cost", "#share"], rows, more)


def print_notes(console: Console, runs: Sequence[RunResult]) -> None:
    if not (notes := wording.notes(runs)):
        return
    heading(console, "Notes on these figures")
    for note in notes[:MAX_NOTES]:
        indented(console, note, "yellow")
    print_more(console, len(notes) - MAX_NOTES)


def print_gaps(console: Console, runs: Sequence[RunResult]) -> None:
    if not (found := gaps(runs)):
        return
    heading(console, "Not checked")
    for gap in found[:MAX_GAPS]:
        names = ", ".join(gap.rules) if len(gap.rules) <= 3 else counted(len(gap.rules), "rule")
        scope = f" in {counted(gap.runs, 'run')}" if len(runs) > 1 else ""
        indented(
            console, terminal_text(f"{names}{scope}: ", "dim") + terminal_text(wording.sentence(gap.reason))
        )
    print_more(console, len(found) - MAX_GAPS)
