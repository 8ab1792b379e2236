"""Each mode fires on its cases, quotes them truly, and is silent on their innocent lookalikes."""

import re
from pathlib import Path

import pytest

from agenttrace.analyzers.engine import all_rules
from agenttrace.model.mast import MODES

from support.scripts import analyze

RULES = {name: rule for name, rule in all_rules().items() if rule.family == "mast"}


def read_cases():
    text = Path(__file__).with_name("cases.txt").read_text(encoding="utf-8")
    for block in re.split("^== ", text, flags=re.MULTILINE)[1:]:
        title, *lines = block.splitlines()
        mode, agent = title.partition(":")[0].split()
        script = "\n".join(line for line in lines if not line.startswith("~ "))
        edits = [line[2:].replace("⏎", "\n").split(" => ") for line in lines if line.startswith("~ ")]
        yield pytest.param(mode, agent, script, edits, id=title)


CASES = list(read_cases())


def alarms(script):
    return [finding for finding in analyze(script).findings if finding.is_alarm and finding.rule in RULES]


@pytest.mark.parametrize(("mode", "agent", "script", "edits"), CASES)
def test_fault_is_found_once_and_its_lookalike_is_not(mode, agent, script, edits):
    (finding,) = alarms(script)
    assert (finding.mast, finding.agent) == (mode, agent)
    assert finding.fix
    assert finding.evidence
    for evidence in finding.evidence:
        assert evidence.quote
        assert all(part in script.replace("¶", "\n") for part in evidence.quote.split("…"))

    for old, new in edits:
        assert old in script
        script = script.replace(old, new)
    assert alarms(script) == []


def test_every_mode_has_one_rule_and_cases():
    assert sorted(rule.mast for rule in RULES.values()) == sorted(MODES)
    assert {case.values[0] for case in CASES} == set(MODES)


@pytest.mark.parametrize("name", RULES)
def test_page_says_what_the_rule_cannot_see(name):
    assert "\n\nStays silent" in RULES[name].doc
    assert "\n\nCannot see" in RULES[name].doc


@pytest.mark.parametrize(
    ("task", "answer", "is_broken"),
    [
        ("Reply with only a JSON object.", 'Sure! Here it is: {"a": 1}', True),
        ("Reply with only a JSON object.", '```json\n{"a": 1}\n```'.replace("\n", "¶"), False),
        (
            "Describe it in at most five words.",
            "It is a small red boat with a white sail and two oars.",
            True,
        ),
        ("Describe each in at most five words.", "A small red boat. A tall grey lighthouse. A pier.", False),
        (
            "Please reply in French.",
            "Thank you for the kind note. We will send the parcel to you today.",
            True,
        ),
        (
            "Please reply in French.",
            "Merci pour votre gentil message. Nous envoyons le colis ce matin.",
            False,
        ),
        ("Use the standard library only.", "Here it is:¶import requests¶print(1)", True),
        ("Use the standard library only.", "Here it is:¶import urllib.request¶print(1)", False),
        ("Book it, nothing before 10:00.", 'Booking it now. | book_room {"at":"09:30"} -> Booked.', True),
        ("Book it, nothing before 10:00.", 'Booking it now. | book_room {"at":"10:30"} -> Booked.', False),
    ],
)
def test_stated_forms(task, answer, is_broken):
    assert [finding.mast for finding in alarms(f"? {task}\nWriter: {answer}")] == ["1.1"] * is_broken


@pytest.mark.parametrize(
    ("verdict", "is_wrong"),
    [
        ("120 + 35 + 40 = 205, so the total is correct.", True),
        ("120 + 35 + 40 = 195, so the total is correct.", False),
        ("(100 + 20) + 35 + 40 = 195, so the total is correct.", False),
        ("$195 is within the $150 budget. Approved.", True),
        ("$195 is within the $250 budget. Approved.", False),
    ],
)
def test_a_checkers_own_arithmetic(verdict, is_wrong):
    script = f"? Add up the bill.\nClerk: I have added it up.\nChecker: {verdict}"
    assert [finding.mast for finding in alarms(script)] == ["3.3"] * is_wrong


def test_an_omitted_line_that_is_no_warning_is_only_info():
    findings = analyze("""
        ? Should we buy the van?
        @Inspector Read the history and brief the Advisor, who cannot access it.
        Inspector: Looking. | history {} -> One owner. Full service history. Rebuilt after a big river flood.
        Inspector: It has had one owner and has a full service history.
        Advisor: Then I recommend buying it.
    """).findings
    assert [finding.severity for finding in findings if finding.rule == "withheld-caveat"] == ["info"]
