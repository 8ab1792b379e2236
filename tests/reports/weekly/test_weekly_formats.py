import csv
import io
import json
from datetime import UTC, datetime
from decimal import Decimal
from random import Random

import pytest
from markdown_it import MarkdownIt

from agenttrace.analyzers.trends.trend import trend
from agenttrace.model.findings import Evidence, NotChecked, Suspect
from agenttrace.model.results import FactPath, Hop
from agenttrace.reports.weekly import headline, render_weekly, weekly_report
from agenttrace.reports.weekly.csv import render_csv
from agenttrace.reports.weekly.json import render_json
from agenttrace.reports.weekly.markdown import render_markdown

from support.browser import HOSTILE
from support.weeks import WEEK, alarm, busy_fortnight, call, run, saying

FORMATS = (render_weekly, render_markdown, render_csv, render_json)


def post(runs, **options):
    return render_markdown(weekly_report(runs, WEEK, **options))


def many(count, day, failed=0, **fields):
    return [run(day, failed_by="error" if n < failed else None, **fields) for n in range(count)]


def test_it_opens_with_the_change_its_cause_and_where():
    steady = [*many(50, -7, workflow="other"), *many(50, 0, workflow="other")]
    text = post([*steady, *many(50, -7, 2), *many(50, 0, 20, calls=[call(cost=0.03)])])
    assert text.split("\n\n")[1:4] == [
        "Spend was $2.00, up 100% on the week before, mostly because the average token cost more. "
        "The main rise was in `desk` (+$1.00).",
        "20 of 100 runs failed (20.0%), up from 2.0% the week before. Each failed run ended in an error.",
        "- Spend: **$2.00** (up 100%; week before: $1.00)\n"
        "- Runs: **100** (no change; week before: 100)\n"
        "- Failure rate: **20.0%** (up 18.0 points; week before: 2.0%)\n"
        "- Cost per successful run: **$0.0250** (up 145%; week before: $0.0102)",
    ]


@pytest.mark.parametrize(
    ("runs", "said", "unsaid"),
    [
        ([*many(50, -7, 4), *many(50, 0, 6)], "a difference that chance could explain", "up from 8"),
        (
            [run(failed_by=way) for way in ("score", "alarm")],
            "1 scored too low and 1 raised an alarm",
            "Each",
        ),
        (many(3, 0), "The week before has no runs", "week before: "),
        ([run(-1), *many(9, 0), run(6)], "The data begins on Sun 27 Sep", "Change +"),
        (
            [run(-5), run(2), run(2)],
            "up 100% on the week before, mostly because there were more runs",
            "begins",
        ),
        ([*many(9, -7), *many(9, -6), *many(9, 0)], "No run was recorded on Tue 29 Sep", "Wed 30"),
        ([*many(9, -7), run(0), *many(8, 0, calls=[call(cost=None)])], "at least $0.0100.", "down 89%"),
        (many(2, 0, calls=[call(cost=None)]), "Spend is unknown", "Spend: **$"),
        (many(2, 0, 2), "Cost per successful run: **no success**", "unknown)"),
        (many(2, 0, sampled=True), "Sampling kept 2 runs", "Spans are missing"),
        (many(2, 0, has_content=False), "the true failure rate may be higher", "with a score"),
        ([run(score=0.0, failed_by="score")], "1 run failed by score with no alarm", "with no score"),
        ([run(), run(start_ns=None)], "Left out: 1 run with no timestamps", "Runs: **2"),
        (
            [run(-20), run(-19), run(9)],
            "data for 8–9 Sep 2026, 7 Oct 2026. For the latest, use `--week 2026-W41",
            "$",
        ),
        ([], "No other date has data", "$"),
    ],
)
def test_it_says_what_it_knows_and_no_more(runs, said, unsaid):
    assert said in post(runs)
    assert unsaid not in post(runs)
    assert all(render(weekly_report(runs, WEEK)) for render in FORMATS)


def test_a_week_that_is_not_over_is_not_a_saving():
    text = post([run(day) for day in range(-7, 2)], now=datetime(2026, 9, 29, 18, tzinfo=UTC))
    assert "Spend so far is $0.0200." in text
    assert "By day: Mon $0.0100, Tue $0.0100\n" in text
    assert "down" not in text


def test_the_command_for_a_padded_id_names_one_run():
    padded = "0" * 16 + "a1b2c3d4e5f60718"
    assert f"`agenttrace show {padded}`" in post([run(findings=[alarm()], id=padded)])


def test_the_parts_of_a_change_add_up_as_printed():
    random = Random(2)
    for _ in range(300):
        scale = 10 ** random.uniform(-5, 3)
        sides = [
            many(
                random.randint(1, 4),
                day,
                calls=[call(tokens=random.randint(1, 9999), cost=random.random() * scale)],
            )
            for day in (0, -1)
        ]
        change = trend([*sides[0], *sides[1]], WEEK).cost_change
        *parts, total = headline.parts(change)
        amounts = [_decimal(part.amount) for part in parts]
        assert sum(amounts) == _decimal(total.amount) == _decimal(total.now) - _decimal(total.before)
        exact = change.volume_usd, change.tokens_per_run_usd, change.price_usd
        assert list(map(float, amounts)) == pytest.approx(exact, abs=0.0101)


def _decimal(text):
    return Decimal(text.replace("−", "-").replace("$", "").replace(",", ""))


def test_the_order_of_the_runs_changes_nothing():
    runs = busy_fortnight()
    first = weekly_report(runs, WEEK)
    Random(0).shuffle(runs)
    second = weekly_report(runs, WEEK)
    assert [render(first) for render in FORMATS] == [render(second) for render in FORMATS]


@pytest.mark.parametrize("render", FORMATS)
def test_no_content_leaves_out_every_text(render):
    text = "CANARY"
    finding = alarm(message=text, fix=text, fact=text, evidence=[Evidence("s", text, text, text)], mast="2.4")
    runs = [
        run(
            day,
            [call(finish_reason=text)],
            [finding],
            **dict.fromkeys(("question", "answer", "gold", "task_id", "variant", "source"), text),
            gold_path=FactPath(text, "lost", "scout", [Hop("scout", "s", text, "held", text, text)]),
            suspects=[Suspect("scout", "s", 0, text)],
            not_checked=[NotChecked(f"the rule failed: KeyError: {text}", "derailment")],
            notes=[text],
        )
        for day in (-7, 0)
    ]
    assert (text in render(weekly_report(runs, WEEK))) == (render is not render_csv)
    bare = render(weekly_report(runs, WEEK, content=False))
    assert text not in bare
    assert "scout" in bare
    assert "handoff-loss" in bare


def test_markdown_keeps_trace_text_as_text():
    attack = "` *x* [a](https://example.test) <!channel> @everyone\n# big\n``` " + HOSTILE
    text = post(saying(attack))
    tokens = [part for block in MarkdownIt().parse(text) for part in (block, *(block.children or ()))]
    assert {token.type for token in tokens if "example.test" in token.content} == {"inline", "code_inline"}
    assert not {token.type for token in tokens} & {
        "link_open",
        "em_open",
        "html_inline",
        "heading_open",
        "fence",
    }
    assert not any(active in text for active in ("<!channel>", "@everyone", "\x1b", "\u202e"))


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " \r\n=1", "a;=1", 'a;"=1', "＝1"])
def test_no_cell_is_a_formula(name):
    text = render_csv(weekly_report(saying(name), WEEK))
    for separator in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@＝"))]


def test_csv_has_plain_numbers_and_leaves_the_unknown_empty():
    runs = [run(calls=[call("研究员", cost=0.00002), call("local", cost=None)])]
    text = render_csv(weekly_report(runs, WEEK)).encode().decode("utf-8-sig")
    rows = {(row["by"], row["name"]): row for row in csv.DictReader(io.StringIO(text))}
    assert rows["agent", "研究员"]["cost_usd"] == rows["total", ""]["cost_usd"] == "0.00002"
    assert rows["agent", "local"]["cost_usd"] == rows["total", ""]["previous_cost_usd"] == ""
    assert rows["day", "2026-09-29"]["cost_usd"] == "0"


def test_every_json_field_is_documented(pytestconfig):
    def keys(value):
        if isinstance(value, dict):
            return set(value).union(*map(keys, value.values()))
        return set().union(*map(keys, value)) if isinstance(value, list) else set()

    document = json.loads(render_json(weekly_report(busy_fortnight(), WEEK)))
    manual = (pytestconfig.rootpath / "docs/reports.md").read_text(encoding="utf-8")
    assert document["schema"] == 1
    assert all(
        document[name] for name in ("problems", "anomalies", "mast", "edges", "budgets", "cost_change")
    )
    assert [key for key in keys(document) if f"`{key}`" not in manual] == []
