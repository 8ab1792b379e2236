"""The weekly report as one table for a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from agenttrace.analyzers.trends.breakdowns import Row
from agenttrace.reports.weekly.json import figures_of, label
from agenttrace.reports.weekly.report import Report

COLUMNS = (
    "start",
    "end",
    "by",
    "name",
    "runs",
    "failed_runs",
    "llm_calls",
    "unpriced_calls",
    "input_tokens",
    "output_tokens",
    "cost_usd",
    "p50_seconds",
    "p95_seconds",
    "wasted_usd",
    "previous_runs",
    "previous_cost_usd",
)
# Where the list separator is a semicolon, a spreadsheet starts a new cell after each one.
_FORMULA = re.compile(r"""(^|;)(?=[ "]{0,200}[=+\-@＝＋－＠])""")


def render_csv(report: Report) -> str:
    """It starts with a byte order mark, without which Excel misreads UTF-8."""
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
    writer.writeheader()
    period = {"start": report.period.start.isoformat(), "end": report.period.end.isoformat()}
    for by, name, values in _rows(report):
        cells = {column: _plain(value) for column, value in values.items()}
        writer.writerow({**period, "by": by, "name": _FORMULA.sub(r"\1'", label(name)), **cells})
    return "\ufeff" + text.getvalue()


def _rows(report: Report) -> Iterator[tuple[str, str, dict[str, Any]]]:
    trend = report.trend
    total = Row("", trend.now.figures, trend.before.figures)
    rows = [("total", total)]
    for by, breakdown in trend.breakdowns.items():
        rows += [(by, row) for row in breakdown.rows]
        if others := breakdown.others:
            rows.append((by, replace(others, name=f"({breakdown.left_out} others)")))
    for by, row in rows:
        before = (
            {"previous_runs": row.before.runs, "previous_cost_usd": row.before.cost_usd} if row.before else {}
        )
        yield by, row.name, figures_of(row.now) | before
    for day, figures in trend.now.days.items():
        yield "day", day.isoformat(), figures_of(figures)
    for p in trend.problems:
        yield "problem", p.rule, {"runs": p.runs, "wasted_usd": p.wasted_usd, "previous_runs": p.runs_before}


def _plain(value: float | None) -> float | str | None:
    """Small amounts with no exponent."""
    return f"{value:.10f}".rstrip("0").rstrip(".") if isinstance(value, float) else value
