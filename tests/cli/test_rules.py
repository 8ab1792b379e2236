from pathlib import Path

import pytest
from click.testing import CliRunner

from agenttrace.analyzers.engine import all_rules
from agenttrace.cli import main

REFERENCE = Path(__file__).parents[2] / "docs" / "rules.md"


def rules(*arguments):
    return CliRunner().invoke(main, ["rules", *arguments])


@pytest.mark.parametrize("rule", all_rules().values(), ids=all_rules())
def test_every_rule_is_documented(rule):
    summary, _, *sections = rule.doc.split("\n\n")
    assert summary == rule.summary
    assert summary.endswith(".")
    text = " ".join(rule.doc.split())
    assert "Stays silent" in text
    assert "Cannot see" in text
    options = next((section for section in sections if section.startswith("Options:")), "")
    assert [name for name in rule.options if f"`{name}`" not in options] == []


def test_the_reference_is_current():
    stale = "run `agenttrace rules --markdown > docs/rules.md`"
    assert REFERENCE.read_text(encoding="utf-8") == rules("--markdown").stdout, stale


def test_the_list_names_every_rule():
    assert set(all_rules()) <= set(rules().stdout.split())


def test_one_rule_is_explained_with_its_defaults():
    shown = " ".join(rules("review-churn").stdout.split())
    assert "Cannot see whether a changed draft got better." in shown
    assert "max_rounds = 2" in shown
    assert rules("review-churn", "--markdown").stdout in rules("--markdown").stdout


def test_a_misspelt_name_gets_a_suggestion():
    result = rules("budget_overun")
    assert result.exit_code == 2
    assert "did you mean budget-overrun?" in result.stderr
