"""Providers' accounting, where it differs from the plain case that the scripted server gives."""

import pytest

from agenttrace.instrumentation.wire import anthropic, chat, gemini, responses
from agenttrace.model.steps import Usage


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"thoughtsTokenCount": 30, "totalTokenCount": 180}, (100, 80, 30)),
        ({"thoughtsTokenCount": 30, "totalTokenCount": 150}, (100, 50, 30)),
        ({"toolUsePromptTokenCount": 7, "totalTokenCount": 157}, (107, 50, 0)),
        ({"totalTokenCount": 180}, (100, 80, None)),
    ],
)
def test_geminis_thoughts_are_in_its_output_once(counts, expected):
    usage = gemini.reply(
        {"usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 50, **counts}}
    ).usage
    assert (usage.input_tokens, usage.output_tokens, usage.reasoning_tokens) == expected


def test_anthropics_input_gains_both_cache_counts():
    counts = {"input_tokens": 5, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 35}
    assert anthropic.reply({"usage": counts}).usage == Usage(100, cached_tokens=60, cache_write_tokens=35)


@pytest.mark.parametrize(
    ("wire", "body", "expected"),
    [
        (anthropic, {"thinking": {"type": "adaptive"}, "output_config": {"effort": "max"}}, (None, "max")),
        (anthropic, {"thinking": {"type": "disabled"}}, (0, None)),
        (chat, {"thinking_token_budget": 512}, (512, None)),
        (chat, {"chat_template_kwargs": {"enable_thinking": False}}, (0, None)),
        (gemini, {"generationConfig": {"thinkingConfig": {"thinking_level": "LOW"}}}, (None, "low")),
        (gemini, {"generationConfig": {"thinkingConfig": {"thinkingBudget": -1}}}, (None, None)),
        (gemini, {"generationConfig": {"thinkingConfig": {"thinkingBudget": 0}}}, (0, None)),
    ],
)
def test_each_way_of_asking_for_thinking(wire, body, expected):
    prompt = wire.prompt(body)
    assert (prompt.thinking_budget, prompt.effort) == expected


@pytest.mark.parametrize("wire", [anthropic, chat, responses])
def test_an_error_inside_a_stream_is_kept(wire):
    assert (
        wire.reply(wire.assemble([{"type": "error", "error": {"message": "Overloaded"}}])).error
        == "Overloaded"
    )
