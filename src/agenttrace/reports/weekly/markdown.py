"""The weekly report as a chat post: short, and with no tables, which most chat programs cannot show."""

import re
from collections.abc import Iterator

from agenttrace.analyzers.trends.breakdowns import Breakdown
from agenttrace.analyzers.trends.problems import Problem
from agenttrace.analyzers.wording import counted
from agenttrace.reports.formatting import clip, compact, percent
from agenttrace.reports.safe_text import defused
from agenttrace.reports.weekly import headline, sentences
from agenttrace.reports.weekly.report import FIX_FIRST, Report
from agenttrace.reports.wording import NAME_CHARS

ITEMS_SHOWN = 3
MESSAGE_CHARS = 240
COMMAND_CHARS = 1000
# Some chat programs act on <!channel>, <https://…> and @everyone even inside code.
_ACTIVE = re.compile(r"`|<(?=[!@#/a-z])|@(?=everyone|here|channel|all)", re.IGNORECASE)
_INERT = {"`": "'", "<": "‹", "@": "＠"}


def render_markdown(report: Report) -> str:
    blocks = [f"**{headline.title(report)}** · {headline.dateline(report)}", *headline.lede(report, _code)]
    if report.trend.now.runs:
        blocks.append(_list(_figures(report)))
    blocks += [f"> {warning}" for warning in sentences.warnings(report)]
    if report.trend.now.runs:
        fixes = [_fix(report, rank, p) for rank, p in enumerate(report.trend.problems[:FIX_FIRST], 1)]
        blocks += ["**What to fix first**", "\n".join(fixes) or "No rule raised an alarm."]
        if text := sentences.unexplained(report):
            blocks.append(f"{text} {_command(report, report.trend.now.outcomes.latest_unexplained)}")
        blocks += ["**Cost**", _list(_cost(report)), "**Health**", _list(_health(report))]
    return defused("\n\n".join(blocks)) + "\n"


def _code(text: str, limit: int = NAME_CHARS) -> str:
    """Trace text as one line of code, in which nothing is markup, a link or a mention."""
    return f"`{_ACTIVE.sub(lambda match: _INERT[match[0]], clip(text, limit)) or ' '}`"


def _command(report: Report, run_id: str) -> str:
    return _code(sentences.show_command(report, run_id), COMMAND_CHARS)


def _list(lines: Iterator[str]) -> str:
    return "\n".join(f"- {line}" for line in lines if line)


def _first(items: list[str], unlisted: int = 0) -> str:
    shown = items if len(items) + unlisted == ITEMS_SHOWN + 1 else items[:ITEMS_SHOWN]
    more = len(items) + unlisted - len(shown)
    return ", ".join(shown) + (f", and {more:,} more" if more else "")


def _figures(report: Report) -> Iterator[str]:
    for figure in headline.figures(report):
        before = figure.before and f"{headline.unit(report)} before: {figure.before}"
        against = "; ".join(filter(None, [figure.change, before]))
        yield f"{figure.label}: **{figure.value}**" + (f" ({against})" if against else "")


def _fix(report: Report, rank: int, problem: Problem) -> str:
    lines = [
        f"{rank}. **{sentences.problem_title(problem)}** ({_code(problem.rule)})",
        f"{sentences.extent(report, problem)}. {sentences.loss(report, problem)}. "
        f"Where: {sentences.where(problem, _code)}.",
    ]
    if finding := problem.finding:
        lines.append(f"For example: {_code(finding.message, MESSAGE_CHARS)}")
        lines += [f"Fix: {_code(finding.fix, MESSAGE_CHARS)}"] if finding.fix else []
    first, *others = problem.examples
    also = ", or " + " or ".join(_code(sentences.reference(run_id)) for run_id in others) if others else ""
    lines.append(f"See {_command(report, first)}{also}")
    return "\n   - ".join(lines)


def _cost(report: Report) -> Iterator[str]:
    trend = report.trend
    if trend.cost_change and report.comparable:
        *parts, total = headline.parts(trend.cost_change)
        split = ", ".join(f"{part.label.lower()} {part.amount}" for part in parts)
        priced = " in priced calls" * bool(
            trend.now.figures.unpriced_calls or trend.before.figures.unpriced_calls
        )
        yield f"Change{priced} {total.amount}: {split}. {headline.movers(report, _code)}".strip()
    if len(trend.now.days) <= 7:
        yield "By day: " + ", ".join(f"{day:%a} {headline.spend(f)}" for day, f in trend.now.days.items())
    for by, breakdown in trend.breakdowns.items():
        yield _dearest(by, breakdown)
    for item in (trend.anomalies or [])[:ITEMS_SHOWN]:
        yield f"Unusual: {sentences.anomaly(item, _code)}"
    yield sentences.cache(report)
    yield sentences.unpriced(report, _code)


def _dearest(by: str, breakdown: Breakdown) -> str:
    rows = [row for row in breakdown.rows if row.now.runs or row.now.llm_calls]
    if not any(row.name for row in rows):
        return ""
    items = [f"{_code(row.name or sentences.NOT_RECORDED)} {headline.spend(row.now)}" for row in rows]
    return f"By {by}: {_first(items, breakdown.left_out)}"


def _health(report: Report) -> Iterator[str]:
    yield sentences.how_failed(report)
    if modes := [mode for mode in report.trend.modes if mode.alarms]:
        yield "MAST modes: " + _first([f"{sentences.mode_name(m.mast)} {percent(m.share)}" for m in modes])
    if lossy := [edge for edge, _ in report.edges if edge.lossy_handoffs]:
        items = [
            f"{_code(e.sender)} → {_code(e.receiver)} {e.lossy_handoffs:,} of {e.handoffs:,}" for e in lossy
        ]
        yield f"Handoffs that lost a fact: {_first(items)}"
    elif checked := sum(edge.handoffs for edge, _ in report.edges):
        yield f"No needed fact was lost in {counted(checked, 'checked handoff')}."
    if uses := report.trend.budgets:
        items = [
            f"{sentences.BUDGET_OWNERS[use.scope]} {_code(use.name)} {percent(use.utilisation)}"
            + (f" of {compact(use.requested_tokens)}" if use.requested_tokens else "")
            for use in uses
        ]
        yield f"Thinking budget used: {_first(items)}"
    yield sentences.latency(report)
    yield sentences.unchecked(report)
