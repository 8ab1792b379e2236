"""Gives spans the story's times in place of the real ones, so that two weeks pass in a second."""

from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan, Span, SpanProcessor


class Clock(SpanProcessor):
    def __init__(self) -> None:
        self.now_ns = 0
        self.resource = Resource.get_empty()
        self.finished: list[ReadableSpan] = []
        self._starts: list[int] = []

    def wait(self, seconds: float) -> None:
        self.now_ns += int(seconds * 1e9)

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        self.wait(0.001)
        self._starts.append(self.now_ns)

    def on_end(self, span: ReadableSpan) -> None:
        self.wait(0.001)
        self.finished.append(
            ReadableSpan(
                span.name,
                span.context,
                span.parent,
                self.resource,
                span.attributes,
                [Event(event.name, event.attributes, self.now_ns) for event in span.events],
                kind=span.kind,
                status=span.status,
                # The demo has one thread, so the span that ends is the latest to have started.
                start_time=self._starts.pop(),
                end_time=self.now_ns,
                instrumentation_scope=span.instrumentation_scope,
            )
        )
