"""The incident page: one run, explained."""

from collections.abc import Sequence

from markupsafe import Markup

from agenttrace.model.results import RunResult
from agenttrace.model.run import Run
from agenttrace.reports import wording
from agenttrace.reports.incident.view import incident
from agenttrace.reports.page import render_page, render_part

PAGE_BYTES = 9_000_000
"""The room for a page's content, which keeps the whole file under 10 MB."""
MIN_INCIDENT_BYTES = 10_000
STYLES = ("static/incident.css",)


def render_incident(
    run: Run, result: RunResult, *, expect: str | None = None, back: str = "", notices: Sequence[str] = ()
) -> str:
    """`expect` is a value to follow through the run. `back` is the address of a list of runs."""
    body = incident_part(run, result, PAGE_BYTES, expect=expect, back=back)
    title = f"{wording.run_title(result)} {wording.short_id(result.id)}"
    return render_page("templates/incident_page.html", styles=STYLES, title=title, notices=notices, body=body)


def incident_part(
    run: Run, result: RunResult, room: int, *, expect: str | None = None, prefix: str = "", back: str = ""
) -> Markup:
    """The incident in at most `room` bytes, or as small as it gets if that is too little."""
    target = room
    while True:
        view = incident(run, result, expect, prefix, target)
        part = render_part("templates/incident.html", it=view, back=back)
        size = len(part.encode())
        if size <= room or target <= MIN_INCIDENT_BYTES:
            return part
        target = int(target * 0.9 * room / size)
