from agenttrace.ingest.runs import build_run
from agenttrace.model.spans import Transcript
from agenttrace.settings import Settings


def run_of(*messages, **fields):
    return build_run(Transcript(list(messages), **fields), Settings())


def test_a_speakers_aside_is_not_part_of_its_name():
    run = run_of(
        {"role": "human", "content": "When does it sail?"},
        {"role": "Chief (thought)", "content": "I should ask."},
        {"role": "Chief (-> Scout)", "content": "Find the time."},
        {"role": "Scout", "content": "09:40"},
        {"role": "Chief (final)", "content": "At 09:40."},
    )
    assert {name: agent.role for name, agent in run.agents.items()} == {"Chief": "planner", "Scout": "worker"}
    assert [(h.sender.agent, h.kind, h.text) for h in run.handoffs] == [
        ("Chief", "brief", "Find the time."),
        ("Scout", "reply", "09:40"),
    ]
    assert (run.question, run.answer, run.shape) == ("When does it sail?", "At 09:40.", "orchestrator")


def test_steps_are_numbered_by_message_and_tools_belong_to_whoever_asked():
    request = {"id": "c1", "function": {"name": "times", "arguments": "{}"}}
    run = run_of(
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "When?"},
        {"role": "assistant", "content": None, "tool_calls": [request]},
        {"role": "tool", "tool_call_id": "c1", "content": "09:40"},
        {"role": "assistant", "content": "09:40"},
    )
    assert [(step.number, type(step).__name__, step.agent) for step in run.steps] == [
        (1, "UserMessage", "user"),
        (2, "ModelCall", "assistant"),
        (3, "ToolCall", "assistant"),
        (4, "ModelCall", "assistant"),
    ]
    last = run.model_calls[-1]
    assert [message.role for message in last.inputs] == ["system", "user", "assistant", "tool"]
    assert (last.inputs[-1].text, [message.text for message in last.new_inputs]) == ("09:40", ["09:40"])
    assert run.agents["assistant"].instructions == "Be brief."


def test_a_group_chat_records_its_agents_under_the_user_role():
    run = run_of(
        {"role": "user", "name": "Coder", "content": "print(2 + 2)"},
        {"role": "user", "name": "Shell", "content": "4"},
        {"role": "user", "name": "Coder", "content": "It is 4."},
        {"role": "user", "name": "Shell", "content": "No code to run."},
        {"role": "user", "name": "Coder", "content": "TERMINATE"},
        question="What is 2 + 2?",
        instructions={"Coder": "Write code."},
    )
    assert (list(run.agents), run.shape, run.answer) == (["Coder", "Shell"], "group chat", "It is 4.")


def test_one_named_person_is_not_an_agent():
    run = run_of(
        {"role": "user", "name": "Maeve", "content": "Hi"}, {"role": "assistant", "content": "Hello"}
    )
    assert (list(run.agents), run.shape) == (["assistant"], "single")
