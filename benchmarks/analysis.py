"""The offline audit's CPU time against bare decoding, and how it grows.

    python benchmarks/analysis.py [FOLDER ...]

The audit starts from an OTLP protobuf file and runs every rule. Bare decoding turns the same bytes into
one Python row for each span. Each time is the least of three; for the workload, each is on new text, so
that no cache holds more than it would in a long audit. A FOLDER holds traces of your own, one OTLP JSON
request to a file.
"""

import gc
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import pyarrow
import workload
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

import agenttrace
from agenttrace.otlp import trace_request_from_json
from agenttrace.settings import Settings

SPANS = {"2.3KB": 12_000, "27KB": 3_000}
REPEATS = 3
_seeds = count()


Payloads = list[bytes]


def cpu_seconds(work: Callable[[], object]) -> float:
    gc.collect()
    start = time.process_time()
    work()
    return time.process_time() - start


def bare_decode(payloads: Payloads) -> list[tuple[object, ...]]:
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


def samples(spans: int, shape: workload.Shape) -> list[Payloads]:
    return [
        [request.SerializeToString() for request in workload.requests(spans, shape, seed=next(_seeds))]
        for _ in range(REPEATS)
    ]


def audit_seconds(samples: list[Payloads]) -> float:
    def once(payloads: Payloads) -> float:
        with tempfile.TemporaryDirectory() as folder:
            for number, payload in enumerate(payloads):
                Path(folder, f"{number}.pb").write_bytes(payload)
            return cpu_seconds(lambda: agenttrace.audit(folder, settings=Settings()))

    return min(map(once, samples))


def against_decoding(name: str, samples: list[Payloads]) -> float:
    spans = len(bare_decode(samples[0]))
    bare, full = min(cpu_seconds(partial(bare_decode, sample)) for sample in samples), audit_seconds(samples)
    print(
        f"{name}: audit {full / spans * 1e6:.0f} µs a span, bare decoding {bare / spans * 1e6:.1f} µs: "
        f"{full / bare:.1f} times (target 15)"
    )
    return full


def growth(name: str, shape: workload.Shape, grown: str, size: int) -> None:
    short, long = (samples(1, replace(shape, **{grown: n})) for n in (size, 10 * size))
    time_ratio = audit_seconds(long) / audit_seconds(short)
    byte_ratio = len(long[0][0]) / len(short[0][0])
    print(
        f"{name}: a run of ten times the {grown} has {byte_ratio:.0f} times the bytes, "
        f"and takes {time_ratio:.1f} times as long (target 12)"
    )


def recorded(path: Path) -> bytes:
    with pyarrow.input_stream(path) as file:
        return trace_request_from_json(file.read()).SerializeToString()


def main() -> None:
    for folder in sys.argv[1:]:
        against_decoding(folder, [[recorded(path) for path in sorted(Path(folder).iterdir())]] * REPEATS)
    for name, shape in workload.SHAPES.items():
        full = against_decoding(name, samples(SPANS[name], shape))
        tenth = audit_seconds(samples(SPANS[name] // 10, shape))
        print(f"{name}: ten times the runs takes {full / tenth:.1f} times as long (target 12)")
        growth(name, shape, "workers", 12)
        growth(f"{name}, prompts of steady size", replace(shape, memory=shape.rounds // 2), "rounds", 30)
        growth(f"{name}, prompts that keep growing", shape, "rounds", 10)


if __name__ == "__main__":
    main()
