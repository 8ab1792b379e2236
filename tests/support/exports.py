"""One small run in every format that the readers know."""

import csv
import gzip
import io
import json
import sys
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import pyarrow
import pyarrow.parquet
from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from agenttrace.ingest.formats import read_paths
from agenttrace.otlp import hex_id

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

FOLDER = Path(__file__).parents[1] / "formats" / "exports"
TRACE_ID = "0af7651916cd43dd8448eb211c80319c"


def read(data):
    """Read bytes, or a JSON value, from a file whose name says nothing of its format."""
    path = Path("input")
    path.write_bytes(data if isinstance(data, bytes) else json.dumps(data).encode())
    return read_paths([path])


def lines(documents):
    return b"".join(json.dumps(document).encode() + b"\n" for document in documents)


def framed(messages):
    return b"".join(len(message).to_bytes(4) + message for message in messages)


def otlp_span(number, **fields):
    return {"traceId": TRACE_ID, "spanId": f"{number:016x}", "name": f"span {number}", **fields}


def otlp_request(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def requests():
    """The recorded run, one span a request."""
    whole = ExportTraceServiceRequest.FromString((FOLDER / "otlp.pb").read_bytes())
    return [
        ExportTraceServiceRequest(
            resource_spans=[
                {"resource": batch.resource, "scope_spans": [{"scope": group.scope, "spans": [span]}]}
            ]
        )
        for batch in whole.resource_spans
        for group in batch.scope_spans
        for span in group.spans
    ]


def with_hex_ids(node):
    if isinstance(node, dict):
        return {
            key: hex_id(value) if key.endswith("Id") else with_hex_ids(value) for key, value in node.items()
        }
    return [with_hex_ids(item) for item in node] if isinstance(node, list) else node


def langfuse_rows():
    """MLflow's record of the run, in the documented fields of Langfuse's blob storage export."""
    rows = []
    for span in json.loads((FOLDER / "mlflow.json").read_bytes())["data"]["spans"]:
        values = {key: json.loads(value) for key, value in span["attributes"].items()}
        given, returned = values["mlflow.spanInputs"], values.get("mlflow.spanOutputs")
        row = {
            "id": hex_id(span["span_id"]),
            "trace_id": hex_id(span["trace_id"]),
            "parent_observation_id": hex_id(span["parent_span_id"] or ""),
            "type": values["mlflow.spanType"].replace("CHAT_MODEL", "GENERATION"),
            "name": span["name"],
            "start_time": _zoneless(span["start_time_unix_nano"]),
            "end_time": _zoneless(span["end_time_unix_nano"]),
            "level": "ERROR" if span["status"]["message"] else "DEFAULT",
            "status_message": span["status"]["message"],
            "input": json.dumps(given if "port" in given else {"args": [], "kwargs": given}),
            "output": json.dumps(returned),
            "provided_model_name": "",
            "model_parameters": "",
            "usage_details": {},
        }
        rows.append(row | _generation(given, returned) if row["type"] == "GENERATION" else row)
    return rows


def _generation(request, response):
    usage = response["usage"]
    cached = usage["prompt_tokens_details"]["cached_tokens"]
    reasoning = usage["completion_tokens_details"]["reasoning_tokens"]
    return {
        "input": json.dumps(request.pop("messages")),
        "output": json.dumps(response["choices"][0]["message"]),
        "provided_model_name": response["model"],
        "model_parameters": json.dumps(request),
        "usage_details": {
            "input": usage["prompt_tokens"] - cached,
            "input_cached_tokens": cached,
            "output": usage["completion_tokens"] - reasoning,
            "output_reasoning_tokens": reasoning,
            "total": usage["total_tokens"],
        },
    }


def _zoneless(ns):
    return datetime.fromtimestamp(ns / 1e9, UTC).strftime("%Y-%m-%d %H:%M:%S.%f")


def _langfuse_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows({**row, "usage_details": json.dumps(row["usage_details"])} for row in rows)
    return text.getvalue().encode()


def _langfuse_parquet(rows):
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    buckets = pyarrow.map_(pyarrow.string(), pyarrow.uint64())
    columns["usage_details"] = pyarrow.array([list(u.items()) for u in columns["usage_details"]], buckets)
    for name in ("start_time", "end_time"):
        columns[name] = [datetime.fromisoformat(moment) for moment in columns[name]]
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(columns), file)
    return file.getvalue()


def _camel_case(row):
    return {key[0] + key.title().replace("_", "")[1:]: value for key, value in row.items()}


@cache
def samples():
    """The bytes of each format, by name."""
    protobufs = [request.SerializeToString() for request in requests()]
    documents = [with_hex_ids(MessageToDict(request, use_integers_for_enums=True)) for request in requests()]
    rows = langfuse_rows()
    observations = [_camel_case(row) for row in rows]
    return {path.name: path.read_bytes() for path in sorted(FOLDER.iterdir()) if path.suffix != ".md"} | {
        "otlp.json": json.dumps(
            {"resourceSpans": [d["resourceSpans"][0] for d in documents]}, indent=1
        ).encode(),
        "otlp.jsonl": lines(documents),
        "otlp-array.json": json.dumps(documents).encode(),
        "otlp-base64.jsonl": lines(MessageToDict(r, preserving_proto_field_name=True) for r in requests()),
        "otlp.jsonl.gz": gzip.compress(lines(documents), mtime=0),
        "otlp.jsonl.zst": b"".join(zstd.compress(lines([document])) for document in documents),
        "otlp-appended.pb": b"".join(protobufs),
        "collector.pb": framed(protobufs),
        "collector-zstd.pb": framed(map(zstd.compress, protobufs)),
        "collector-native-zstd.pb": b"".join(zstd.compress(framed([message])) for message in protobufs),
        "collector-zstd-json": framed(zstd.compress(json.dumps(d).encode()) for d in documents),
        "langfuse-ui.json": json.dumps({"trace": {"name": "ferries"}, "observations": observations}).encode(),
        "langfuse-api.json": json.dumps({"data": observations, "meta": {"page": 1}}).encode(),
        "langfuse.json": b"[\n" + b",\n".join(lines(rows).splitlines()) + b"\n]\n",
        "langfuse.jsonl": lines(rows),
        "langfuse.csv": _langfuse_csv(rows),
        "langfuse.parquet": _langfuse_parquet(rows),
    }


def check_types(telemetry):
    """Everything read has its declared type, and can be written out again as UTF-8."""
    for span in telemetry.spans:
        assert span.trace_id
        assert span.span_id
        _check_texts(
            span.trace_id, span.span_id, span.name, span.status_message, span.scope, span.trace_state
        )
        _check_texts(
            *([] if span.parent_id is None else [span.parent_id]), *(i for k in span.links for i in k)
        )
        _check_counts(span.start_ns, span.end_ns, span.dropped)
        assert type(span.failed) is bool
        _check_attributes(span.attributes)
        _check_attributes(span.resource)
    for event in [*telemetry.logs, *(event for span in telemetry.spans for event in span.events)]:
        _check_texts(event.name)
        _check_counts(event.time_ns)
        _check_attributes(event.attributes)
    for log in telemetry.logs:
        _check_texts(log.trace_id, log.span_id)
        _check_value(log.body)
    for transcript in telemetry.transcripts:
        _check_texts(transcript.question or "", *transcript.instructions, *transcript.instructions.values())
        for message in transcript.messages:
            _check_attributes(message)
    for skipped in telemetry.skipped:
        assert skipped.reason
        _check_texts(skipped.source, skipped.reason)


def _check_texts(*texts):
    for text in texts:
        assert type(text) is str
        text.encode()


def _check_counts(*counts):
    assert all(type(count) is int and count >= 0 for count in counts)


def _check_attributes(attributes):
    assert type(attributes) is dict
    _check_texts(*attributes)
    for value in attributes.values():
        _check_value(value)


def _check_value(value):
    if type(value) is dict:
        _check_attributes(value)
    elif type(value) is list:
        for item in value:
            _check_value(item)
    elif value is not None and type(value) not in (int, float, bool):
        _check_texts(value)
