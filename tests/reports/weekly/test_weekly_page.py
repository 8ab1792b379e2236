from agenttrace.analyzers.trends.breakdowns import MAX_ROWS
from agenttrace.model.results import EdgeResult, Thinking
from agenttrace.reports.weekly import render_weekly, weekly_report

from support.browser import HOSTILE, broken_links, overflows
from support.weeks import WEEK, alarm, busy_fortnight, call, run, saying

PHONE = {"width": 360, "height": 740}


def html(runs):
    return render_weekly(weekly_report(runs, WEEK))


def names(page, noun):
    return page.locator(f'[data-list="{noun}"] tbody tr:visible td:first-child').all_inner_texts()


def test_the_first_screen_has_the_figures_and_what_to_fix(visit):
    page = visit(html(busy_fortnight()), viewport={"width": 1280, "height": 800})
    assert page.locator(".tile dt + dd").all_inner_texts()[1:3] == ["85", "24.7%"]
    first = page.locator(".fix").first
    assert "the next agent never received it" in first.inner_text()
    assert "14 runs (16%)" in first.inner_text()
    assert first.locator(".command").count() == 3
    assert first.bounding_box()["y"] + first.bounding_box()["height"] < 800
    assert "agent-0 used 901k tokens on Wed 30 Sep" in page.locator("main").inner_text()
    assert broken_links(page) == []


def test_bars_are_as_tall_as_their_days_were_dear(visit):
    page = visit(html([run(-7, [call(cost=1.0)]), run(0, [call(cost=4.0)]), run(1, [call(cost=None)])]))
    chart = page.locator(".chart").first
    heights = chart.locator("rect").evaluate_all("bars => bars.map((bar) => bar.getBBox().height)")
    assert heights[7] == 4 * heights[0] > 0
    assert len(heights) == 13
    assert chart.get_by_text("?", exact=True).count() == 1


def test_sorting_search_and_filters_work_by_keyboard(visit):
    page = visit(html(busy_fortnight()))
    page.locator('[data-list="agents"]').get_by_role("button", name="Calls", exact=True).press("Enter")
    assert names(page, "agents")[:2] == ["lead", "agent-0"]
    page.get_by_label("Search agents").press_sequentially("agent-11")
    assert names(page, "agents") == ["agent-11"]
    page.get_by_label("Seen in").select_option("triage")
    (problem,) = names(page, "problems")
    assert "step-repetition" in problem
    page.get_by_text("Evidence").first.press("Enter")
    assert page.locator("blockquote").first.is_visible()


def test_hostile_text_stays_text_and_fits_a_phone(visit):
    page = visit(html(saying(HOSTILE + "长" * 500)), viewport=PHONE, color_scheme="dark")
    assert page.evaluate("() => window.pwned") is None
    assert "</script></style>" in page.locator(".fix").inner_text()
    assert page.locator("main img, main script").count() == 0
    assert not overflows(page)


def test_a_week_with_endless_names_stays_small_and_says_what_it_left_out(visit):
    def crowded(n):
        name = f"{n} " + "名" * 3000
        calls = [call(name, model=name, thinking=Thinking(10, name, 5, "reported"))]
        edges = [EdgeResult(name, name, 1, 1)]
        return run(n % 7, calls, [alarm(agent=name)], name, workflow=name, version=name, edges=edges)

    text = html([crowded(n) for n in range(MAX_ROWS + 7)])
    assert len(text.encode()) < 3_000_000
    shown = visit(text).locator("main").inner_text()
    assert "sums the 7 cheapest agents in one row" in shown
    assert "leaves out 7 quieter edges" in shown
    assert "leaves out 7 smaller budgets" in shown
