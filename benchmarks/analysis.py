"""The offline audit's CPU time against bare decoding, and how it grows.

    python benchmarks/analysis.py [FOLDER ...]

The audit starts from an OTLP protobuf file and runs every rule. Bare decoding turns the same bytes into
one Python row for each span. Each time is the least of three. A FOLDER holds traces of your own, one
OTLP JSON request to a file.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pyarrow
import workload
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

import agenttrace
from agenttrace.otlp import trace_request_from_json
from agenttrace.settings import Settings

SPANS = {"2.3KB": 12_000, "27KB": 3_000}


def cpu_seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once() for _ in range(3))


def bare_decode(payloads: list[bytes]) -> list[tuple[object, ...]]:
    return [
        (
            span.trace_id.hex(),
            span.span_id.hex(),
            span.parent_span_id.hex(),
            span.name,
            span.start_time_unix_nano,
            span.end_time_unix_nano,
            {item.key: getattr(item.value, item.value.WhichOneof("value")) for item in span.attributes},
        )
        for payload in payloads
        for resource in ExportTraceServiceRequest.FromString(payload).resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
    ]


def encoded(spans: int, shape: workload.Shape) -> list[bytes]:
    return [request.SerializeToString() for request in workload.requests(spans, shape)]


def audit_seconds(payloads: list[bytes]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        for number, payload in enumerate(payloads):
            Path(folder, f"{number}.pb").write_bytes(payload)
        return cpu_seconds(lambda: agenttrace.audit(folder, settings=Settings()))


def against_decoding(name: str, payloads: list[bytes]) -> float:
    spans = len(bare_decode(payloads))
    bare, full = cpu_seconds(lambda: bare_decode(payloads)), audit_seconds(payloads)
    print(
        f"{name}: audit {full / spans * 1e6:.0f} µs a span, bare decoding {bare / spans * 1e6:.1f} µs: "
        f"{full / bare:.1f} times (target 15)"
    )
    return full


def recorded(path: Path) -> bytes:
    with pyarrow.input_stream(path) as file:
        return trace_request_from_json(file.read()).SerializeToString()


def main() -> None:
    for folder in sys.argv[1:]:
        against_decoding(folder, [recorded(path) for path in sorted(Path(folder).iterdir())])
    for name, shape in workload.SHAPES.items():
        full = against_decoding(name, encoded(SPANS[name], shape))
        tenth = audit_seconds(encoded(SPANS[name] // 10, shape))
        print(f"{name}: ten times the runs takes {full / tenth:.1f} times as long (target 12)")
        for grown, size in (("workers", 12), ("rounds", 10)):
            short, long = (audit_seconds(encoded(1, replace(shape, **{grown: n}))) for n in (size, 10 * size))
            print(
                f"{name}: a run of ten times the {grown} takes {long / short:.1f} times as long (target 12)"
            )


if __name__ == "__main__":
    main()
