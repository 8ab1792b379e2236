"""The stock OpenTelemetry exporters against `agenttrace serve`."""

import datetime
import ipaddress
import re
from pathlib import Path

import grpc
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from opentelemetry.exporter.otlp.proto.grpc.log_exporter import OTLPLogExporter as GrpcLogs
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcSpans
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter as HttpLogs
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpSpans
from opentelemetry.proto.collector.trace.v1.trace_service_pb2_grpc import TraceServiceStub
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from agenttrace.redaction import Redactor
from agenttrace.store import Store, open_store

from support.collectors import Serve, post
from support.requests import everything, log, logs_request, span, traces_request

SECRET = "sk-" + "a1b2c3d4" * 4
TEXT = f"Write to ana@example.com with the key {SECRET}"
transports = pytest.mark.parametrize("transport", ["http", "grpc"])


def record(collector, transport, text="hello"):
    """Sends a span and a log record, and returns their trace id."""
    if transport == "http":
        spans, logs = HttpSpans(f"{collector.endpoint}/v1/traces"), HttpLogs(f"{collector.endpoint}/v1/logs")
    else:
        spans, logs = GrpcSpans(collector.grpc_endpoint), GrpcLogs(collector.grpc_endpoint)
    tracing, logging = TracerProvider(), LoggerProvider()
    tracing.add_span_processor(SimpleSpanProcessor(spans))
    logging.add_log_record_processor(SimpleLogRecordProcessor(logs))
    with tracing.get_tracer("tests").start_as_current_span("chat", attributes={"prompt": text}) as current:
        logging.get_logger("tests").emit(event_name="gen_ai.user.message", body={"content": text})
    tracing.shutdown()
    logging.shutdown()
    return f"{current.get_span_context().trace_id:032x}"


def write_certificate():
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "tests")])
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    day = datetime.timedelta(days=1)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem = serialization.Encoding.PEM
    Path("cert.pem").write_bytes(
        certificate.add_extension(address, False).sign(key, hashes.SHA256()).public_bytes(pem)
    )
    Path("key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )


@transports
@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_spans_and_messages_arrive_with_secrets_redacted(start, monkeypatch, transport, compression):
    if compression != "none":
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_COMPRESSION", compression)
    collector = start(grpc_port=0)
    telemetry = collector.store.read([record(collector, transport, TEXT)])
    [stored], [message] = telemetry.spans, telemetry.logs
    assert re.fullmatch(r"Write to ana@example.com with the key \[secret:\w+]", stored.attributes["prompt"])
    assert (message.span_id, message.name) == (stored.span_id, "gen_ai.user.message")
    assert message.body == {"content": stored.attributes["prompt"]}


@transports
def test_an_exporter_retries_after_a_failed_write(start, monkeypatch, transport):
    commit = Store.commit

    def fail_once(store, batches):
        monkeypatch.setattr(Store, "commit", commit)
        raise OSError("No space left on device")

    collector = start(grpc_port=0)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "60")
    monkeypatch.setattr(Store, "commit", fail_once)
    assert len(collector.store.read([record(collector, transport)]).logs) == 1
    assert Store.commit is commit


def test_tls_a_token_and_redaction_under_the_deployments_key(monkeypatch):
    write_certificate()
    # Where the second is set, the HTTP exporter lets it override the first.
    for variable in ("OTEL_EXPORTER_OTLP_CERTIFICATE", "REQUESTS_CA_BUNDLE"):
        monkeypatch.setenv(variable, "cert.pem")
    options = "--tls-cert", "cert.pem", "--tls-key", "key.pem", "--redact", "email"
    with Serve(
        "store", *options, env={"AGENTTRACE_TOKEN": "t0ken", "AGENTTRACE_REDACT_KEY": "ours"}
    ) as serve:
        assert serve.endpoint.startswith("https://")
        assert "t0ken" not in serve.banner
        for transport in ("http", "grpc"):
            record(serve, transport)
        assert open_store("store").days() == []
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer%20t0ken")
        for transport in ("http", "grpc"):
            record(serve, transport, TEXT)
        assert serve.kill().count("send the collector's token") == 4
    expected = Redactor(["email"], key="ours").text(TEXT)
    assert "ana@" not in expected
    assert [each.attributes["prompt"] for each in everything(open_store("store")).spans] == [expected] * 2


def test_content_free_mode_keeps_usage_and_no_text():
    attributes = {"gen_ai.input.messages": "private", "gen_ai.usage.input_tokens": 7}
    with Serve("store", "--no-content", "--no-grpc", "--max-request-mib", "1") as serve:
        assert serve.grpc_endpoint is None
        post(serve.endpoint, traces_request(span(1, attributes=attributes)))
        post(serve.endpoint, logs_request(log(1, "private")), "/v1/logs")
        assert post(serve.endpoint, traces_request(span(2, name="x" * 2**20))).status == 413
    telemetry = everything(open_store("store"))
    assert telemetry.spans[0].attributes == {"gen_ai.usage.input_tokens": 7}
    assert "private" not in repr(telemetry)


def test_grpc_status_codes(start):
    collector = start(grpc_port=0, token="t0ken", max_request_bytes=6 * 2**20)
    signed = [("authorization", "Bearer t0ken")]
    with grpc.insecure_channel(collector.grpc_endpoint.removeprefix("http://")) as channel:
        export = TraceServiceStub(channel).Export
        raw = channel.unary_unary("/opentelemetry.proto.collector.trace.v1.TraceService/Export")
        over_the_library_default = traces_request(span(1, name="x " * 5 * 2**19), span(2, span_id=b""))
        assert export(over_the_library_default, metadata=signed).partial_success.rejected_spans == 1
        attempts = {
            grpc.StatusCode.UNAUTHENTICATED: export.future(traces_request(span(3))),
            grpc.StatusCode.INVALID_ARGUMENT: raw.future(b"\xff", metadata=signed),
            grpc.StatusCode.RESOURCE_EXHAUSTED: raw.future(
                bytes(7 * 2**20), metadata=signed, compression=grpc.Compression.Gzip
            ),
        }
        assert [attempt.code() for attempt in attempts.values()] == list(attempts)
    assert len(collector.store.find("")) == 1
