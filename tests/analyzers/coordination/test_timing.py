import pytest

from agenttrace.analyzers.timing import timing
from agenttrace.ingest.runs import build_runs
from agenttrace.model.results import Timing
from agenttrace.model.spans import Telemetry, Transcript
from agenttrace.settings import Settings

from support.one_rule import found, is_silent
from support.traces import Trace

CITIES = ["Lyon", "Graz", "Turin", "Ghent"]


def fan_out(*durations, together=True, brief="Find the weather in {city}.", tool="weather"):
    """One second of planning, a worker for each duration, then one second of answering."""
    trace = Trace()
    with trace.agent("lead", "Compare the weather in Lyon, Graz, Turin and Ghent.") as lead:
        lead.say("I will ask around.")
        start = end = trace.now
        for city, seconds in zip(CITIES, durations, strict=False):
            trace.now = start if together else end
            with trace.agent(f"{city}_scout", brief.format(city=city), parent=lead.span) as scout:
                scout.tool(tool, {"city": city}, "drizzle", seconds=seconds - 2)
                scout.say(f"{city} has drizzle.")
            end = max(end, trace.now)
            lead.hear(scout.reply)
        trace.now = end
        lead.say("Bring a coat.")
    return trace


def test_the_critical_path_follows_the_slowest_worker():
    run = fan_out(4, 10, 5).run()
    result = timing(run)
    agents = {step.span_id: step.agent for step in run.steps}
    assert [agents[span] for span in result.critical_path] == ["lead", *["Graz_scout"] * 3, "lead"]
    assert (result.critical_seconds, result.saved_by_parallelism_seconds) == (12, 9)


def test_work_in_series_is_all_critical_and_saves_nothing():
    run = fan_out(4, 10, together=False).run()
    assert timing(run) == Timing([step.span_id for step in run.steps], 16, 0)


def test_a_delegation_and_a_model_call_inside_a_tool_are_not_parallel_work():
    trace = Trace()
    with trace.agent("lead", "Read the file.") as lead:
        with lead.delegate("reader", "Read it.") as reader:
            tool = reader.tool("summarise_file", {}, "Short.", seconds=6)
            trace.now -= 5
            trace.close(trace.open("chat", "model", tool, {"model": "m", "input_tokens": 1}), 4)
            trace.now += 1
            reader.say("It is short.")
        lead.say("Short.")
    result = timing(trace.run())
    assert (result.critical_seconds, result.saved_by_parallelism_seconds) == (10, 0)


def test_a_transcript_has_no_timing():
    chat = Transcript([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}])
    assert timing(build_runs(Telemetry(transcripts=[chat]), Settings())[0]) == Timing()


def test_a_straggler_wastes_the_wait_for_it_alone():
    trace = fan_out(4, 40, 5, 6)
    finding = found(trace, "straggler")
    assert (finding.agent, finding.severity) == ("Graz_scout", "info")
    assert [waste.seconds for waste in finding.waste] == [34]
    assert is_silent(trace, "straggler", factor=10)
    assert is_silent(trace, "straggler", min_seconds=35)


@pytest.mark.parametrize(
    "trace", [fan_out(30, 40, 35), fan_out(4, 40), fan_out(4, 40, 39, 4), fan_out(4, 40, 5, together=False)]
)
def test_slow_work_that_held_up_no_batch(trace):
    assert is_silent(trace, "straggler")


def test_independent_workers_in_series_waste_all_but_the_longest():
    trace = fan_out(8, 10, 7, together=False)
    assert sum(waste.seconds for waste in found(trace, "serial-work").waste) == 15
    assert is_silent(trace, "serial-work", min_seconds=16)
    assert is_silent(trace, "serial-work", min_share=0.9)


def test_work_that_was_parallel_or_changes_things():
    assert is_silent(fan_out(8, 10, 7), "serial-work")
    assert is_silent(fan_out(8, 10, 7, together=False, tool="update_forecast"), "serial-work")


@pytest.mark.parametrize(
    ("second_brief", "is_independent"), [("Find hotels in Ghent.", False), ("Find the exchange rate.", True)]
)
def test_a_brief_that_uses_an_earlier_reply_depends_on_it(second_brief, is_independent):
    trace = Trace()
    with trace.agent("lead", "Plan my conference trip.") as lead:
        with lead.delegate("scout", "Where is the conference?") as scout:
            scout.say("It is held in Ghent.", seconds=20)
        with lead.delegate("agent", second_brief) as agent:
            agent.say("Here you are.", seconds=20)
        lead.say("Planned.")
    assert is_silent(trace, "serial-work") != is_independent


def test_tools_that_one_call_asked_for_and_that_ran_in_series():
    trace = Trace()
    with trace.agent("scout", "Fetch both pages.") as scout:
        scout._call([{"type": "tool_call", "id": name, "name": "fetch", "arguments": {}} for name in "ab"])
        for name in "ab":
            values = {"gen_ai.tool.name": "fetch", "gen_ai.tool.call.id": name}
            trace.close(trace.open("execute_tool", "fetch", scout.span, values), 9)
        scout.say("Fetched.")
    assert [waste.seconds for waste in found(trace, "serial-work").waste] == [9]
