import pytest

from agenttrace.analyzers.waste import total_waste
from agenttrace.ingest.runs import build_runs
from agenttrace.model.spans import Telemetry, Transcript

from support.one_rule import found, is_silent, outcomes
from support.traces import Trace

TASK = "What does the annual pass cost?"
PAGE = "Annual pass: $240. Day ticket: $18."


def traced(*lines, page=PAGE, check=None):
    """A writer and a reviewer take turns, each given the other's last words."""
    trace, last = Trace(), ""
    for number, line in enumerate(lines):
        name = "reviewer" if number % 2 else "writer"
        with trace.agent(name, f"{TASK}\n\n{last}".strip()) as speaker:
            if number == 0:
                speaker.tool("read_page", {"page": "prices"}, page)
            elif check and name == "reviewer":
                speaker.tool("run_check", {"round": number}, check)
            speaker.say(last := line)
    return trace


def led(*lines):
    """The same exchange, with a lead that calls each of them."""
    trace, last = Trace(), TASK
    with trace.agent("lead", TASK) as lead:
        for number, line in enumerate(lines):
            with lead.delegate("reviewer" if number % 2 else "writer", last) as speaker:
                if number == 0:
                    speaker.tool("read_page", {"page": "prices"}, PAGE)
                speaker.say(last := line)
        lead.say(last)
    return trace


class Chat:
    """The same exchange as a transcript."""

    def __init__(self, *lines):
        call = {"id": "c", "type": "function", "function": {"name": "read_page", "arguments": "{}"}}
        self.messages = [
            {"role": "assistant", "name": "writer", "content": "", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": PAGE},
            *(
                {"role": "assistant", "name": "reviewer" if number % 2 else "writer", "content": line}
                for number, line in enumerate(lines)
            ),
        ]

    def run(self, settings):
        return build_runs(Telemetry(transcripts=[Transcript(self.messages, TASK)]), settings)[0]


def costs(amount):
    return f"The annual pass costs {amount}."


THREE_ROUNDS = (
    "Buy the pass online.",
    "Too terse. Please add a greeting.",
    "Hello! Buy the pass online.",
    "It should also mention the kiosk.",
    "Hello! Buy the pass online or at the kiosk.",
    "Please rewrite it more formally.",
    "Hello! Buy the pass online or at the kiosk.",
    "Approved.",
)
each_layout = pytest.mark.parametrize("team", [traced, led, Chat])


@each_layout
def test_rounds_past_the_limit_are_classed_and_wasted(team):
    finding = found(team(*THREE_ROUNDS), "review-churn")
    assert (finding.agent, finding.receiver, finding.severity) == ("reviewer", "writer", "warning")
    assert finding.message.endswith("3 times (the limit is 2): 2 effective and 1 ineffective.")
    assert len(finding.waste) == 2
    assert is_silent(team(*THREE_ROUNDS), "review-churn", max_rounds=3)


def test_two_rules_that_name_one_round_waste_it_once():
    trace = traced(*THREE_ROUNDS)
    both = [found(trace, "review-churn"), found(trace, "ineffective-review")]
    assert total_waste(both) == total_waste(both[:1])


def test_an_approval_starts_the_count_again():
    lines = [
        line
        for part in ("intro", "body", "ending")
        for line in (
            f"Here is the {part}.",
            f"Please fix the {part}.",
            f"A better {part}, longer.",
            "Approved.",
        )
    ]
    assert is_silent(traced(*lines), "review-churn")


def test_testing_and_fixing_is_only_info():
    lines = (
        "Wrote a parser.",
        "Dates fail.",
        "Handled dates.",
        "Quotes fail.",
        "Escaped quotes.",
        "Tabs fail.",
    )
    assert found(traced(*lines, "Allowed tabs.", check="1 failed"), "review-churn").severity == "info"


@each_layout
def test_a_supported_value_replaced_by_an_unsupported_one(team):
    trace = team(costs("$240"), "That is wrong. It should be $260.", costs("$260"))
    finding = found(trace, "harmful-review")
    assert (finding.agent, finding.severity, finding.fact) == ("reviewer", "warning", "$240")
    assert [evidence.mark for evidence in finding.evidence] == ["$240", "$260", "$260", "$240"]


def test_in_chinese():
    trace = traced("年票价格是240元。", "不对，应该是260元。", "年票价格是260元。", page="年票：240元")
    assert found(trace, "harmful-review").severity == "warning"


def test_a_to_b_and_back_blames_the_first_round():
    lines = costs("$240"), "It should be $260.", costs("$260"), "No, revert to $240.", costs("$240")
    finding = found(traced(*lines, page="No prices here."), "harmful-review")
    assert "changed $240 to $260, and a later round changed it back" in finding.message


def test_corrections_that_do_no_harm():
    fixed = costs("$240"), "That is wrong. It should be $260.", costs("$260")
    assert is_silent(traced(*fixed, check="From May the pass is $260."), "harmful-review")
    assert is_silent(traced(*fixed, page="No prices here."), "harmful-review")
    assert is_silent(traced(costs("$240"), "Please spell it out.", costs("240 dollars")), "harmful-review")


def test_a_value_that_the_review_calculates_is_no_alarm():
    trace = traced(costs("$240"), "You must add the 10% tax.", costs("$264"))
    assert not any(finding.is_alarm for finding in outcomes(trace, "harmful-review")[0])


@each_layout
def test_a_review_that_changes_nothing(team):
    assert found(team(costs("$240"), "Please cite the page.", costs("$240")), "ineffective-review")
    assert is_silent(team(costs("$240"), "Looks good.", costs("$240")), "ineffective-review")
    cited = costs("$240") + " Source: the museum's price list."
    assert is_silent(team(costs("$240"), "Please cite the page.", cited), "ineffective-review")


def test_an_author_that_calls_its_reviewer_as_a_tool():
    trace = Trace()
    with trace.agent("writer", TASK) as writer:
        writer.tool("read_page", {"page": "prices"}, PAGE)
        with writer.delegate("reviewer", costs("$240")) as reviewer:
            reviewer.say("That is wrong. It should be $260.")
        writer.say(costs("$260"))
    assert found(trace, "harmful-review").severity == "warning"
