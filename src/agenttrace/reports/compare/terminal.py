"""The comparison for a terminal. One comparison is shown in full; several get a row and a verdict each."""

from rich.console import Console
from rich.text import Text

from agenttrace.analyzers.compare.spend import AXES
from agenttrace.analyzers.compare.study import Comparison, Study
from agenttrace.reports.compare import report as words
from agenttrace.reports.compare.report import Report
from agenttrace.reports.formatting import clip, number
from agenttrace.reports.safe_text import terminal_text
from agenttrace.reports.terminal import parts


def print_comparison(report: Report, console: Console) -> None:
    for notice in report.notices:
        console.print(terminal_text(notice, "yellow"))
    for condition, study in report.studies.items():
        parts.heading(console, f"Against {clip(terminal_text(study.baseline).plain, 60)}", condition)
        _print_overview(console, study)
        for comparison in study.comparisons:
            console.print()
            parts.indented(console, comparison.summary)
            for sentence in words.unpaired(comparison):
                parts.indented(console, sentence, "yellow")
            if comparison.break_even and len(report.studies) == 1:
                parts.indented(console, words.break_even(comparison.break_even), "dim")
            if len(report.rows) == 1 and comparison.pairs:
                _print_spend(console, comparison)
                _print_buckets(console, comparison)
        if len(study.curves) > len(study.comparisons) + 1:
            _print_curves(console, study)
    if report.notes:
        console.print()
    for note in report.notes:
        console.print(terminal_text(note, "yellow"))


def _print_overview(console: Console, study: Study) -> None:
    rows: list[list[str | Text]] = [
        [
            clip(comparison.variant, parts.NAME_CHARS),
            number(comparison.pairs),
            words.difference(comparison.score_diff),
            words.interval(comparison.ci95),
            words.times(comparison.token_ratio),
            words.times(comparison.time_ratio),
            Text(comparison.verdict, parts.STYLES[words.TONES[comparison.verdict]]),
        ]
        for comparison in study.comparisons
    ]
    parts.table(
        console, ["variant", "#pairs", "#difference", "#95% interval", "#tokens", "#time", "verdict"], rows
    )


def _print_spend(console: Console, comparison: Comparison) -> None:
    parts.heading(console, "Actual spend", "mean for one task")
    rows = [row[:5] for row in words.spend_rows(comparison)]
    parts.table(console, ["", "#variant", "#baseline", "#ratio", "within 10%"], rows)


def _print_buckets(console: Console, comparison: Comparison) -> None:
    parts.heading(console, "Who was right", "each figure is variant / baseline")
    rows = []
    for key, name in words.bucket_names(comparison).items():
        bucket = comparison.buckets[key]
        sides = zip(words.habit_cells(bucket.variant), words.habit_cells(bucket.baseline), strict=True)
        rows.append(
            [name, number(len(bucket.tasks)), *(" / ".join(cells) if bucket.tasks else "" for cells in sides)]
        )
    parts.table(console, ["", "#tasks", "#gold dropped", "#entities", "#overlap"], rows)


def _print_curves(console: Console, study: Study) -> None:
    parts.heading(console, "Score against budget", "mean for one task")
    axes = ("thinking_tokens", "tokens", "cost_usd")
    rows = [
        [
            clip(point.variant, parts.NAME_CHARS),
            "none" if point.budget is None else number(point.budget),
            number(point.score, 2),
            *(words.amount(axis, point.spend[axis]) for axis in axes),
        ]
        for point in study.curves
    ]
    parts.table(console, ["variant", "#requested", "#score", *(f"#{AXES[axis]}" for axis in axes)], rows)
