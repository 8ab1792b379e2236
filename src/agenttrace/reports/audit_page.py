"""The audit as one file: an overview, and the incident page of each run that there is room for."""

from collections.abc import Mapping, Sequence

from agenttrace.model.results import RunResult
from agenttrace.pipeline.result import Audit
from agenttrace.reports.audit_summary import gaps, headline, period, problems, summed_waste, worst_first
from agenttrace.reports.edges import edge_rows, lossiest_first
from agenttrace.reports.flow import Arrow, diagram
from agenttrace.reports.incident_page import PAGE_BYTES, STYLES, incident_part
from agenttrace.reports.page import render_page, render_part
from agenttrace.reports.quotes import quotes
from agenttrace.reports.run_list import run_list
from agenttrace.reports.spending import spending

MAX_INCIDENTS = 100
MAX_PROBLEMS = 40
MAX_EDGES = 200
MAX_DRAWN_AGENTS = 16


def render_audit(audit: Audit, notices: Sequence[str] = ()) -> str:
    """`notices` stand above the overview and above each run."""
    runs = worst_first(audit.runs)
    chosen = _with_incidents(runs)
    links = {run.id: f"#run-{position}" for position, run in enumerate(chosen)}
    overview = _overview(audit, runs, links)
    room = PAGE_BYTES - len(overview.encode())
    incidents = {}
    # The small runs go first, and leave what they do not use to the large ones.
    for done, (position, result) in enumerate(sorted(enumerate(chosen), key=lambda pair: _size(pair[1]))):
        share = max(room, 0) // (len(chosen) - done)
        part = incident_part(audit.load(result.id), result, share, prefix=f"run-{position}-", back="#runs")
        incidents[position] = part
        room -= len(part.encode())
    if room < 0:
        # Even cut to the bone, runs with very many agents may not all fit.
        while room < 0 and incidents:
            room += len(incidents.pop(max(incidents)).encode())
        overview = _overview(audit, runs, dict(list(links.items())[: len(incidents)]))
    return render_page(
        "templates/audit_page.html",
        styles=STYLES,
        notices=notices,
        overview=overview,
        incidents=sorted(incidents.items()),
    )


def _with_incidents(runs: Sequence[RunResult]) -> list[RunResult]:
    """The run that each problem quotes, then the worst of the rest."""
    examples = [problem.runs[0] for problem in problems(runs)[:MAX_PROBLEMS]]
    return list({run.id: run for run in (*examples, *runs[:MAX_INCIDENTS])}.values())[:MAX_INCIDENTS]


def _size(result: RunResult) -> tuple[int, int]:
    return result.totals.llm_calls + result.totals.tool_calls, result.totals.tokens or 0


def _overview(audit: Audit, runs: Sequence[RunResult], links: Mapping[str, str]) -> str:
    found = problems(runs)[:MAX_PROBLEMS]
    edges = lossiest_first(edge_rows(runs))
    spent = spending(runs)
    arrows = [
        Arrow(edge.sender, edge.receiver, f"{edge.loss_label()} lossy", edge.handoffs, "error")
        if edge.lossy
        else Arrow(edge.sender, edge.receiver, edge.kinds_label, edge.handoffs)
        for edge in edges
    ]
    roles = {agent.name: agent.role for run in runs for agent in run.agents}
    return render_part(
        "templates/audit.html",
        audit=audit,
        runs=runs,
        headline=headline(runs),
        period=period(runs),
        alarmed=sum(bool(run.alarms) for run in runs),
        waste=summed_waste([run.waste for run in runs]),
        links=links,
        alarming=[(p, quotes(p.example.evidence[:2], p.example.fact)) for p in found if p.example.is_alarm],
        minor=[problem for problem in found if not problem.example.is_alarm],
        run_list=run_list(runs, links.get),
        # Many teams in one picture say less than the table does.
        flow=diagram(roles, arrows, {}) if len(roles) <= MAX_DRAWN_AGENTS else None,
        edges=edges[:MAX_EDGES],
        edges_left_out=len(edges[MAX_EDGES:]),
        spending=spent,
        gaps=gaps(runs),
    )
