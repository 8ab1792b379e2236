"""The audit's HTML file, in a real browser."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from agenttrace.model.spans import Skipped
from agenttrace.reports import audit_page
from agenttrace.reports.audit_page import render_audit
from agenttrace.reports.run_list import run_list

from support.browser import HOSTILE, broken_links, overflows
from support.incidents import audit_of, ferry, healthy_ferry, repeated


@pytest.fixture(scope="module")
def mixed():
    return audit_of(healthy_ferry(), ferry(), healthy_ferry(workflow="tickets"), ferry(score=0.0))


@pytest.fixture(scope="module")
def html(mixed):
    return render_audit(mixed)


def states(page):
    return page.locator(".runs tbody tr:visible .badge").all_inner_texts()


def test_the_overview_leads_with_the_worst(visit, html):
    page = visit(html, viewport={"width": 360, "height": 700})
    expect(page.locator(".lede:visible")).to_contain_text(
        "2 of 4 runs (50%) raised an alarm. 1 run failed by score."
    )
    expect(page.locator(".finding:visible").first).to_contain_text("2 alarms in 2 runs")
    assert states(page) == ["failed", "alarm", "no alarm", "no alarm"]
    expect(page.get_by_role("row", name="scout lead")).to_contain_text(
        re.compile(r"2 of 4\s*50%\s*15% to 85%")
    )
    assert broken_links(page) == []
    assert not overflows(page)


def test_a_finding_opens_its_run_and_back_returns(visit, html):
    page = visit(html)
    page.get_by_role("link", name="Open in its run").first.click()
    expect(page.locator("h1:visible")).to_have_text("ferries failed")
    expect(page.locator(".finding:focus")).to_contain_text("handoff-loss")
    page.locator(".finding:focus figcaption a").first.click()
    expect(page.locator("#run-0 .step:focus")).to_contain_text("17:30")
    page.reload()
    expect(page.locator("#run-0 .step:focus")).to_be_in_viewport()
    page.go_back()
    page.go_back()
    expect(page.locator("h1:visible")).to_have_text("Audit of 4 runs")


def test_runs_filter_and_are_found_by_their_whole_id(visit, html, mixed):
    page = visit(html)
    page.get_by_label("Workflow").select_option("ferries")
    assert states(page) == ["failed", "alarm", "no alarm"]
    page.get_by_role("searchbox", name="Search runs").fill(mixed.runs[1].id)
    assert states(page) == ["alarm"]
    page.locator(".runs tr:visible a").click()
    expect(page.locator(".eyebrow:visible")).to_contain_text(mixed.runs[1].id)
    page.get_by_role("link", name="All runs").click()
    assert states(page) == ["alarm"]


def test_hostile_text_stays_text(visit):
    trace = ferry(scout=HOSTILE, workflow=HOSTILE)
    page = visit(render_audit(audit_of(trace, ferry(), skipped=[Skipped(HOSTILE, 3, HOSTILE)])))
    assert page.evaluate("() => [window.pwned, document.scripts.length, document.images.length]") == [
        None,
        1,
        0,
    ]
    expect(page.locator("#skipped + ul")).to_contain_text("</script></style>")
    page.get_by_label("Workflow").select_option(index=1)
    assert len(states(page)) == 1
    assert broken_links(page) == []


def test_many_runs_are_all_counted_and_the_page_says_what_it_left_out(mixed, monkeypatch):
    monkeypatch.setattr(audit_page, "MAX_INCIDENTS", 5)
    html = render_audit(repeated(mixed, 2000))
    assert "1,000 of 2,000 runs (50%) raised an alarm" in html
    assert "lists 1,000 and leaves out 1,000" in html
    assert "holds the pages of 5 runs" in html
    assert set(re.findall(r'href="#([^"]+)"', html)) <= set(re.findall(r' id="([^"]+)"', html))


def test_incidents_share_the_room(monkeypatch):
    monkeypatch.setattr(audit_page, "PAGE_BYTES", 150_000)
    html = render_audit(repeated(audit_of(ferry(result="Sailings vary. " * 4000)), 4))
    content = html[html.index("<main>") : html.index("</main>")]
    assert 100_000 < len(content.encode()) < 151_000
    assert content.count("To stay small, this page leaves out") == 4


def test_runs_that_cannot_fit_are_listed_without_a_link(mixed, monkeypatch):
    monkeypatch.setattr(audit_page, "PAGE_BYTES", 60_000)
    html = render_audit(repeated(mixed, 12))
    assert len(html[html.index("<main>") : html.index("</main>")].encode()) < 61_000
    assert re.search(r"holds the pages of [1-5] run", html)
    assert set(re.findall(r'href="#([^"]+)"', html)) <= set(re.findall(r' id="([^"]+)"', html))


def test_an_audit_of_nothing_says_so():
    assert "There are no runs." in render_audit(audit_of())


def test_the_run_list_skips_words_that_every_task_opens_with(mixed):
    opening = "You have one question to answer, so give it all you can."
    runs = [replace(mixed.runs[0], question=f"{opening} {task}") for task in ("Who won?", "When is it?")]
    assert [row.task for row in run_list(runs, str).rows] == ["…Who won?", "…When is it?"]
    assert run_list(runs[:1], str).rows[0].task.startswith(opening)


def test_runs_whose_tasks_are_all_boilerplate_are_told_apart_by_their_answers():
    (result,) = audit_of(ferry()).runs
    runs = [replace(result, question="You must answer…", answer=answer) for answer in ("7", "8")]
    assert [row.task for row in run_list(runs, str).rows] == ["Answered: 7", "Answered: 8"]
