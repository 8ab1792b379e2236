"""The pages of `agenttrace serve`: the newest runs in the store, and each one's incident page."""

from dataclasses import replace
from datetime import UTC, datetime
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Route

from agenttrace.model.errors import AgentTraceError
from agenttrace.pipeline.api import make_job
from agenttrace.pipeline.lookup import find_in_store
from agenttrace.pipeline.stored import audit_store
from agenttrace.reports.audit_summary import headline, period
from agenttrace.reports.incident_page import STYLES, render_incident
from agenttrace.reports.page import render_page
from agenttrace.reports.run_list import run_list
from agenttrace.settings import Settings
from agenttrace.store import Store, open_store

TRACES_PER_PAGE = 200
_HEADERS = {
    # A page's own policy is in a meta element, which cannot forbid framing.
    "content-security-policy": "frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


def pages_app(store_location: str, settings: Settings) -> Starlette:
    """It has no access rules of its own. Endpoints are plain functions, which Starlette runs on threads."""
    job = make_job(settings, None)

    def runs(request: Request) -> HTMLResponse:
        store, before = open_store(store_location), _before(request)
        since = _page_start(store, before)
        audit = audit_store(store, replace(job, since_ns=since, until_ns=before))
        newest = audit.runs[::-1]
        page = render_page(
            "templates/runs_page.html",
            styles=STYLES,
            audit=audit,
            headline=headline(newest),
            period=period(newest),
            run_list=run_list(newest, lambda run_id: f"runs/{quote(run_id, safe='')}"),
            before=before,
            older=since,
        )
        return HTMLResponse(page, headers=_HEADERS)

    def incident(request: Request) -> HTMLResponse:
        store = open_store(store_location)
        try:
            run = find_in_store(request.path_params["ref"], store, job.settings)
        except AgentTraceError as error:
            raise HTTPException(404, str(error)) from error
        expect = request.query_params.get("expect", "").strip() or None
        page = render_incident(run, job.analyzer.analyze(run), expect=expect, back="../")
        return HTMLResponse(page, headers=_HEADERS)

    return Starlette(
        routes=[Route("/", runs), Route("/runs/{ref}", incident)],
        exception_handlers={HTTPException: _refusal, AgentTraceError: _refusal},
    )


def _before(request: Request) -> int | None:
    text = request.query_params.get("before")
    if text is not None and not (text.isdecimal() and len(text) <= 19 and int(text) < 2**62):
        raise HTTPException(400, "before must be a time in nanoseconds since 1970")
    return None if text is None else int(text)


def _page_start(store: Store, before: int | None) -> int | None:
    """When the oldest trace of this page began, or None if the page reaches the start of the store."""
    midnights = [
        int(datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp()) * 10**9 for day in store.days()
    ]
    earlier = [midnight for midnight in midnights if before is None or midnight < before]
    # Look back one day, then two, four and so on: a busy store is asked about little, a quiet one few times.
    for power in range(len(earlier).bit_length() + 1 if earlier else 0):
        starts: list[int] = store.index(earlier[-(2**power) :][0], before)["start_ns"].to_pylist()
        if len(starts) > TRACES_PER_PAGE:
            return sorted(starts)[-TRACES_PER_PAGE]
    return None


def _refusal(request: Request, error: Exception) -> HTMLResponse:
    status, message = (error.status_code, error.detail) if isinstance(error, HTTPException) else (503, error)
    home = "../" * (request.url.path.count("/") - 1) or "./"
    page = render_page("templates/refusal_page.html", message=str(message), home=home)
    return HTMLResponse(page, status, headers=_HEADERS)
