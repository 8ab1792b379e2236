import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agenttrace.ingest.messages import MessageReader, tool_result
from agenttrace.model.steps import Message, ToolRequest

ARGUMENTS = {"day": "Sat"}
ASKING = Message("assistant", "Looking.", (ToolRequest("times", '{"day":"Sat"}', "c1"),))


def read(value):
    return MessageReader().read(json.dumps(value))[0]


@pytest.mark.parametrize(
    "shape",
    [
        {
            "role": "assistant",
            "content": "Looking.",
            "tool_calls": [{"id": "c1", "function": {"name": "times", "arguments": '{"day":"Sat"}'}}],
        },
        {
            "role": "assistant",
            "content": [
                {"type": "text", "text": "Looking."},
                {"type": "tool_use", "id": "c1", "name": "times", "input": ARGUMENTS},
            ],
        },
        {
            "role": "model",
            "parts": [
                {"text": "Looking."},
                {"function_call": {"id": "c1", "name": "times", "args": ARGUMENTS}},
            ],
        },
        {
            "role": "assistant",
            "content": [
                {"text": "Looking."},
                {"toolUse": {"toolUseId": "c1", "name": "times", "input": ARGUMENTS}},
            ],
        },
        {
            "lc": 1,
            "id": ["langchain", "AIMessage"],
            "kwargs": {
                "content": "Looking.",
                "tool_calls": [{"id": "c1", "name": "times", "args": ARGUMENTS}],
            },
        },
    ],
    ids=["openai", "anthropic", "gemini", "bedrock", "langchain"],
)
def test_every_shape_of_tool_request(shape):
    assert read([shape]) == [ASKING]


@pytest.mark.parametrize(
    "shape",
    [
        {"role": "tool", "tool_call_id": "c1", "content": "09:40"},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "09:40"}]},
        {"role": "user", "parts": [{"function_response": {"id": "c1", "response": {"result": "09:40"}}}]},
        {"role": "user", "parts": [{"type": "tool_call_response", "id": "c1", "result": "09:40"}]},
        {"type": "function_call_output", "call_id": "c1", "output": "09:40"},
    ],
)
def test_every_shape_of_tool_result(shape):
    assert read([shape]) == [Message("tool", "09:40", tool_call_id="c1")]


@pytest.mark.parametrize(
    "content",
    [
        "<think>Check Saturday.</think>\n09:40",
        "Check Saturday.</think>09:40",
        [{"type": "thinking", "thinking": "Check Saturday."}, {"type": "text", "text": "09:40"}],
        [{"text": "Check Saturday.", "thought": True}, {"text": "09:40"}],
    ],
)
def test_thinking_is_kept_apart_from_the_words(content):
    expected = Message("assistant", "09:40", reasoning="Check Saturday.")
    assert read([{"role": "assistant", "content": content}]) == [expected]


def test_an_image_becomes_a_marker():
    part = {"type": "blob", "modality": "image", "content": "A" * 9000}
    assert read([{"role": "user", "parts": [part]}]) == [Message("user", "[image]")]


def test_a_cut_prompt_keeps_what_was_recorded():
    whole = json.dumps([{"role": "user", "content": "One"}, {"role": "user", "content": "Two three"}])
    assert MessageReader().read(whole[:-9]) == ([Message("user", "One"), Message("user", "Two")], True)


@pytest.mark.parametrize("result", ['{"result": 1, "unit": "kg"}', '[{"text": "a", "score": 1}]', "[1, 2]"])
def test_a_tools_own_json_is_not_taken_for_an_envelope(result):
    assert tool_result(result) == result


KEYS = [
    "role",
    "content",
    "parts",
    "type",
    "text",
    "message",
    "kwargs",
    "lc",
    "id",
    "data",
    "tool_calls",
    "function",
    "name",
    "toolResult",
    "response",
]
WORDS = st.sampled_from(
    ["tool", "assistant", "text", "tool_call", "tool_result", "thinking", "", "[{", "</think>"]
)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-5, 5) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(ANY_JSON)
def test_any_json_gives_well_typed_messages(value):
    for message in [*MessageReader().read(value)[0], *read(value)]:
        assert message.role in ("system", "user", "assistant", "tool")
        assert isinstance(message.text, str)
        assert all(isinstance(request.arguments, str) for request in message.tool_requests)


WORDS = st.sampled_from(["", " ", "'a'", " c1 ", "<think>x</think> y", '{"result": "ok"}', "text"])
VALUES = st.one_of(st.none(), WORDS, st.dictionaries(WORDS, WORDS, max_size=2), st.lists(WORDS, max_size=2))
STANDARD_MESSAGES = st.fixed_dictionaries(
    {
        "role": st.sampled_from(["system", "user", "assistant", "tool"]),
        "parts": st.lists(
            st.one_of(
                st.fixed_dictionaries({"type": st.just("text"), "content": WORDS}),
                st.fixed_dictionaries(
                    {"type": st.just("tool_call"), "id": WORDS, "name": WORDS, "arguments": VALUES}
                ),
                st.fixed_dictionaries(
                    {"type": st.just("tool_call_response"), "id": WORDS, "response": VALUES}
                ),
            ),
            max_size=2,
        ),
    },
    optional={"finish_reason": WORDS},
)


@settings(max_examples=300, deadline=None)
@given(st.lists(STANDARD_MESSAGES, max_size=3))
def test_standard_messages_read_the_same_from_text_as_from_values(messages):
    assert read(messages) == MessageReader().read(messages)[0]


def test_a_prompt_that_goes_on_from_an_earlier_one_is_read_whole():
    system = {"role": "system", "content": "Plan the trip. " * 20}
    a, b, c = ({"role": "user", "content": text} for text in "abc")
    reader = MessageReader()
    for prompt in ([system, a], [system, a, b], [system, a, b], [system, c], [system, c, a, b], [system]):
        assert reader.read(json.dumps(prompt)) == (read(prompt), False)
    cut, was_cut = reader.read(json.dumps([system, a, {"role": "user", "content": "long"}])[:-4])
    assert was_cut
    assert [message.text for message in cut[1:]] == ["a", "lon"]
