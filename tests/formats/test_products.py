"""What is particular to each product's export, beyond the shared contract."""

import json

import pytest

from agenttrace.model.spans import LogRecord, SpanKey
from agenttrace.model.steps import Usage
from agenttrace.pipeline.api import audit

from support.exports import TRACE_ID, lines, read, samples

HELLO = [{"role": "user", "content": "Hello"}]


def observation(**fields):
    base = {"id": "o-1", "traceId": "t-1", "type": "GENERATION", "startTime": "2026-10-05T17:30:00.000Z"}
    (span,) = read(base | fields).spans
    return span


def usage(span):
    names = ("input_tokens", "cache_read.input_tokens", "cache_write.input_tokens")
    names += ("output_tokens", "reasoning.output_tokens")
    return tuple(span.attributes.get(f"gen_ai.usage.{name}") for name in names)


class TestLangfuse:
    DETAILS = {"input_cached_tokens": 60, "output_reasoning_tokens": 8}  # noqa: RUF012

    @pytest.mark.parametrize(
        ("buckets", "expected"),
        [
            ({"input": 40, "output": 12, **DETAILS, "total": 120}, (100, 60, None, 20, 8)),
            ({"input": 100, "output": 20, **DETAILS}, (160, 60, None, 28, 8)),
            ({"input": 100, "output": 20, **DETAILS, "total": 120}, (100, 60, None, 20, 8)),
            ({"input": 40, "output": 20, **DETAILS, "total": 120}, (100, 60, None, 20, 8)),
            ({"input": 100, "output": 12, **DETAILS, "total": 120}, (100, 60, None, 20, 8)),
            (
                {"input": 5, "input_cache_read": 6, "input_cache_creation": 7, "output": 1},
                (18, 6, 7, 1, None),
            ),
            (
                {"input": 90, "cache_read_input_tokens": 10, "output": 1, "total": 91},
                (100, 10, None, 1, None),
            ),
            ({"input": 0, "output": 0, "total": 0}, (None,) * 5),
        ],
    )
    def test_usage_buckets(self, buckets, expected):
        assert usage(observation(model="m", usageDetails=buckets)) == expected

    def test_the_providers_own_total_exposes_buckets_that_overlap(self):
        span = observation(
            usageDetails={"input": 100, "output": 20, **self.DETAILS, "total": 188},
            metadata=json.dumps({"attributes": {"ai.usage.totalTokens": "120"}}),
        )
        assert usage(span) == (100, 60, None, 20, 8)

    @pytest.mark.parametrize(
        ("fields", "expected"),
        [
            ({"usage": {"input": 7, "output": 2, "unit": "TOKENS"}}, (7, 2)),
            ({"usage": {"input": 7, "output": 2, "unit": "CHARACTERS"}}, (None, None)),
            ({"promptTokens": 7, "completionTokens": 2}, (7, 2)),
            ({"usageDetails": "{'input':7,'output':2}"}, (7, 2)),
        ],
    )
    def test_other_ways_to_write_usage(self, fields, expected):
        assert usage(observation(model="m", **fields))[::3] == expected

    def test_a_generation_with_no_model_usage_or_messages_is_not_a_call(self):
        assert "gen_ai.operation.name" not in observation(parentObservationId="o-0", input="Hi").attributes
        assert observation(input=HELLO).attributes["gen_ai.operation.name"] == "chat"

    @pytest.mark.parametrize(
        "metadata",
        [
            {"attributes": {"a": "1"}, "resourceAttributes": '{"b": "2"}', "scope": {"name": "ai"}},
            {"attributes.a": "1", "resourceAttributes.b": "2", "scope.name": "ai"},
        ],
    )
    def test_what_it_kept_of_an_opentelemetry_span_is_restored(self, metadata):
        span = observation(metadata=metadata)
        assert (span.attributes["a"], span.resource, span.scope) == ("1", {"b": "2"}, "ai")

    def test_langgraph_metadata_names_the_agent_and_offered_tools_are_not_results(self):
        offered = {"role": "tool", "content": {"type": "function", "function": {"name": "search"}}}
        metadata = {"langgraph_node": "agent", "langgraph_checkpoint_ns": "reader:1|agent:2"}
        observation(model="m", input=[*HELLO, offered], metadata=metadata)
        result = audit(["input"])
        (call,) = result.load(result.runs[0].id).model_calls
        assert call.agent == "reader"
        assert [message.text for message in call.inputs] == ["Hello"]
        assert [tool["name"] for tool in call.request.tools] == ["search"]

    def test_an_openinference_agent_gets_its_brief_back(self):
        metadata = {"attributes": {"openinference.span.kind": "AGENT"}}
        assert observation(type="AGENT", input='"Go"', metadata=metadata).attributes["input.value"] == "Go"

    def test_a_vercel_tool_call_has_its_own_name(self):
        metadata = {"attributes": {"ai.toolCall.name": "search", "ai.toolCall.id": "c1"}}
        attributes = observation(type="SPAN", name="ai.toolCall", metadata=metadata).attributes
        assert (attributes["gen_ai.tool.name"], attributes["gen_ai.tool.call.id"]) == ("search", "c1")

    @pytest.mark.parametrize(
        "written",
        [
            "2026-10-05 17:30:00.000000",
            "2026-10-05T19:30:00+02:00",
            1791221400,
            1791221400000,
            "1791221400000000",
        ],
    )
    def test_times(self, written):
        span = observation(startTime=written, endTime=None)
        assert span.start_ns == span.end_ns == 1791221400 * 10**9

    def test_a_date_that_a_spreadsheet_rewrote_is_not_guessed(self):
        telemetry = read(b"id,trace_id,type,start_time\n1,2,SPAN,05/10/2026 17:30\n")
        assert str(telemetry.skipped[0]).startswith("input, line 2: '05/10/2026 17:30' is not a time")

    def test_a_csv_whose_every_cell_is_json(self):
        (span,) = read(b'id,traceId,type,startTime\n"""o-1""","""t-1""","""SPAN""","""2026-10-05"""\n').spans
        assert span.key == ("t-1", "o-1")

    def test_a_trace_without_its_observations(self):
        assert "only the ids" in read({"data": [{"id": "t", "observations": ["o-1"]}]}).skipped[0].reason


class TestMlflow:
    def test_version_2_has_the_trace_id_that_its_users_see(self):
        shown = json.loads(samples()["mlflow-2.json"])["info"]["request_id"]
        assert {span.trace_id for span in read(samples()["mlflow-2.json"]).spans} == {shown}

    def test_an_id_is_never_left_empty(self):
        assert read({"trace_id": "tr-", "span_id": "2", "start_time_unix_nano": 1}).spans[0].trace_id == "tr-"

    @pytest.mark.parametrize("recorded", [10, 100])
    def test_anthropic_cache_is_counted_once_whether_or_not_mlflow_added_it(self, recorded):
        own = {"input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30}
        values = {
            "mlflow.spanType": "CHAT_MODEL",
            "mlflow.spanInputs": {
                "system": "Be brief.",
                "messages": HELLO,
                "thinking": {"budget_tokens": 1024},
            },
            "mlflow.spanOutputs": {"role": "assistant", "content": "Hi", "usage": own},
            "mlflow.chat.tokenUsage": {"input_tokens": recorded, "output_tokens": 5},
        }
        attributes = {key: json.dumps(value) for key, value in values.items()}
        read({"trace_id": "1", "span_id": "2", "start_time_unix_nano": 1, "attributes": attributes})
        result = audit(["input"])
        (call,) = result.load(result.runs[0].id).model_calls
        assert call.usage == Usage(input_tokens=100, output_tokens=5, cached_tokens=60, cache_write_tokens=30)
        assert (call.inputs[0].text, call.request.thinking_budget) == ("Be brief.", 1024)


class TestPhoenix:
    @pytest.mark.parametrize(
        "name", ["phoenix-api.json", "phoenix-frame.jsonl", "phoenix.parquet", "phoenix.csv"]
    )
    def test_messages_come_back_under_the_keys_that_were_sent(self, name):
        def messages(telemetry):
            return {
                (s.span_id, k): v for s in telemetry.spans for k, v in s.attributes.items() if "messages" in k
            }

        sent = messages(read(samples()["otlp.pb"]))
        assert len(sent) > 20
        assert messages(read(samples()[name])) == sent

    @pytest.mark.parametrize(
        "attributes", [{"metadata": {"langgraph_node": "a"}}, {"metadata.langgraph_node": "a"}]
    )
    def test_metadata_is_json_text_again(self, attributes):
        record = {"context": {"trace_id": "1", "span_id": "2"}, "span_kind": "CHAIN", "start_time": 1}
        (span,) = read(record | {"attributes": attributes}).spans
        assert span.attributes == {"metadata": '{"langgraph_node":"a"}', "openinference.span.kind": "CHAIN"}

    def test_an_instrumentor_that_writes_both_conventions_keeps_both(self):
        attributes = {"gen_ai.request.model": "m", "llm.model_name": "m", "input.value": "Hello"}
        record = {"context": {"trace_id": "1", "span_id": "2"}, "span_kind": "LLM", "start_time": 1}
        (span,) = read(record | {"attributes": attributes}).spans
        assert span.attributes == attributes | {"openinference.span.kind": "LLM"}


class TestJaeger:
    def test_references_and_short_ids(self):
        references = [
            {"refType": "FOLLOWS_FROM", "traceID": "abc", "spanID": "3"},
            {"refType": "CHILD_OF", "traceID": "abc", "spanID": "2"},
        ]
        record = {"traceID": "abc", "spanID": "1", "startTime": 5, "duration": 2, "references": references}
        (span,) = read({"traceID": "abc", "spans": [record]}).spans
        assert (span.trace_id, span.parent_id) == (f"{0xABC:032x}", f"{2:016x}")
        assert span.links == [SpanKey(span.trace_id, f"{3:016x}")]
        assert (span.start_ns, span.end_ns) == (5000, 7000)

    def test_service_scope_and_exception(self):
        (span,) = [span for span in read(samples()["jaeger.json"]).spans if span.failed]
        assert (span.resource["service.name"], span.scope) == ("ferries", "ferries")
        assert [(e.name, e.attributes["exception.type"]) for e in span.events] == [
            ("exception", "TimeoutError")
        ]


class TestConsole:
    @pytest.mark.parametrize("said", [b"[INFO] thinking...\nDone {1}\n", b"{'step': 1}\n", b"The last fer"])
    def test_spans_amid_the_programs_own_output(self, said):
        noisy = said + samples()["console.txt"].replace(b"}\n{", b"}\n" + said + b"{") + said
        assert read(noisy) == read(samples()["console.txt"])

    def test_spans_printed_on_one_line_each(self):
        flat = b" ".join(samples()["console.txt"].replace(b"\n}\n", b"}|").split()).replace(
            b"}|", b"}\nDone\n"
        )
        telemetry = read(flat.replace(b"\n {", b"\n{"))
        assert (len(telemetry.spans), telemetry.skipped) == (7, [])

    def test_a_span_that_the_program_wrote_into_is_reported(self):
        telemetry = read(samples()["console.txt"].replace(b'    "kind"', b'Done\n    "kind"', 1))
        assert (len(telemetry.spans), [skipped.line for skipped in telemetry.skipped]) == (6, [8])

    def test_log_records(self):
        record = {
            **{"body": {"content": "Hi"}, "severity_number": 9, "event_name": "gen_ai.user.message"},
            **{"timestamp": None, "observed_timestamp": "1970-01-01T00:00:01.000000Z"},
            **{"trace_id": f"0x{TRACE_ID}", "span_id": "0x00000000000000ab"},
        }
        outside = record | {"trace_id": "0x" + "0" * 32, "span_id": "0x" + "0" * 16}
        assert read(lines([record, outside])).logs == [
            LogRecord(TRACE_ID, "00000000000000ab", "gen_ai.user.message", 10**9, {}, {"content": "Hi"})
        ]


class TestTranscripts:
    CHAT = (*HELLO, {"role": "assistant", "name": "writer", "content": "Hi"})

    @pytest.mark.parametrize("data", [CHAT, {"messages": CHAT}, {"history": CHAT}, lines(CHAT)])
    def test_one_transcript(self, data):
        assert [transcript.messages for transcript in read(data).transcripts] == [list(self.CHAT)]

    @pytest.mark.parametrize("data", [[CHAT, CHAT], lines([{"messages": CHAT}] * 2), lines([CHAT, CHAT])])
    def test_several_in_a_file(self, data):
        assert [transcript.messages for transcript in read(data).transcripts] == [list(self.CHAT)] * 2

    @pytest.mark.parametrize(
        "agents",
        [
            {"agents": {"writer": "Write."}},
            {"agents": [{"name": "writer", "instructions": "Write."}]},
            {"system_prompt": {"writer": "Write."}},
            {"system_prompt": "Write."},
        ],
    )
    def test_question_and_instructions(self, agents):
        (transcript,) = read({"question": "Why?", "messages": self.CHAT, **agents}).transcripts
        assert (transcript.question, transcript.instructions) == ("Why?", {"writer": "Write."})

    def test_a_bad_message_leaves_the_step_numbers_alone(self):
        telemetry = read([self.CHAT[0], None, self.CHAT[1]])
        assert telemetry.transcripts[0].messages[2] == self.CHAT[1]
        assert telemetry.skipped[0].reason == "step 1 of the transcript is not a message"
