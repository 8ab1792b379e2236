"""The weekly report as JSON. Every field written here is a promise to the programs that read it."""

from typing import Any

from agenttrace.analyzers.trends.breakdowns import MAX_ROWS, Breakdown, Row
from agenttrace.analyzers.trends.figures import Figures
from agenttrace.analyzers.trends.problems import Problem
from agenttrace.analyzers.trends.trend import Side
from agenttrace.reports.formatting import clip
from agenttrace.reports.json import indented
from agenttrace.reports.safe_text import defused
from agenttrace.reports.weekly.report import Report
from agenttrace.reports.wording import SENTENCE_CHARS

SCHEMA = 1
NAME_CHARS = 200


def render_json(report: Report) -> str:
    return indented(_document(report)) + "\n"


def _document(report: Report) -> dict[str, Any]:
    trend = report.trend
    sizes = {
        "anomalies": len(trend.anomalies or ()),
        "edges": len(report.edges),
        "budgets": len(trend.budgets),
    }
    return {
        "schema": SCHEMA,
        "timezone": str(report.period.start.tzinfo),
        "period": _period(trend.now),
        "totals": _totals(trend.now),
        "previous": {"period": _period(trend.before), "totals": _totals(trend.before)},
        "comparable": report.comparable,
        "problems": [_problem(problem) for problem in trend.problems],
        "cost_change": trend.cost_change
        and _fields(trend.cost_change, "total_usd", "volume_usd", "tokens_per_run_usd", "price_usd"),
        "days": [{"date": day, **figures_of(figures)} for day, figures in trend.now.days.items()],
        "by": {by: _rows(breakdown) for by, breakdown in trend.breakdowns.items()},
        "anomalies": None
        if trend.anomalies is None
        else [
            {
                "agent": label(item.agent),
                "date": item.day,
                **_fields(item, "tokens", "usual_tokens", "example"),
            }
            for item in trend.anomalies[:MAX_ROWS]
        ],
        "mast": [_fields(mode, "mast", "alarms", "share", "runs") for mode in trend.modes if mode.alarms],
        "edges": [
            {
                "from": label(e.sender),
                "to": label(e.receiver),
                **_fields(e, "handoffs", "lossy_handoffs", "loss_rate"),
            }
            for e, _ in report.edges[:MAX_ROWS]
        ],
        "budgets": [
            {"scope": use.scope, "name": label(use.name)}
            | _fields(use, "requested_tokens", "spent_tokens", "utilisation", "estimated", "unknown")
            for use in trend.budgets[:MAX_ROWS]
        ],
        "dates_with_data": None if trend.now.runs else report.recorded_days,
        "left_out": {"untimed_runs": trend.untimed_runs, "skipped_input": report.skipped}
        | {name: max(size - MAX_ROWS, 0) for name, size in sizes.items()},
    }


def figures_of(figures: Figures) -> dict[str, Any]:
    runs = {} if figures.runs is None else _fields(figures, "runs", "failed_runs")
    calls = _fields(figures, "llm_calls", "unpriced_calls", "input_tokens", "output_tokens")
    return runs | calls | _fields(figures, "cost_usd", "p50_seconds", "p95_seconds")


def label(text: str, limit: int = NAME_CHARS) -> str:
    return defused(clip(text, limit))


def _fields(item: object, *names: str) -> dict[str, Any]:
    return {name: getattr(item, name) for name in names}


def _period(side: Side) -> dict[str, Any]:
    return _fields(side.period, "week", "start", "end")


def _totals(side: Side) -> dict[str, Any]:
    outcomes, coverage = side.outcomes, side.coverage
    return {
        **figures_of(side.figures),
        "failure_rate": side.figures.failure_rate,
        "failed_by": {"score": outcomes.by_score, "error": outcomes.by_error, "alarm": outcomes.by_alarm},
        "cost_per_successful_run_usd": side.figures.cost_per_success,
        **_fields(side, "cached_tokens", "cache_savings_usd"),
        "scored_runs": outcomes.scored,
        "sampled_runs": coverage.sampled,
        "incomplete_runs": coverage.incomplete,
        "unchecked_runs": coverage.not_fully_checked,
    }


def _problem(problem: Problem) -> dict[str, Any]:
    finding = problem.finding
    return {
        **_fields(problem, "rule", "severity", "runs", "wasted_usd", "examples"),
        "previous_runs": problem.runs_before,
        "message": finding and label(finding.message, SENTENCE_CHARS),
        "fix": finding and label(finding.fix, SENTENCE_CHARS),
    }


def _rows(breakdown: Breakdown) -> list[dict[str, Any]]:
    def entry(row: Row) -> dict[str, Any]:
        return {
            "name": label(row.name) or None,
            **figures_of(row.now),
            "previous_cost_usd": row.before and row.before.cost_usd,
        }

    rest = [entry(breakdown.others) | {"others": breakdown.left_out}] if breakdown.others else []
    return [*map(entry, breakdown.rows), *rest]
