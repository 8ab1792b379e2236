"""The incident page, in a real browser."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

from agenttrace.model.findings import Finding, NotChecked, Suspect
from agenttrace.pipeline.api import audit
from agenttrace.reports.incident_page import incident_part, render_incident

from support.browser import HOSTILE, broken_links, overflows
from support.incidents import TIMETABLE, VAGUE, analysed, ferry, finding_at, healthy_ferry, with_findings
from support.traces import Trace

SECTIONS = [
    "Suspects",
    "Findings",
    "Agent flow",
    "Facts by hop",
    "Timeline",
    "Requested against actual",
    "Cost by agent",
    "Messages",
    "What was not checked",
]


@pytest.fixture(scope="module")
def lossy():
    return render_incident(*analysed(ferry(score=0.0)))


def test_a_loss_is_told_in_every_section(visit, lossy):
    page = visit(lossy)
    assert page.locator("h2").all_inner_texts() == SECTIONS
    assert broken_links(page) == []
    expect(page.locator(".lede")).to_contain_text("made 4 model calls and 2 tool calls in 5.0 s")
    expect(page.locator(".lede")).to_contain_text("The run failed with a score of 0")
    expect(page.locator(".suspects li").first).to_contain_text("scout")
    expect(page.locator(".flow .arrow.error title")).to_have_text("scout to lead: lost 17:30")
    expect(page.locator(".track summary").first).to_contain_text("lost by scout")
    assert page.locator(".timeline > div").all_inner_texts() == ["lead", "scout"]
    assert page.locator(".timeline rect.critical").count() == 5
    expect(page.get_by_role("row", name="Whole run")).to_contain_text(re.compile(r"8,000\s+3,000\s+38%"))


def test_quotes_stand_side_by_side_and_stack_on_a_phone(visit, lossy):
    page = visit(lossy)
    quotes = page.locator(".finding", has_text="handoff-loss").locator("figure")
    expect(quotes.first.locator("mark")).to_have_text("17:30")
    assert quotes.first.bounding_box()["y"] == quotes.nth(1).bounding_box()["y"]
    page.set_viewport_size({"width": 360, "height": 700})
    assert quotes.first.bounding_box()["x"] == quotes.nth(1).bounding_box()["x"]
    assert not overflows(page)


def test_the_keyboard_follows_a_quote_to_its_message(visit, lossy):
    page = visit(lossy)
    page.get_by_role("searchbox", name="Search steps").fill("nothing has this")
    page.locator(".finding", has_text="handoff-loss").locator("figcaption a").first.press("Enter")
    step = page.locator(".step:focus")
    expect(step.locator("summary")).to_contain_text("timetable")
    expect(step.locator("mark").first).to_contain_text("17:30")
    expect(step).to_be_in_viewport()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".step[open]")).to_have_count(0)


def test_search_opens_the_messages_that_match(visit, lossy):
    page = visit(lossy)
    page.get_by_role("searchbox", name="Search steps").fill("BIKES free")
    expect(page.locator(".step:visible")).to_have_count(2)
    page.get_by_label("Show").select_option("tool calls")
    expect(page.locator(".step:visible .text", has_text="Bikes")).to_be_visible()
    page.get_by_role("searchbox", name="Search steps").fill("")
    expect(page.locator(".step[open]")).to_have_count(0)


def test_dark_screens_are_dark_and_paper_is_white(visit, lossy):
    page = visit(lossy, color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 22, 27)")
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(page.locator("nav")).to_be_hidden()


def test_the_page_reads_without_script(visit, lossy):
    page = visit(lossy, java_script_enabled=False)
    assert page.locator(".step:visible").count() == 6


def test_hostile_text_in_every_field_stays_text(visit):
    labels = dict.fromkeys(("task_id", "variant", "gold"), HOSTILE)
    trace = ferry(HOSTILE, result=HOSTILE + "x" * 5000, scout=HOSTILE, workflow=HOSTILE, **labels)
    run, result = analysed(trace)
    words = dict.fromkeys(("message", "fix", "fact", "receiver", "rule", "mast", "span_id"), HOSTILE)
    result = replace(
        with_findings(result, finding_at(run.steps[-1], HOSTILE, **words)),
        id=HOSTILE,
        source=HOSTILE,
        notes=[f"`{HOSTILE}`"],
        not_checked=[NotChecked(HOSTILE, HOSTILE)],
        suspects=[Suspect(HOSTILE, HOSTILE, 0, HOSTILE)],
    )
    html = render_incident(run, result)
    page = visit(html, viewport={"width": 360, "height": 700})
    assert not re.search("[\x1b\x07\u202e]", html)
    assert page.evaluate("() => [window.pwned, document.scripts.length, document.images.length]") == [
        None,
        1,
        0,
    ]
    expect(page.locator("h1")).to_contain_text("</script></style></title>")
    assert broken_links(page) == []
    assert not overflows(page)


def test_a_finding_links_to_a_span_that_is_no_step_and_names_its_maker(visit):
    run, result = analysed(healthy_ferry())
    on_agent = Finding(message="Odd.", rule="own", span_id=run.turns[1].span_id, origin="judge")
    page = visit(render_incident(run, with_findings(result, on_agent, finding_at(run.steps[0], ""))))
    makers = page.locator(".finding header .note").all_inner_texts()
    assert makers == ["Found by the judge, a model", "Found by a rule"]
    page.locator(".finding header a").first.click()
    expect(page.locator(".step:focus")).to_contain_text("Look up the timetable")


def test_a_run_without_content_is_not_called_healthy():
    html = render_incident(*analysed(ferry(content=False)))
    assert "partly checked" in html
    assert "No message text was recorded for this run" in html
    assert "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT" in html


def test_sampled_and_incomplete_runs_say_so():
    run, result = analysed(healthy_ferry())
    html = render_incident(run, replace(result, sampled=True, complete=False))
    assert "Sampling kept this run" in html
    assert "Spans are missing from this run" in html
    assert "Sampling" not in render_incident(run, result)


def test_a_transcript_has_steps_in_order_and_no_invented_numbers(visit):
    said = [("user", "When?"), ("scout", TIMETABLE), ("lead", VAGUE)]
    history = [{"role": "user" if n == "user" else "assistant", "name": n, "content": t} for n, t in said]
    Path("chat.json").write_text(json.dumps(history))
    found = audit(["chat.json"])
    page = visit(render_incident(found.load(found.runs[0].id), found.runs[0]))
    assert page.locator(".timeline > div").all_inner_texts() == ["user", "scout", "lead"]
    assert page.locator(".tile", has_text="unknown").locator("dt").all_inner_texts() == [
        "Cost",
        "Tokens",
        "Time",
    ]
    assert broken_links(page) == []


def test_effort_levels_show_what_they_bought_on_each_model(visit):
    trace = Trace()
    with trace.agent("solver", "Add 2 and 2.") as solver:
        solver.say("4", model="o3-mini", effort="high", reasoning_tokens=0)
        solver.say("4", model="o4-mini", effort="low")
    page = visit(render_incident(*analysed(trace)))
    levels = page.get_by_role("group", name="effort levels").locator("tbody tr")
    expect(levels).to_contain_text([re.compile("o3-mini.*bought no thinking", re.S), "unknown"])
    expect(page.get_by_role("row", name="Whole run")).to_contain_text("reported; 1 call unknown")
    assert page.get_by_role("group", name="thinking by model").locator("tbody tr").count() == 2


def test_a_run_with_no_calls_renders():
    trace = Trace()
    with trace.agent("idle", "Wait."):
        pass
    assert "The trace records no model call or tool call." in render_incident(*analysed(trace))


def test_a_long_run_fits_its_room_and_keeps_what_findings_quote():
    trace = Trace()
    for number in range(150):
        with trace.agent(f"agent-{number % 3}", f"Read page {number}.") as agent:
            agent.say(f"页{number} <&>" * 300 + f" needle {number}. " + "尾" * 2000)
    run = trace.run()
    result = with_findings(analysed(healthy_ferry())[1], finding_at(run.steps[75], "needle 75."))
    html = incident_part(run, result, 100_000)
    assert len(html.encode()) <= 100_000
    assert "<mark>needle 75.</mark>" in html
    assert re.search(r"leaves out \d+ steps, the middle of \d+ long messages", html)
    assert set(re.findall(r'href="#([^"]+)"', html)) <= set(re.findall(r' id="([^"]+)"', html))


def test_a_run_that_did_not_fail_keeps_its_leads_folded_and_shows_its_notes(visit):
    run, result = analysed(healthy_ferry())
    result = replace(
        result, suspects=[Suspect("scout", run.steps[0].span_id, 0, "It spoke")], notes=["Too high"]
    )
    page = visit(render_incident(run, result, notices=["Scripted."]))
    expect(page.locator(".notice")).to_have_text(["Scripted.", "Too high."])
    expect(page.locator(".suspects")).to_be_hidden()
    page.get_by_text("If you know that it did").click()
    expect(page.locator(".suspects")).to_be_visible()
