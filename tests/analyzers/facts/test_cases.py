"""Model-written and model-labelled teams: each has one fault, or is a healthy lookalike."""

from pathlib import Path

import pytest

from agenttrace.analyzers.engine import all_rules

from support.teams import cases

RULES = {name for name, rule in all_rules().items() if rule.family == "handoff"}
CASES = [case for path in sorted(Path(__file__).with_name("cases").glob("*.txt")) for case in cases(path)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_labelled_fault_is_the_only_alarm(case):
    alarms = [finding for finding in case.trace.result().alarms if finding.rule in RULES]

    assert {(finding.rule, finding.agent) for finding in alarms} == case.faults
    for finding in alarms:
        assert finding.fact and finding.fix and len(finding.evidence) >= 2
        for evidence in finding.evidence:
            assert all(part in case.script for part in evidence.quote.split("…"))
            assert evidence.label and evidence.mark in evidence.quote


def test_every_rule_that_can_alarm_has_cases():
    assert {rule for case in CASES for rule, _ in case.faults} == RULES - {"fact-not-found"}
