import json
from pathlib import Path

import pytest

from support.browser import HOSTILE, broken_links, overflows
from support.commands import agenttrace
from support.traces import Trace

RIGHT = {"single": range(4), "team": range(1, 12), HOSTILE: range(3)}


def write_runs(variants, labelled=True):
    """The team takes three times the tokens. Returns the rows of a scores table."""
    Path("runs").mkdir()
    rows = []
    for variant in variants:
        for task in range(12 + (variant == "single")):
            score = float(task in RIGHT[variant])
            labels = {"variant": variant, "task_id": f"t{task:02}", "score": score, "budget": 1000}
            trace = Trace(**labels if labelled else {})
            with trace.agent("solver", f"Question {task}? {HOSTILE}") as solver:
                solver.say(
                    f"Reply of {variant} to {task}.",
                    input_tokens=500 if variant == "team" else 100,
                    output_tokens=100,
                )
            trace.write(f"runs/{trace.id}.json")
            rows.append((trace.id, f"t{task:02}", variant, score))
    return rows


def compare(*options):
    done = agenttrace("compare", "runs", "--baseline", "single", *options)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_the_json_keeps_to_its_contract():
    write_runs(["single", "team"])
    (it,) = json.loads(compare("--json", "-"))["comparisons"]
    expected = {
        "variant": "team",
        "baseline": "single",
        "pairs": 12,
        "score_diff": pytest.approx(7 / 12),
        "token_ratio": 3,
        "time_ratio": 1,
        "matched": {"thinking_tokens": False, "tokens": False, "tool_calls": True, "time": True},
        "budget_matched": False,
        "verdict": "better",
    }
    assert {key: it[key] for key in expected} == expected
    assert 0 < it["ci95"][0] < it["score_diff"] < it["ci95"][1]
    assert json.loads(compare("--json", "-", "--match", "time"))["comparisons"][0]["budget_matched"]


def test_labels_can_come_from_a_scores_table():
    rows = write_runs(["single", "team"], labelled=False)
    Path("scores.csv").write_text(
        "\n".join(["trace_id,task_id,variant,score", *(",".join(map(str, r)) for r in rows)])
    )
    output = " ".join(compare("--scores", "scores.csv").split())
    assert "team is better than single: it scores +0.58 on 12 paired tasks" in output
    assert "Left out 1 task that only single has a score for: t12." in output
    assert "Only team right 8" in output


def test_a_workflow_that_does_not_exist_is_named():
    write_runs(["single"])
    done = agenttrace("compare", "runs", "--baseline", "single", "--workflow", "other")
    assert (done.exit_code, done.stderr) == (2, "Error: no run is of the workflow 'other'. There are: team\n")


def test_the_charts_are_all_one_size(visit):
    write_runs(RIGHT)
    compare("-o", "page.html")
    page = visit(Path("page.html").read_text(encoding="utf-8"), viewport={"width": 1200, "height": 700})
    page.evaluate(
        "document.querySelector('.curves').append(document.querySelector('.curve').cloneNode(true))"
    )
    widths = [round(chart.bounding_box()["width"]) for chart in page.locator(".curve").all()]
    assert widths == widths[:1] * 3


def test_the_page_leads_from_the_verdict_to_the_runs_and_keeps_hostile_text_as_text(visit):
    write_runs(RIGHT)
    assert "\x1b" not in compare("-o", "page.html")
    page = visit(Path("page.html").read_text(encoding="utf-8"), viewport={"width": 380, "height": 700})
    assert "extra compute may explain it: team (+0.58 at 3.00×)" in page.locator(".lede").first.inner_text()
    assert broken_links(page) == []
    assert not overflows(page)
    assert page.locator(".curve circle").count() == 6

    tasks = page.locator("#comparison-2 [data-list=tasks]")
    tasks.locator("select").select_option("Only single right")
    row = tasks.locator("tbody tr:visible")
    assert row.count() == 1
    row.locator("a").first.click()
    page.locator(".view.current:not(#top)").wait_for()
    assert "Reply of team to 0." in page.locator(".view.current").inner_text()
    assert page.evaluate("window.pwned") is None
