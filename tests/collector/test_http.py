"""OTLP over HTTP, as the protocol's specification has it."""

import gzip
import json
import socket
import zlib
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from agenttrace.collector import http

from support.collectors import PROTOBUF, call, post
from support.requests import everything, log, logs_request, span, trace_id, traces_request

JSON = {"content-type": "application/json; charset=utf-8"}
BODY = traces_request(span(1)).SerializeToString()


def as_json(*spans):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).encode()


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("identity", BODY),
        ("GZIP", gzip.compress(BODY, mtime=0)),
        ("gzip", gzip.compress(BODY[:9], mtime=0) + gzip.compress(BODY[9:], mtime=0)),
        ("deflate", zlib.compress(BODY)),
    ],
    ids=["plain", "gzip", "gzip in two members", "deflate"],
)
def test_protobuf_is_stored(collector, encoding, body):
    answer = call(collector.endpoint, "/v1/traces", body, PROTOBUF | {"content-encoding": encoding})
    assert (answer.status, answer.headers["content-type"], answer.body) == (
        200,
        "application/x-protobuf",
        b"",
    )
    assert collector.store.find("") == [trace_id(1)]


def test_a_request_that_offers_http2_is_stored(collector):
    offer = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2-settings": "AAMAAABk"}
    with closing(HTTPConnection(urlsplit(collector.endpoint).netloc, timeout=120)) as client:
        client.request("POST", "/v1/traces", BODY, PROTOBUF | offer)
        assert client.getresponse().status == 200
    assert collector.store.find("") == [trace_id(1)]


def test_json_is_stored_and_answered_in_json(collector):
    sent = {
        "traceId": trace_id(1).upper(),
        "spanId": "00000000000000AB",
        "startTimeUnixNano": 5,
        "kind": 1,
        "new": 1,
    }
    answer = call(collector.endpoint, "/v1/traces", as_json(sent), JSON)
    assert (answer.status, answer.headers["content-type"], answer.body) == (200, "application/json", b"{}")
    assert everything(collector.store).spans[0].key == (trace_id(1), "00000000000000ab")


@pytest.mark.parametrize("path", ["/v1/traces", "/v1/logs"])
def test_an_empty_request_succeeds(collector, path):
    assert call(collector.endpoint, path, b"", PROTOBUF).status == 200
    assert call(collector.endpoint, path, b"{}", JSON).status == 200


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"trace_id": b"short"}, "trace id"),
        ({"trace_id": bytes(16)}, "trace id"),
        ({"span_id": b""}, "span id"),
        ({"end_time_unix_nano": 2**64 - 1}, "time"),
    ],
)
def test_invalid_spans_are_counted_and_the_rest_kept(collector, fields, message):
    answer = post(collector.endpoint, traces_request(span(1), span(2, **fields), span(3, **fields)))
    partial = ExportTraceServiceResponse.FromString(answer.body).partial_success
    assert (answer.status, partial.rejected_spans) == (200, 2)
    assert message in partial.error_message
    assert collector.store.find("") == [trace_id(1)]


def test_partial_success_in_json(collector):
    answer = call(collector.endpoint, "/v1/traces", as_json({"name": "no ids"}), JSON)
    assert json.loads(answer.body)["partialSuccess"]["rejectedSpans"] == "1"


def test_only_log_records_of_a_span_are_kept(collector):
    request = logs_request(log(1, {"content": "hi"}), log(1, "starting up", trace_id=b"", span_id=b""))
    partial = ExportLogsServiceResponse.FromString(
        post(collector.endpoint, request, "/v1/logs").body
    ).partial_success
    assert (partial.rejected_log_records, "belong to a span" in partial.error_message) == (1, True)
    assert [record.body for record in collector.store.read([trace_id(1)]).logs] == [{"content": "hi"}]


def test_what_cannot_be_taken_gets_its_status_and_a_reason(start):
    collector = start(max_request_bytes=10_000)
    zipped, deflated = (PROTOBUF | {"content-encoding": name} for name in ("gzip", "deflate"))
    swollen = traces_request(*(span(1, n) for n in range(1, 60)), resource={"large": "x" * 5000})
    for body, headers, status, reason in [
        (BODY[:-3], PROTOBUF, 400, "parsing"),
        (b"{", JSON, 400, "not valid OTLP JSON"),
        (as_json({"traceId": "not hex"}), JSON, 400, "not hex"),
        (BODY, zipped, 400, "not valid gzip"),
        (gzip.compress(BODY)[:-4], zipped, 400, "not valid gzip"),
        (zlib.compress(BODY)[:-4], deflated, 400, "not valid deflate"),
        (b"x" * 10_001, PROTOBUF, 413, "10,000 bytes"),
        (iter([b"x" * 10_001]), PROTOBUF, 413, "10,000 bytes"),
        (gzip.compress(bytes(10**6)), zipped, 413, "10,000 bytes"),
        (zlib.compress(bytes(10**6)), deflated, 413, "10,000 bytes"),
        (swollen.SerializeToString(), PROTOBUF, 413, "10,000 bytes"),
        (BODY, {}, 415, "Content-Type"),
        (as_json(), {"content-type": "text/plain"}, 415, "Content-Type"),
        (BODY, PROTOBUF | {"content-encoding": "br"}, 415, "gzip"),
    ]:
        answer = call(collector.endpoint, "/v1/traces", body, headers)
        binary = answer.headers["content-type"] == "application/x-protobuf"
        assert binary == (PROTOBUF.items() <= headers.items())
        assert reason in (
            Status.FromString(answer.body).message if binary else json.loads(answer.body)["message"]
        )
        assert answer.status == status
    assert collector.store.days() == []


def test_other_routes(collector):
    assert call(collector.endpoint, "/healthz").body == b"ok\n"
    assert call(collector.endpoint, "/v1/metrics", b"", PROTOBUF).status == 404
    assert call(collector.endpoint, "/").status == 404
    wrong_method = call(collector.endpoint, "/v1/traces")
    assert (wrong_method.status, wrong_method.headers["allow"]) == (405, "POST")


@pytest.mark.parametrize(("length", "status"), [(10**12, b"413"), (100, b"408")])
def test_a_body_that_never_comes_is_not_waited_for(collector, monkeypatch, length, status):
    monkeypatch.setattr(http, "_BODY_SECONDS", 0.05)
    head = "POST /v1/traces HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with socket.create_connection(("127.0.0.1", urlsplit(collector.endpoint).port), timeout=120) as client:
        client.sendall(f"{head}Content-Length: {length}\r\n\r\n{{".encode())
        assert client.makefile("rb").readline().split()[1] == status


@pytest.mark.parametrize(
    "start_of_request",
    [
        b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nLong: ",
        b"POST /v1/traces HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        b"Transfer-Encoding: chunked\r\n\r\n0\r\nLong: ",
    ],
    ids=["header", "trailer"],
)
def test_a_header_without_end_is_refused(collector, start_of_request):
    with socket.create_connection(("127.0.0.1", urlsplit(collector.endpoint).port), timeout=120) as client:
        client.sendall(start_of_request.ljust(2**16 + len(start_of_request), b"x"))
        assert client.makefile("rb").readline().split()[1] == b"400"
