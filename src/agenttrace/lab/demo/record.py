"""Plays the story through the SDK, the stock OTLP exporter and a collector, into a store."""

from collections.abc import Sequence
from datetime import date, timedelta
from random import Random

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import SERVICE_NAME, SERVICE_VERSION, Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from requests import Session

from agenttrace.collector import private_collector
from agenttrace.instrumentation import spans
from agenttrace.lab.demo import story
from agenttrace.lab.demo.actor import Actor
from agenttrace.lab.demo.clock import Clock
from agenttrace.model.errors import AgentTraceError
from agenttrace.store import Store, open_store

SERVICE = "agenttrace-demo"
_BATCH_SPANS = 1000


class _SeededIds(IdGenerator):
    """The demo's run ids are the same every time, so that they can be quoted."""

    def __init__(self) -> None:
        self._random = Random(SERVICE)

    def generate_span_id(self) -> int:
        return self._random.getrandbits(64)

    def generate_trace_id(self) -> int:
        return self._random.getrandbits(128)


def holds_other_runs(location: str) -> bool:
    services = open_store(location, create=True).index(key=SERVICE_NAME)["key"].unique()
    return any(service != SERVICE for service in services.to_pylist())


def record(location: str, today: date) -> None:
    """Replace an earlier demo's runs, if the store has any. It must have no others."""
    if holds_other_runs(location):
        raise AgentTraceError(
            f"{location} holds runs that are not the demo's. Name another place with --store."
        )
    finished = play(story.scenes(today))
    store = open_store(location)
    # Not this week's days, to which a collector may have begun writing since the check.
    store.prune(story.first_day(today) + timedelta(story.DAYS))
    _export(finished, store)


def play(scenes: Sequence[story.Scene]) -> list[ReadableSpan]:
    clock, random = Clock(), Random(0)
    provider = TracerProvider(ALWAYS_ON, Resource.get_empty(), False, id_generator=_SeededIds())
    provider.add_span_processor(clock)
    # Not `init()`, which would also send the spans, with their real times, wherever the environment says.
    before = spans.source.provider, spans.source.redactor
    spans.source.provider, spans.source.redactor = provider, spans.policy((), content=True)
    try:
        for scene in scenes:
            clock.now_ns = int(scene.start.timestamp() * 1e9)
            clock.resource = Resource({SERVICE_NAME: SERVICE, SERVICE_VERSION: scene.version})
            Actor(scene, clock, random).perform()
    finally:
        spans.source.provider, spans.source.redactor = before
    if not clock.finished:
        raise AgentTraceError("nothing was recorded; unset OTEL_SDK_DISABLED")
    return clock.finished


def _export(finished: Sequence[ReadableSpan], store: Store) -> None:
    with private_collector(store, spans.policy((), content=True)) as collector, Session() as session:
        # Or a proxy named in the environment would be sent the loopback traffic.
        session.trust_env = False
        exporter: SpanExporter = OTLPSpanExporter(
            f"{collector.endpoint}/v1/traces", timeout=60, session=session
        )
        for start in range(0, len(finished), _BATCH_SPANS):
            if exporter.export(finished[start : start + _BATCH_SPANS]) is not SpanExportResult.SUCCESS:
                raise AgentTraceError(f"the demo's spans did not reach its collector at {collector.endpoint}")
        exporter.shutdown()
