"""Through real litellm, against a scripted server whose replies depend on the prompt."""

import json
import re
from pathlib import Path

import pytest
from scipy.stats import binomtest

from agenttrace.analyzers.edges import share_interval
from agenttrace.lab.replay.trial import Arm, difference_interval

from support.commands import agenttrace
from support.model_server import Failure, Reply
from support.traces import Trace

QUESTION = "What time does the last ferry leave Oban?"
RECORD = "Ferries run daily. The last ferry leaves Oban at 17:30."
VAGUE = "Ferries run daily from Oban, into the evening."
DRAFT = "There are sailings from Oban on every day of the week, and they go on until the evening."
HANDOFF = "--handoff", "scout:writer", "--text", "It leaves at 17:30.", "--expect", "17:30"


def time_in(request):
    found = re.search(r"17:30|5:30 pm", request.last_text)
    return found[0] if found else None


def echo(request):
    """Each agent passes on the time if its latest message has it, in another spelling."""
    return "The sailing is at 5:30 pm." if time_in(request) else "I was not given the time."


@pytest.fixture(autouse=True)
def _echo(server):
    server.script = echo


def delegated(**options):
    trace = Trace(**options)
    with trace.agent("lead", QUESTION, system="You lead.") as lead:
        with lead.delegate("scout", "Find what time the last ferry leaves Oban.") as scout:
            scout.tool("timetable", {"port": "Oban"}, RECORD)
            scout.say(VAGUE)
        lead.say("The last ferry is in the evening.", max_tokens=300, **{"gen_ai.request.temperature": 0.4})
    return trace


def chain(passed_on=DRAFT, written=DRAFT, looks_up=False):
    """scout, then writer, then editor."""
    trace = Trace()
    with trace.agent("scout", QUESTION) as scout:
        scout.tool("timetable", {"port": "Oban"}, RECORD)
        scout.say(VAGUE)
    with trace.agent("writer", f"Write a reply from these notes: {VAGUE}") as writer:
        if looks_up:
            writer.tool("style_guide", {"topic": "times"}, "Write times as they are spoken.")
        writer.say(written)
    with trace.agent("editor", f"Polish this text. {passed_on}") as editor:
        editor.say("Sailings run daily until the evening.")
    return trace


def replay(trace, *options, status=0):
    done = agenttrace("replay", "last", trace.write("trace.json"), "-n", 5, *options, "--json", "-")
    assert done.exit_code == status, done.output
    return done.stderr if status else json.loads(done.stdout)


def counts(outcome):
    return [(outcome[arm]["recovered"], outcome[arm]["finished"]) for arm in ("patched", "control")]


def test_putting_the_lost_fact_back_confirms_the_finding(server):
    outcome = replay(delegated())
    assert (outcome["verdict"], outcome["expect"], counts(outcome)) == (
        "confirmed",
        "17:30",
        [(5, 5), (0, 5)],
    )
    assert outcome["patched"]["ci95"] == pytest.approx(list(binomtest(5, 5).proportion_ci(method="wilson")))
    assert outcome["cost_usd"] == pytest.approx(
        (server.totals()["input_tokens"] * 0.15 + server.totals()["output_tokens"] * 0.6) / 1e6
    )
    assert len(server.ledger) == 10
    control = next(served.request.body for served in server.ledger if not time_in(served.request))
    assert (control["model"], control["temperature"], control["max_tokens"]) == ("gpt-4o-mini", 0.4, 300)
    system, user, asked, result = control["messages"]
    assert (system["content"], user["content"], result["content"]) == ("You lead.", QUESTION, VAGUE)
    assert result["tool_call_id"] == asked["tool_calls"][0]["id"]


def test_the_terminal_shows_the_verdict_and_both_sides():
    done = agenttrace("replay", "last", delegated().write("trace.json"), "-n", 4)
    assert done.stdout.startswith("Confirmed: the answer was right in 4 of 4")
    assert "0 of 4" in done.stdout


@pytest.mark.parametrize(
    ("answer", "reason"), [("No idea.", "does not fix it"), ("It is at 17:30.", "seldom recurs")]
)
def test_a_change_that_makes_no_difference_is_not_confirmed(server, answer, reason):
    server.script = lambda request: answer
    outcome = replay(delegated())
    assert outcome["verdict"] == "not confirmed"
    assert reason in outcome["summary"]


def test_one_replay_proves_nothing():
    assert replay(delegated(), "-n", 1)["verdict"] == "inconclusive"


def test_each_new_output_is_fed_forward_and_nothing_upstream_is_called(server):
    assert counts(replay(chain(), *HANDOFF)) == [(5, 5), (0, 5)]
    assert {served.request.text for served in server.ledger} == {
        "Write a reply from these notes: It leaves at 17:30.",
        "Polish this text. The sailing is at 5:30 pm.",
        f"Write a reply from these notes: {VAGUE}",
        "Polish this text. I was not given the time.",
    }


@pytest.mark.parametrize(
    "options",
    [
        {"written": f"Thought: I have enough.\nFinal Answer: {DRAFT}"},
        {"written": f'{DRAFT}\nSay "daily".', "passed_on": json.dumps({"text": f'{DRAFT}\nSay "daily".'})},
    ],
)
def test_words_that_were_trimmed_or_escaped_on_the_way_are_still_replaced(server, options):
    assert counts(replay(chain(**options), *HANDOFF)) == [(5, 5), (0, 5)]
    assert not any(DRAFT in served.request.text for served in server.ledger)


def test_words_that_the_program_reworked_stop_the_replay():
    written = f"{DRAFT} Tickets are sold on the quay, and dogs travel free."
    outcome = replay(chain(written=written), *HANDOFF)
    assert outcome["verdict"] == "inconclusive"
    assert "reworked the words of writer" in next(iter(outcome["patched"]["stopped"]))


def asks_for(arguments):
    def script(request):
        if request.last_text.startswith("Write a reply"):
            return Reply(tool_calls=[("style_guide", arguments)])
        return "The sailing is at 5:30 pm." if re.search("17:30|5:30", request.text) else "No time given."

    return script


def test_a_tool_call_that_was_recorded_gets_its_recorded_result(server):
    server.script = asks_for({"topic": "times"})
    assert counts(replay(chain(looks_up=True), *HANDOFF)) == [(5, 5), (0, 5)]
    assert sum("as they are spoken" in served.request.last_text for served in server.ledger) == 10


def test_a_tool_call_with_no_recorded_result_stops_the_replay(server):
    server.script = asks_for({"topic": "ferries"})
    outcome = replay(chain(looks_up=True), *HANDOFF)
    ((reason, count),) = outcome["patched"]["stopped"].items()
    assert (count, outcome["verdict"], len(server.ledger)) == (5, "inconclusive", 10)
    assert re.match(r"writer asked for style_guide\(.*ferries.*no recorded result", reason)


def test_an_agent_that_answers_without_its_tool_is_fed_forward(server):
    assert counts(replay(chain(looks_up=True), *HANDOFF)) == [(5, 5), (0, 5)]
    assert len(server.ledger) == 20


def test_a_new_brief_reaches_the_worker_and_its_reply_comes_back(server):
    options = "--handoff", "lead:scout", "--text", "Check that it is 17:30.", "--expect", "17:30"
    assert counts(replay(delegated(), *options)) == [(5, 5), (0, 5)]


def test_a_call_that_fails_late_does_not_lose_the_other_replays(server):
    server.script = lambda request: Failure(400, "Filtered.") if len(server.ledger) >= 8 else echo(request)
    outcome = replay(delegated(), "-n", 10)
    assert outcome["patched"]["finished"] >= 2
    assert "Filtered" in next(iter(outcome["patched"]["stopped"]))


def test_another_model_and_a_limit_on_spend(server):
    server.script = lambda request: Reply(echo(request), output_tokens=300)
    outcome = replay(delegated(), "--model", "anthropic/claude-opus-4-5", "--max-cost", 0.035)
    assert [served.request.model for served in server.ledger] == ["claude-opus-4-5"] * 4
    assert outcome["cost_usd"] <= 0.035
    assert "--max-cost was reached" in outcome["control"]["stopped"]


@pytest.mark.parametrize(
    ("trace", "options", "message"),
    [
        (delegated(content=False), [], "prompts were not recorded"),
        (delegated(), ["--finding", 9], "finding 9 names no fact to put back. These do: 1 (handoff-loss"),
        (chain(), ["--handoff", "a:b", "--text", "x"], "Its handoffs are: scout:writer, writer:editor"),
        (chain(), ["--handoff", "scout:writer"], "--handoff and --text together"),
        (chain(), ["--handoff", "scout:writer", "--text", "x"], "--expect"),
    ],
)
def test_what_cannot_be_replayed_is_refused_before_any_call(server, trace, options, message):
    assert message in replay(trace, *options, status=2)
    assert server.ledger == []


def test_a_transcript_is_refused():
    Path("chat.json").write_text(
        json.dumps([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}])
    )
    assert "a transcript does not record the prompts" in agenttrace("replay", "last", "chat.json").stderr


def test_the_interval_of_a_difference_agrees_with_statsmodels():
    # statsmodels.stats.proportion.confint_proportions_2indep(56, 70, 48, 80, method="newcomb")
    arms = (Arm(total, right, share_interval(right, total), [], {}) for right, total in ((56, 70), (48, 80)))
    assert difference_interval(*arms) == pytest.approx((0.0524, 0.3339), abs=0.0001)
