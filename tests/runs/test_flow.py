"""Turns, handoffs, roles and shapes."""

import json

import pytest

from agenttrace.ingest.runs import build_runs
from agenttrace.model.spans import Event, SpanKey, Telemetry
from agenttrace.settings import Settings

from support.traces import Trace

QUESTION = "Which ferry should we take on Saturday, and what does it cost?"
TIMES = "The morning sailing leaves at 09:40 and the afternoon one at 15:10."
FARES = "A car with its driver is 68 euros each way, and a foot passenger 19."


def speak(trace, name, prompt, reply, **attributes):
    with trace.agent(name, prompt, **attributes) as agent:
        agent.say(reply)
    return agent


def edges(run):
    return [(h.sender.agent, h.receiver.agent, h.kind) for h in run.handoffs]


def roles(run):
    return {name: agent.role for name, agent in run.agents.items()}


def test_a_pipeline_shows_only_in_the_text():
    trace = Trace()
    speak(trace, "first", QUESTION, TIMES)
    speak(trace, "second", f"{QUESTION}\n\nSo far: {TIMES}", FARES)
    run = trace.run()
    assert (edges(run), run.shape) == ([("first", "second", "reply")], "sequential")
    assert run.model_calls[1].sources == [run.model_calls[0]]
    assert (run.question, run.answer) == (QUESTION, FARES)


def test_a_json_plan_briefs_parallel_workers():
    trace = Trace()
    tasks = ["List the sailing times for Saturday.", "List the fares for cars and people."]
    speak(trace, "a", QUESTION, json.dumps({"steps": tasks}))
    speak(trace, "b", tasks[0], TIMES)
    speak(trace, "c", tasks[1], FARES)
    speak(trace, "d", f"{QUESTION}\n{TIMES}\n{FARES}", "The 09:40, for 68 euros.")
    run = trace.run()
    assert set(edges(run)) == {
        ("a", "b", "brief"),
        ("a", "c", "brief"),
        ("b", "d", "reply"),
        ("c", "d", "reply"),
    }
    assert roles(run) == {"a": "planner", "b": "worker", "c": "worker", "d": "aggregator"}
    assert run.shape == "parallel"


@pytest.mark.parametrize(
    "tasks",
    [
        ["List the sailing times for Saturday.", "List the fares for cars and people."],
        ["查周六的开船时间。", "查汽车和乘客的票价。"],
    ],
)
@pytest.mark.parametrize("plan", [json.dumps, lambda tasks: "1. {}\n2. {}".format(*tasks)])
def test_a_workers_brief_is_its_own_part_of_the_plan(tasks, plan):
    trace = Trace()
    speak(trace, "planner", QUESTION, plan(tasks))
    for name, task in zip("ab", tasks, strict=True):
        speak(trace, name, f"{QUESTION}\n\nYour subtask: {task}", "Done")
    assert [(h.kind, h.text) for h in trace.run().handoffs] == [("brief", task) for task in tasks]


def test_an_ensemble_of_short_answers():
    trace = Trace()
    for name, answer in [("a", "42"), ("b", "42"), ("c", "41")]:
        speak(trace, name, "What is 6 times 7?", answer)
    speak(trace, "d", "What is 6 times 7? The candidates: 42, 42, 41", "42")
    run = trace.run()
    assert edges(run) == [(name, "d", "reply") for name in "abc"]
    assert (run.shape, run.agents["d"].role) == ("ensemble", "judge")


def test_every_reply_of_a_wide_fan_in_is_a_handoff():
    trace = Trace()
    replies = [f"Shelf {number} holds {number * 7} crates of apples." for number in range(300)]
    for number, reply in enumerate(replies):
        with trace.agent(f"counter-{number}", f"Count shelf {number}.") as counter:
            counter.say(reply)
    with trace.agent("clerk", "\n".join(f"- {reply}" for reply in replies)) as clerk:
        clerk.say("All shelves are counted.")
    assert [handoff.text for handoff in trace.run().handoffs] == replies


def test_a_short_reply_is_recognised_without_its_label():
    trace = Trace()
    with trace.agent("writer", "Draft a notice.") as writer:
        writer.say("Thought: I have enough.\nFinal Answer: There are sailings every day until dusk.")
    with trace.agent("editor", "Polish this text. There are sailings every day until dusk.") as editor:
        editor.say("We sail daily until dusk.")
    assert [(h.sender.agent, h.receiver.agent) for h in trace.run().handoffs] == [("writer", "editor")]


def test_a_debate():
    trace = Trace()
    speak(trace, "pro", QUESTION, TIMES)
    speak(trace, "con", QUESTION, FARES)
    speak(trace, "pro", f"Your opponent says: {FARES}", "I still prefer the morning sailing.")
    speak(trace, "con", f"Your opponent says: {TIMES}", "Going on foot is much cheaper.")
    speak(
        trace,
        "judge",
        "I still prefer the morning sailing.\nGoing on foot is much cheaper.",
        "On foot at 09:40.",
    )
    run = trace.run()
    assert (run.shape, run.answer) == ("debate", "On foot at 09:40.")


def test_a_reviewers_verdict_is_not_the_answer():
    trace = Trace()
    speak(trace, "writer", QUESTION, TIMES)
    speak(trace, "Critic", f"Check this: {TIMES}", "Approved.")
    run = trace.run()
    assert (run.shape, run.answer, roles(run)["Critic"]) == ("review loop", TIMES, "reviewer")


def test_the_agent_that_starts_the_run_and_briefs_others_leads_whatever_its_name():
    trace = Trace()
    with trace.agent("review_author", QUESTION) as lead:
        with lead.delegate("scout", "Find the times.") as scout:
            scout.say(TIMES)
        lead.say("09:40")
    run = trace.run()
    assert (roles(run)["review_author"], run.answer) == ("planner", "09:40")


def test_a_role_is_declared_on_the_span_or_in_the_settings():
    trace = Trace()
    speak(trace, "a", QUESTION, TIMES, role="sceptic")
    speak(trace, "b", TIMES, FARES, role="judge")
    assert roles(trace.run(Settings(roles={"b": "aggregator"}))) == {"a": "sceptic", "b": "aggregator"}


def test_a_reply_that_reached_no_prompt_is_still_a_handoff():
    trace = Trace()
    speak(trace, "planner", QUESTION, "List the sailing times for Saturday.")
    speak(trace, "scout", "List the sailing times for Saturday.", TIMES)
    speak(trace, "planner", f"{QUESTION}\nResults: none", "I do not know.")
    reply = trace.run().handoffs[-1]
    assert (reply.text, reply.received, reply.gap) == (TIMES, f"{QUESTION}\nResults: none", None)


def test_a_reply_that_points_to_a_file_proves_no_absence():
    trace = Trace()
    with trace.agent("lead", QUESTION) as lead:
        with lead.delegate("scout", "Find the times.") as scout:
            scout.say("I saved the timetable to notes/times.md")
        lead.say("See the notes.")
    assert "points to a file" in trace.run().handoffs[-1].gap


def test_a_declared_handoff_carries_its_facts():
    trace = Trace()
    first = speak(trace, "first", QUESTION, TIMES)
    values = {"agenttrace.handoff.to": "second", "agenttrace.handoff.keep": ["09:40"]}
    first.span.events = [Event("agenttrace.handoff", first.span.end_ns, values)]
    speak(trace, "second", "There is a morning boat.", "Take it.")
    (handoff,) = trace.run().handoffs
    assert (handoff.keep, handoff.received) == (("09:40",), "There is a morning boat.")


def test_agents_that_no_span_names_are_told_apart_by_their_system_prompts():
    trace = Trace()
    for system, prompt, reply in [
        ("You are a timetable clerk.", QUESTION, TIMES),
        ("你是售票员。", TIMES, FARES),
    ]:
        with trace.agent("unused", prompt, system=system) as agent:
            agent.say(reply)
        agent.span.attributes = {}
    assert edges(trace.run()) == [("timetable clerk", "售票员", "reply")]


@pytest.mark.parametrize(
    ("second_system", "second_prompt", "is_doubtful"),
    [
        ("You handle fares.", TIMES, True),
        ("You handle times. It is 09:01.", QUESTION, False),
        ("You handle times.", TIMES, False),
    ],
)
def test_unnamed_calls_that_may_be_a_team_do_not_pass_as_checked(second_system, second_prompt, is_doubtful):
    trace = Trace()
    for system, prompt in [("You handle times.", QUESTION), (second_system, second_prompt)]:
        with trace.agent("unused", prompt, system=system) as agent:
            agent.say(FARES)
        agent.span.attributes = {}
    reasons = [gap.reason for gap in trace.result().not_checked if gap.rule == "handoff-loss"]
    assert any("count as one agent" in reason for reason in reasons) == is_doubtful


def test_only_what_is_new_in_a_prompt_is_listed():
    trace = Trace()
    with trace.agent("solo", QUESTION) as solo:
        solo.tool("times", {}, TIMES)
        solo.tool("fares", {}, FARES)
        solo.say("Done")
    new = [[message.text for message in call.new_inputs] for call in trace.run().model_calls]
    assert new == [[QUESTION], [TIMES], [FARES]]


def test_a_tool_call_that_only_the_messages_show():
    trace = Trace()
    with trace.agent("solo", QUESTION) as solo:
        span = solo.tool("times", {"day": "Sat"}, TIMES)
        solo.say("Done")
    trace.spans.remove(span)
    (tool,) = trace.run().tool_calls
    assert (tool.name, tool.arguments, tool.text, tool.has_span) == ("times", '{"day":"Sat"}', TIMES, False)


def test_a_thousand_nested_agents():
    trace = Trace(content=False)
    parent = None
    for level in range(1000):
        parent = speak(trace, f"agent {level}", "", "", parent=parent).span
    assert len(trace.run().handoffs) == 2 * 999


def test_a_worker_with_a_slow_clock_is_moved_inside_its_parent():
    trace = Trace()
    with trace.agent("lead", QUESTION) as lead:
        with lead.delegate("scout", "Find the times.") as scout:
            call = scout.say(TIMES)
        lead.say("09:40")
    for span in (scout.span, call):
        span.start_ns, span.end_ns = span.start_ns - 60 * 10**9, span.end_ns - 60 * 10**9
        span.resource = {"host.name": "other"}
    run = trace.run()
    assert [call.agent for call in run.model_calls] == ["lead", "scout", "lead"]
    assert run.seconds == 3
    assert "clock" in run.notes[0]


def test_a_missing_parent_makes_the_run_incomplete():
    trace = Trace()
    speak(trace, "solo", QUESTION, TIMES)
    assert trace.run().complete
    trace.spans.remove(trace.root)
    assert not trace.run().complete


@pytest.mark.parametrize(
    ("state", "sampled"), [("ot=th:c", True), ("ot=th:0", False), ("vendor=th:c", False)]
)
def test_sampling_is_noticed(state, sampled):
    trace = Trace()
    speak(trace, "solo", QUESTION, TIMES)
    trace.root.trace_state = state
    assert trace.run().sampled is sampled


def traces(count, **attributes):
    made = [Trace(start=1_790_000_000 + 10 * index, **attributes) for index in range(count)]
    return made, [speak(trace, f"agent {index}", "", "") for index, trace in enumerate(made)]


def link(trace, *agents):
    trace.root.links = [SpanKey(agent.span.trace_id, agent.span.span_id) for agent in agents]


def runs_of(made, settings=None):
    return build_runs(Telemetry([span for trace in made for span in trace.spans]), settings or Settings())


def test_a_link_continues_one_piece_of_work():
    made, agents = traces(2)
    link(made[1], agents[0])
    (run,) = runs_of(made)
    assert (run.id, edges(run)) == (made[0].id, [("agent 0", "agent 1", "reply")])


def test_a_batch_consumer_joins_none_of_its_requests():
    made, agents = traces(3)
    link(made[2], agents[0], agents[1])
    assert len(runs_of(made)) == 3


def test_a_trace_that_gathers_one_runs_workers_joins_it():
    made, agents = traces(4)
    link(made[1], agents[0])
    link(made[2], agents[0])
    link(made[3], agents[1], agents[2])
    assert len(runs_of(made)) == 1


def test_a_run_key_joins_traces_only_when_it_is_named():
    made, _ = traces(2, **{"session.id": "s1"})
    assert len(runs_of(made)) == 2
    assert len(runs_of(made, Settings(run_key="session.id"))) == 1


def test_a_trace_with_no_calls_is_not_a_run():
    assert runs_of([Trace()]) == []
