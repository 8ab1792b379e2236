import json
import math

import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

from agenttrace.model.errors import AgentTraceError
from agenttrace.model.spans import Event, LogRecord, Span, SpanKey
from agenttrace.otlp import hex_id, logs_request_from_json, trace_request_from_json

from support.exports import TRACE_ID, framed, lines, otlp_request, otlp_span, read, samples


def pairs(**values):
    return [{"key": key, "value": value} for key, value in values.items()]


def as_json(document):
    return json.dumps(document).encode()


def as_protobuf(document):
    parse = logs_request_from_json if "resourceLogs" in document else trace_request_from_json
    return parse(as_json(document)).SerializeToString()


def with_a_null(document):
    """Takes the reader off its direct route."""
    return as_json({**document, "unknown": None})


encodings = pytest.mark.parametrize("encode", [as_json, as_protobuf, with_a_null])


@encodings
def test_every_field_of_a_span(encode):
    span = otlp_span(
        0xAB,
        traceId=TRACE_ID.upper(),
        parentSpanId="0" * 16,
        startTimeUnixNano="1790000000000000001",
        endTimeUnixNano=1790000000000000002,
        traceState="ot=th:8",
        status={"code": "STATUS_CODE_ERROR", "message": "no"},
        droppedAttributesCount=2,
        droppedEventsCount=1,
        newField=1,
        events=[{"name": "e", "timeUnixNano": "5", "attributes": pairs(a={"intValue": 1})}],
        links=[{"traceId": TRACE_ID, "spanId": "00000000000000CD"}],
        attributes=pairs(
            empty={"stringValue": ""},
            zero={"intValue": "0"},
            no={"boolValue": False},
            far={"doubleValue": "Infinity"},
            raw={"bytesValue": "AQI="},
            unset={},
            list={"arrayValue": {"values": [{"doubleValue": 0}, {"arrayValue": {}}]}},
            map={"kvlistValue": {"values": pairs(span_id={"stringValue": "mine"})}},
        ),
    )
    batch = {
        "resource": {"attributes": pairs(host={"stringValue": "h"})},
        "scopeSpans": [{"scope": {"name": "lib", "version": "1"}, "spans": [span]}],
    }
    plain = {"empty": "", "zero": 0, "no": False, "far": math.inf, "raw": "AQI=", "unset": None}
    assert read(encode({"resourceSpans": [batch]})).spans == [
        Span(
            trace_id=TRACE_ID,
            span_id="00000000000000ab",
            parent_id=None,
            name="span 171",
            start_ns=1790000000000000001,
            end_ns=1790000000000000002,
            attributes={**plain, "list": [0.0, []], "map": {"span_id": "mine"}},
            failed=True,
            status_message="no",
            events=[Event("e", 5, {"a": 1})],
            links=[SpanKey(TRACE_ID, "00000000000000cd")],
            resource={"host": "h"},
            scope="lib",
            trace_state="ot=th:8",
            dropped=3,
            source="input",
        )
    ]


def logs_request():
    ids = {"traceId": TRACE_ID, "spanId": "00000000000000ab"}
    body = {"kvlistValue": {"values": pairs(content={"stringValue": "Hi"})}}
    old_name = [{"key": "event.name", "value": {"stringValue": "gen_ai.choice"}}]
    records = [
        {**ids, "eventName": "gen_ai.user.message", "timeUnixNano": "1", "body": body},
        {**ids, "observedTimeUnixNano": "2", "attributes": old_name},
        {"timeUnixNano": "3", "traceId": "", "body": {"stringValue": "outside any span"}},
    ]
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}


@encodings
def test_log_records(encode):
    telemetry = read(encode(logs_request()))
    assert (telemetry.spans, telemetry.skipped) == ([], [])
    assert telemetry.logs == [
        LogRecord(TRACE_ID, "00000000000000ab", "gen_ai.user.message", 1, {}, {"content": "Hi"}),
        LogRecord(TRACE_ID, "00000000000000ab", "gen_ai.choice", 2, {"event.name": "gen_ai.choice"}),
    ]


def test_one_collector_file_for_all_three_signals():
    metric = {
        "name": "sixteen-letters!",
        "unit": "1",
        "sum": {"data_points": [{"as_int": 1, "time_unix_nano": 9**9}]},
    }
    metrics = ExportMetricsServiceRequest(resource_metrics=[{"scope_metrics": [{"metrics": [metric]}]}])
    for data in (
        framed([metrics.SerializeToString(), as_protobuf(logs_request()), samples()["otlp.pb"]]),
        lines([{"resourceMetrics": [{}]}, logs_request()]) + samples()["otlp.jsonl"],
    ):
        telemetry = read(data)
        assert (len(telemetry.spans), len(telemetry.logs), telemetry.skipped) == (7, 2, [])


def test_protobuf_that_begins_like_json():
    sized = (as_protobuf(otlp_request(otlp_span(1, name="x" * length))) for length in range(120))
    assert len(read(next(data for data in sized if data.startswith(b"\n{"))).spans) == 1


def test_old_field_names_as_tempo_writes_them():
    group = {"instrumentationLibrary": {"name": "lib"}, "spans": [otlp_span(1, status=None)]}
    assert [span.scope for span in read({"batches": [{"instrumentationLibrarySpans": [group]}]}).spans] == [
        "lib"
    ]


def test_a_time_that_jq_rewrote_as_a_float():
    assert read(otlp_request(otlp_span(1, startTimeUnixNano=1.79e18))).spans[0].start_ns == 179 * 10**16


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("B7AD6B7169203331", "b7ad6b7169203331"),
        ("0xb7ad6b7169203331", "b7ad6b7169203331"),
        ("+/v7+/v7+/s=", "fb" * 8),
        ("-_v7-_v7-_s=", "fb" * 8),
        ("CvdlGRbNQ92ESOshHIAxnA==", TRACE_ID),
        ("clkpwwm0m000gmm094odg11gi", "clkpwwm0m000gmm094odg11gi"),
    ],
)
def test_ids(written, expected):
    assert hex_id(written) == expected


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"{", "Expecting"),
        (as_json(otlp_request(otlp_span(1, kind=math.inf))), "infinity"),
        (b"[]", "expected an object"),
        (b"\xff\xff", "decode"),
        (b"[" * 100_000, "nested too deeply"),
        (as_json(otlp_request(otlp_span(1, spanId="span-one"))), "spanId 'span-one' is not hex"),
        (as_json(otlp_request(otlp_span(1, startTimeUnixNano="noon"))), "startTimeUnixNano"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_names_its_cause(body, cause):
    with pytest.raises(AgentTraceError, match=cause):
        trace_request_from_json(body)
