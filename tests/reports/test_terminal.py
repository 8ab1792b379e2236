import io
import re
from dataclasses import replace

import pytest
from rich.console import Console

from agenttrace.model.findings import NotChecked, Suspect
from agenttrace.model.spans import Skipped
from agenttrace.reports.terminal import print_audit, print_incident

from support.browser import HOSTILE
from support.incidents import audit_of, ferry, finding_at, healthy_ferry, repeated, with_findings


def printed(show, *arguments, width=100, colour=False, **options):
    console = Console(file=io.StringIO(), width=width, force_terminal=colour)
    show(*arguments, console, **options)
    return console.file.getvalue()


@pytest.fixture(scope="module")
def mixed():
    return audit_of(healthy_ferry(), ferry())


def test_findings_come_first_with_their_quotes(mixed):
    text = printed(print_audit, replace(mixed, skipped=[Skipped("cut.jsonl", 7, "the line is cut off")]))
    parts = [
        "1 of 2 runs",
        "warning handoff-loss",
        "leaves at 17:30",
        "Fix:",
        "scout → lead",
        "Cost by agent",
    ]
    places = [text.index(part) for part in [*parts, "cut.jsonl, line 7: the line is cut off"]]
    assert places == sorted(places)
    assert f"agenttrace show {mixed.runs[1].id[:12]}" in text


@pytest.mark.parametrize(("lone", "teams", "warned"), [(6, 0, True), (1, 0, False), (2, 2, False)])
def test_calls_that_were_recorded_apart_do_not_pass_for_a_healthy_team(mixed, lone, teams, warned):
    team = mixed.runs[0]
    call = replace(team, totals=replace(team.totals, spans=1, llm_calls=1))
    text = printed(print_audit, replace(mixed, runs=[call] * lone + [team] * teams))
    assert (f"{lone} runs are each one model call with no span around it" in text) == warned


def test_ten_thousand_runs_fit_a_screen_or_two(mixed):
    text = printed(print_audit, repeated(mixed, 10_000), width=80)
    assert "5,000 alarms in 5,000 runs" in text
    assert re.search(r"5,000 of 10,000 \(49%–51%\) +1\.5×", text)
    assert len(text.splitlines()) < 60
    assert max(map(len, text.splitlines())) <= 80


def test_an_error_comes_before_a_commoner_warning(mixed):
    step = mixed.load(mixed.runs[0].id).steps[0]
    audit = repeated(mixed, 20)
    audit.runs[0] = with_findings(audit.runs[0], finding_at(step, "", severity="error", origin="judge"))
    text = printed(print_audit, audit)
    assert text.index("error own") < text.index("warning handoff-loss")
    assert text.count("by the judge") == 1


def test_notes_that_qualify_the_figures_are_printed(mixed):
    noted = [replace(result, notes=["output tokens may be too high"]) for result in mixed.runs]
    assert "In 2 runs: Output tokens may be too high." in printed(print_audit, replace(mixed, runs=noted))
    assert "  Output tokens may be too high." in printed(print_incident, mixed.load(noted[0].id), noted[0])


def test_a_run_that_did_not_fail_has_no_suspects(mixed):
    result = replace(mixed.runs[0], suspects=[Suspect("scout", "ab", 1, "It spoke last")])
    text = printed(print_incident, mixed.load(result.id), result)
    assert "Suspects" not in text
    assert text.index("Cost by agent") < text.index("Nothing says that this run failed") < text.index("spoke")


def test_the_opening_names_the_alarm_at_the_likeliest_suspect(mixed):
    run = mixed.load(mixed.runs[0].id)
    first, last = (finding_at(run.steps[at], "", message=f"Fault {at}.") for at in (0, -1))
    result = replace(
        with_findings(mixed.runs[0], first, last), suspects=[Suspect("lead", "ab", last.step, "")]
    )
    assert "led by this one: Fault -1." in printed(print_incident, run, result, width=400)


def test_unknown_is_never_shown_as_zero():
    audit = audit_of(ferry(content=False))
    (result,) = audit.runs
    result.totals.cost_usd = None
    for agent in result.agents:
        agent.cost_usd = None
    text = printed(print_audit, audit)
    assert "cost unknown" in text
    assert "$0" not in text
    assert "No message text was recorded" in text
    assert re.search(r"scout → lead +reply +not checked", text)


@pytest.mark.parametrize("colour", [False, True])
def test_trace_text_cannot_drive_the_terminal(colour):
    audit = audit_of(
        ferry(HOSTILE, scout="[/]\x1b[2J", workflow=HOSTILE), skipped=[Skipped(HOSTILE, 1, HOSTILE)]
    )
    run = audit.load(audit.runs[0].id)
    finding = finding_at(
        run.steps[-1], HOSTILE, **dict.fromkeys(("message", "fix", "rule", "agent"), HOSTILE)
    )
    result = replace(
        with_findings(audit.runs[0], finding),
        notes=[HOSTILE],
        not_checked=[NotChecked(HOSTILE, HOSTILE)],
        suspects=[Suspect(HOSTILE, HOSTILE, 0, HOSTILE)],
    )
    options = {"colour": colour, "width": 400}
    for text in (
        printed(print_audit, replace(audit, runs=[result, replace(result, id="\x1b[2J")]), **options),
        printed(print_incident, run, result, **options),
        printed(print_incident, run, result, expect=HOSTILE, **options),
    ):
        plain = re.sub(r"\x1b\[[0-9;]*m", "", text)
        assert not re.search("[\x1b\x07\u202e]", plain)
        assert r"[bold red]x[/]:smile:\x1b[2J" in plain
