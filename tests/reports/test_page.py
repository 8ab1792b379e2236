"""The layout, macros and script that every page shares."""

import pytest
from playwright.sync_api import expect

from agenttrace.reports.page import environment, render_page

from support.browser import HOSTILE

TEMPLATE = """
{% extends "templates/base.html" %}{% import "templates/macros.html" as ui %}
{% block title %}{{ rows[0][0] }}{% endblock %}
{% block content %}<a href="#row-3">last</a>
{% call ui.table("agents", ["Agent", "#Cost", ""], true, {"Role": ["lead", "worker"]}, limit) %}
{% for name, role, cost in rows %}
<tr id="row-{{ loop.index0 }}" {{ ui.item({"Role": role, "Name": name}) }}><td>{{ name }}</td>
{{ ui.cell(cost, cost | money) }}<td>{{ ui.bar(cost, 10) }}{{ ui.interval(0.5, 0.2, 0.7) }}</td></tr>
{% endfor %}
{% endcall %}
{% endblock %}
"""
ROWS = [("bea", "lead", 9), ("dan", "worker", None), ("abe", ["lead", "worker"], 10), ("cy", "worker", 0.5)]


@pytest.fixture
def table(visit):
    template = environment.from_string(TEMPLATE)
    return lambda rows=ROWS, limit=0: visit(render_page(template, rows=rows, limit=limit))


def names(page):
    return page.locator("tbody tr:visible td:first-child").all_inner_texts()


def test_numbers_sort_by_value_with_unknown_last_both_ways(table):
    page = table()
    page.get_by_role("button", name="Cost").press("Enter")
    assert names(page) == ["abe", "bea", "cy", "dan"]
    page.keyboard.press("Space")
    assert names(page) == ["cy", "bea", "abe", "dan"]


def test_search_and_filter_narrow_together(table):
    page = table()
    page.get_by_label("Role").select_option("worker")
    assert names(page) == ["dan", "abe", "cy"]
    page.get_by_role("searchbox").fill("BE")
    assert names(page) == ["abe"]
    expect(page.locator("output")).to_have_text("1 of 4 agents")


def test_sorting_reaches_rows_past_the_limit(table):
    page = table(limit=2)
    page.get_by_role("button", name="Agent").click()
    assert names(page) == ["abe", "bea"]
    page.get_by_role("button", name="Show 2 more").click()
    assert names(page) == ["abe", "bea", "cy", "dan"]


def test_a_link_reveals_a_row_that_a_search_hid(table):
    page = table(limit=2)
    page.get_by_role("searchbox").fill("bea")
    page.get_by_role("link", name="last").click()
    expect(page.locator("#row-3")).to_be_focused()


def test_hostile_text_stays_text(table):
    page = table([(HOSTILE + "\ud800", "lead", 1)])
    assert page.evaluate("() => window.pwned") is None
    assert names(page)[0].startswith("</script></style></title><script>")
    assert names(page)[0].endswith(r"\x1b[2J\x1b]0;title\x07\u202egnp\ud800")


def test_the_policy_stops_a_script_that_got_past_escaping(chromium):
    html = render_page(environment.from_string(TEMPLATE), rows=ROWS, limit=0)
    page = chromium.new_page()
    page.set_content(html.replace("<main>", "<main><script>window.pwned=1</script>"))
    assert page.evaluate("() => [window.pwned, document.documentElement.className]") == [None, "js"]
    page.close()
