from pathlib import Path

import pytest
from click.testing import CliRunner

from agenttrace.cli import main

from support.incidents import VAGUE, ferry, healthy_ferry

EXACT = "The last ferry to Inis Mor on Saturday leaves at 17:30."


def show(*arguments):
    return CliRunner().invoke(main, ["show", *map(str, arguments)], env={"COLUMNS": "200"})


@pytest.mark.parametrize(
    ("trace", "verdict"),
    [
        (lambda: ferry(result="Tickets cost 30 euros."), "never found"),
        (ferry, "lost by scout"),
        (lambda: ferry(EXACT.replace("17:30", "17:50")), "changed by scout"),
        (lambda: ferry(EXACT, VAGUE), "dropped at the end"),
        (healthy_ferry, "delivered"),
        (lambda: ferry(content=False), "unknown"),
    ],
)
def test_expect_gives_each_verdict(trace, verdict):
    done = show("last", trace().write("run.json"), "--expect", "17:30")
    assert done.exit_code == 0
    assert f"Expected “17:30”: {verdict}\n" in done.stdout


def test_expect_prints_the_path_with_quotes_and_puts_it_on_the_page():
    done = show("last", ferry(gold=None).write("run.json"), "--expect", "5:30 pm", "-o", "run.html")
    assert done.stdout.index("leaves at 17:30") < done.stdout.index("✗ scout, reply: missing")
    assert done.stderr == "Wrote run.html\n"
    assert "<dt>Expected</dt><dd><b>5:30 pm</b>" in Path("run.html").read_text(encoding="utf-8")


def test_a_gold_answer_in_the_scores_is_followed_unasked():
    wanted, other = ferry(gold=None), healthy_ferry()
    Path("scores.csv").write_text(f"trace_id,score,gold\n{wanted.id},0,17:30\n")
    done = show(wanted.id[:8], wanted.write("a.json"), other.write("b.json"), "--scores", "scores.csv")
    assert "The run failed with a score of 0" in done.stdout
    assert "Expected “17:30”: lost by scout" in done.stdout
    assert "leads, not verdicts" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["zzz", "run.json"], "no run has an id that starts with zzz"),
        (["last", "run.json", "--expect", " "], "--expect"),
        (["last", "run.json", "-o", "missing/run.html"], "missing/run.html"),
        (["last"], "there is no store"),
    ],
)
def test_bad_usage_names_its_cause(arguments, cause):
    ferry().write("run.json")
    done = show(*arguments)
    assert done.exit_code == 2
    assert cause in done.stderr
