import json

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from agenttrace.redaction import Redactor, redact_request

KEY = "sk-" + "a1B2" * 8


def pairs(values):
    return [{"key": key, "value": any_value(value)} for key, value in values.items()]


def any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(item) for item in value]}}
    return {"intValue" if isinstance(value, int) else "stringValue": value}


def traces(said, **values):
    holder = {"attributes": pairs({"note": said, "nested": {"list": [said]}} | values)}
    span = {"name": f"Analyst.{said}", "status": {"message": f"KeyError: {said}"}, **holder}
    span |= {"events": [{"name": "gen_ai.choice", **holder}], "links": [holder]}
    document = {"resourceSpans": [{"resource": holder, "scopeSpans": [{"scope": holder, "spans": [span]}]}]}
    return ParseDict(document, ExportTraceServiceRequest())


def logs(said):
    record = {"body": any_value({"content": said}), "attributes": pairs({"note": said})}
    return ParseDict(
        {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}, ExportLogsServiceRequest()
    )


@pytest.mark.parametrize("build", [traces, logs])
def test_a_secret_is_replaced_everywhere_and_nothing_else_changes(build):
    request, redactor = build(f"use {KEY}"), Redactor()
    assert redactor.may_change(request.SerializeToString())
    redact_request(request, redactor)
    assert request == build(redactor.text(f"use {KEY}"))


def test_an_attributes_name_gives_its_value_away():
    request = traces("hello", **{"http.request.header.authorization": ["hunter two"]})
    assert Redactor().may_change(request.SerializeToString())
    redact_request(request, Redactor())
    assert b"hunter" not in request.SerializeToString()


def test_an_ordinary_request_needs_no_walk():
    request = traces("Reset the password. It costs 5 tokens.", **{"gen_ai.usage.input_tokens": 5})
    assert not Redactor().may_change(request.SerializeToString())


def test_content_free_keeps_only_structure_usage_and_budgets():
    kept = {"gen_ai.agent.name": "lead", "gen_ai.usage.input_tokens": 5, "llm.token_count.prompt": "7"}
    parameters = {"max_tokens": 9, "reasoning": {"effort": "low"}}
    private = {"patient.age": 44, "llm.openai.tokens": "private", "gen_ai.input.messages": "private"}
    mixed = {"llm.invocation_parameters": json.dumps(parameters | {"user": "private"})}
    request, records = traces("private words", **kept, **private, **mixed), logs("private words")
    for each in (request, records):
        redact_request(each, Redactor(content=False))
        assert b"private" not in each.SerializeToString()

    span = request.resource_spans[0].scope_spans[0].spans[0]
    values = {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in span.attributes}
    assert values == kept | {"llm.invocation_parameters": json.dumps(parameters)}
    assert (span.name, span.status.message, span.events[0].name) == ("Analyst", "KeyError", "gen_ai.choice")
