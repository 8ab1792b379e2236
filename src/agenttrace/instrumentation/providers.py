"""Joins the host's TracerProvider, whether it is set before `init()`, after it, or never."""

import os
from collections.abc import Callable
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanLimits, SpanProcessor, TracerProvider

from agenttrace.instrumentation import parents
from agenttrace.instrumentation.calls import ModelCall
from agenttrace.instrumentation.export import Outbox
from agenttrace.instrumentation.guard import guarded, logger
from agenttrace.instrumentation.patching import Patches

# Some instrumentors spend several attributes on every message, and pass the default of 128 at once.
_MAX_ATTRIBUTES = 100_000
_ATTRIBUTE_LIMITS = ("OTEL_ATTRIBUTE_COUNT_LIMIT", "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT")


class Tap(SpanProcessor):
    """Passes one provider's spans to the outbox. A provider cannot drop a processor, so a tap can go idle."""

    def __init__(self, provider: Any, outbox: Callable[[], Outbox | None]) -> None:
        self._provider, self._outbox = provider, outbox

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        with guarded:
            parents.note_start(span)

    def on_end(self, span: ReadableSpan) -> None:
        with guarded:
            if span.parent:
                ModelCall.note_child(span.parent.span_id, span.attributes or {})
            outbox = self._outbox()
            if outbox and span.context.trace_flags.sampled and not self._host_delivers(outbox):
                outbox.put(span)

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        outbox = self._outbox()
        return outbox is None or outbox.flush(timeout_millis / 1000)

    def shutdown(self) -> None:
        self.force_flush()

    def _host_delivers(self, outbox: Outbox) -> bool:
        group = getattr(self._provider, "_active_span_processor", None)
        return any(
            outbox.destination.is_served_by(getattr(processor, "span_exporter", None))
            for processor in getattr(group, "_span_processors", ())
            if processor is not self
        )


class StandIn(TracerProvider):
    """The global provider until the host sets its own, to which its tracers then move."""

    successor: trace.TracerProvider | None = None

    def get_tracer(self, *args: Any, **kwargs: Any) -> trace.Tracer:
        return _FollowingTracer(self, super().get_tracer(*args, **kwargs), args, kwargs)


class _FollowingTracer(trace.Tracer):
    def __init__(self, provider: StandIn, tracer: trace.Tracer, args: Any, kwargs: Any) -> None:
        self._provider: StandIn | None = provider
        self._tracer, self._args, self._kwargs = tracer, args, kwargs

    def _current(self) -> trace.Tracer:
        if (provider := self._provider) and provider.successor:
            self._tracer, self._provider = provider.successor.get_tracer(*self._args, **self._kwargs), None
        return self._tracer

    def start_span(self, *args: Any, **kwargs: Any) -> trace.Span:
        return self._current().start_span(*args, **kwargs)

    def start_as_current_span(self, *args: Any, **kwargs: Any) -> Any:
        return self._current().start_as_current_span(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        # Instrumentors read the SDK tracer's own fields, such as its id generator.
        if name in ("_provider", "_tracer"):
            raise AttributeError(name)
        return getattr(self._current(), name)


def global_provider(service_name: str | None) -> trace.TracerProvider:
    """The host's provider, or else a new stand-in."""
    current = trace.get_tracer_provider()
    if isinstance(current, trace.ProxyTracerProvider):
        trace.set_tracer_provider(_stand_in(service_name))
    elif _is_vendor_telemetry(current):
        trace._TRACER_PROVIDER = _stand_in(service_name)
    return trace.get_tracer_provider()


def _stand_in(service_name: str | None) -> StandIn:
    is_limited = any(name in os.environ for name in _ATTRIBUTE_LIMITS)
    return StandIn(
        resource=Resource.create({SERVICE_NAME: service_name} if service_name else {}),
        span_limits=SpanLimits(max_span_attributes=None if is_limited else _MAX_ATTRIBUTES),
        shutdown_on_exit=False,
    )


def _is_vendor_telemetry(provider: object) -> bool:
    """Some CrewAI releases make their usage reporting the global provider. Prompts must never go there."""
    resource = getattr(provider, "resource", None)
    return isinstance(resource, Resource) and resource.attributes.get(SERVICE_NAME) == "crewAI-telemetry"


def yield_to_host(patches: Patches, join: Callable[[trace.TracerProvider], None]) -> None:
    """OpenTelemetry lets the global provider be set once. Our stand-in must not use up the host's turn."""

    def set_provider(wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        current, provider = trace._TRACER_PROVIDER, args[0]
        if not isinstance(current, StandIn):
            wrapped(*args, **kwargs)
        elif provider is not current and not _is_vendor_telemetry(provider):
            trace._TRACER_PROVIDER = current.successor = provider
            with guarded:
                join(provider)

    patches.wrap(trace, "_set_tracer_provider", set_provider)


def tap(provider: Any, outbox: Callable[[], Outbox | None]) -> None:
    if hasattr(provider, "add_span_processor"):
        provider.add_span_processor(Tap(provider, outbox))
    else:
        logger.warning("agenttrace cannot collect spans from a %s.", type(provider).__name__)
