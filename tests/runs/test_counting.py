"""Each token counts once, whatever the instrumentors made of the call."""

from dataclasses import replace

import pytest

from agenttrace.ingest.runs import build_runs
from agenttrace.model.spans import Span, Telemetry
from agenttrace.model.steps import Usage
from agenttrace.settings import Settings

from support.traces import EPOCH, Trace

SECOND = 10**9


def span(span_id, parent, operation, seconds=(0, 1), usage=None, *, agent=None, response=None, **fields):
    values = {f"gen_ai.usage.{name}": count for name, count in (usage or {}).items()}
    values |= {"gen_ai.operation.name": operation, "gen_ai.agent.name": agent, "gen_ai.response.id": response}
    start, end = ((EPOCH + time) * SECOND for time in seconds)
    return replace(Span("t", span_id, parent, operation, start, end, values), **fields)


def tokens(prompt, output, **more):
    return {"input_tokens": prompt, "output_tokens": output, **more}


def runs_of(*spans):
    return build_runs(Telemetry(list(spans)), Settings())


def usages(*spans):
    (run,) = runs_of(*spans)
    return [call.usage for call in run.model_calls]


@pytest.mark.parametrize(
    ("operation", "stated", "expected"),
    [
        ("chat", {"input_tokens": 70, "total_tokens": 100}, Usage(70, 30)),
        ("chat", {"output_tokens": 30, "total_tokens": 100}, Usage(70, 30)),
        ("chat", {"total_tokens": 100}, Usage()),
        ("embeddings", {"total_tokens": 100}, Usage(100, 0)),
        ("embeddings", {}, Usage()),
        ("chat", tokens(0, 0, prompt_tokens=70, completion_tokens=30), Usage(70, 30)),
        ("chat", tokens(70, 30, prompt_cache_hit_tokens=64), Usage(70, 30, 64)),
        ("chat", tokens(4, 30, cache_write_input_tokens=900), Usage(904, 30, None, 900)),
        (
            "chat",
            tokens(70, 30, cached_tokens=60, cache_write_tokens=50, total_tokens=150),
            Usage(120, 30, 60, 50),
        ),
        ("chat", tokens(70, 30, cached_tokens=60, total_tokens=40), Usage(70, 30, 60)),
    ],
)
def test_what_one_spans_counts_prove(operation, stated, expected):
    assert usages(span("1", None, operation, usage=stated)) == [expected]


def test_counting_tokens_spends_none():
    counting = span("2", "1", "chat", usage={"input_tokens": 70}, name="anthropic.messages.count_tokens")
    call = span("3", "1", "chat", (1, 2), tokens(70, 30))
    assert usages(span("1", None, "invoke_agent", (0, 2)), counting, call) == [Usage(70, 30)]


def test_a_background_response_gets_its_usage_from_the_fetch():
    queued = span("1", None, "chat", response="r1")
    fetches = [
        span(f"f{n}", None, "fetch_response", (n, n + 1), tokens(70, 30), response="r1") for n in (1, 2)
    ]
    assert usages(queued, *fetches) == [Usage(70, 30)]


def test_a_proxy_in_another_service_adds_no_call():
    client = span("1", None, "chat", (0, 3), tokens(6, 30), response="r1")
    proxy = span("2", None, "chat", (1, 2), tokens(70, 30, cached_tokens=64), response="r1")
    assert usages(client, replace(proxy, resource={"service.name": "gateway"})) == [Usage(70, 30, 64)]


@pytest.mark.parametrize(
    ("outer", "expected"),
    [
        (tokens(6, 90, reasoning_tokens=60), Usage(6, 90, reasoning_tokens=60)),
        (tokens(70, 30, cache_write_tokens=64), Usage(70, 30, None, 64)),
    ],
)
def test_the_span_that_knows_of_a_part_has_the_count_that_includes_it(outer, expected):
    assert usages(span("1", None, "chat", usage=outer), span("2", "1", "chat", usage=tokens(6, 30))) == [
        expected
    ]


def test_an_embedding_inside_a_chat_call_is_a_second_call():
    chat = span("1", None, "chat", (0, 2), tokens(70, 30))
    assert usages(chat, span("2", "1", "embeddings", (1, 2), {"input_tokens": 8})) == [
        Usage(70, 30),
        Usage(8, 0),
    ]


def test_an_embedding_is_not_the_agents_last_word():
    trace = Trace()
    with trace.agent("solo", "Hi") as solo:
        solo.say("Hello")
        trace.close(trace.open("embeddings", "model", solo.span, {"input_tokens": 8}), 1)
    assert trace.run().answer == "Hello"


def test_twins_of_which_one_is_blind_to_the_cache():
    blind = span("1", None, "chat", usage=tokens(6, 30), scope="a")
    assert usages(blind, span("2", None, "chat", usage=tokens(70, 30, cached_tokens=64))) == [
        Usage(70, 30, 64)
    ]


def test_two_agents_calls_with_equal_counts_are_not_twins():
    calls = [span(name, None, "chat", usage=tokens(70, 30), agent=name, scope=name) for name in "ab"]
    assert len(usages(*calls)) == 2


@pytest.mark.parametrize(
    ("change", "calls"),
    [
        ({}, [1]),
        ({"scope": "framework"}, [1, 1]),
        ({"resource": {"service.name": "other"}}, [1, 1]),
        ({"end_ns": (EPOCH + 4) * SECOND}, [1, 1]),
    ],
)
def test_a_call_in_a_trace_of_its_own_joins_only_its_second_view(change, calls):
    host = span("1", None, "chat", (0, 3), tokens(70, 30), scope="framework")
    stray = replace(span("2", None, "chat", (1, 2), tokens(70, 30), trace_id="u", scope="client"), **change)
    assert [len(run.model_calls) for run in runs_of(host, stray)] == calls


def test_a_remote_agents_total_counts_beside_its_leads_calls():
    (run,) = runs_of(
        span("1", None, "invoke_agent", (0, 5), tokens(970, 60), agent="lead"),
        span("2", "1", "chat", (0, 1), tokens(70, 30)),
        span("3", "1", "invoke_agent", (1, 5), tokens(900, 30), agent="remote"),
    )
    assert [(call.agent, call.usage.input_tokens) for call in run.model_calls] == [
        ("lead", 70),
        ("remote", 900),
    ]


def test_an_agents_total_is_not_added_to_calls_that_lie_beside_its_span():
    agent = span("1", None, "invoke_agent", (0, 5), tokens(70, 30), agent="lead")
    assert usages(agent, span("2", None, "chat", (1, 2), tokens(70, 30))) == [Usage(70, 30)]


def test_a_teams_total_is_not_added_to_its_members_calls():
    team = span("1", None, "invoke_agent", (5, 5), tokens(140, 60), agent="team")
    calls = [span(name, None, "chat", usage=tokens(70, 30), agent=name) for name in "ab"]
    assert usages(team, *calls) == [Usage(70, 30)] * 2


def test_an_agents_total_stands_in_for_streams_that_gave_no_usage():
    agent = span("1", None, "invoke_agent", (0, 5), tokens(70, 30), agent="lead")
    assert usages(agent, span("2", "1", "chat"), span("3", "1", "chat", (1, 2))) == [Usage(), Usage(70, 30)]


@pytest.mark.parametrize("untimed", [0, 1])
@pytest.mark.parametrize("unset", [{"start_ns": 0}, {"end_ns": 0}, {"start_ns": 0, "end_ns": 0}])
def test_an_unset_time_is_not_1970(untimed, unset):
    spans = [span("1", None, "invoke_agent", (0, 2)), span("2", "1", "chat", (0, 2), tokens(70, 30))]
    spans[untimed] = replace(spans[untimed], **unset)
    (run,) = runs_of(*spans)
    assert (run.start_ns, run.seconds) == (EPOCH * SECOND, 2)


def test_of_two_versions_of_a_span_the_same_one_wins_in_either_order():
    versions = [span("1", None, "chat", usage=tokens(70, output)) for output in (30, 31)]
    assert usages(*versions) == usages(*reversed(versions))
