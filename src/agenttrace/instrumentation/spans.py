"""Starts and ends our spans, under the provider and the privacy policy now in force."""

import traceback
from collections.abc import Iterable
from typing import Any

from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer, TracerProvider

from agenttrace.instrumentation.guard import logger
from agenttrace.instrumentation.parents import parent_context
from agenttrace.instrumentation.values import as_text
from agenttrace.model.errors import AgentTraceError
from agenttrace.redaction import Redactor

SCOPE = "agenttrace"
# Longer values are cut, so that one span cannot make a collector refuse its whole batch.
MAX_CHARS = 4_000_000


def policy(kinds: Iterable[str] | None = None, content: bool | None = None) -> Redactor:
    """A mistake in the privacy settings must neither stop the host nor record what it meant to hide."""
    try:
        return Redactor.from_env(kinds, content=content)
    except (AgentTraceError, AttributeError, TypeError) as error:
        logger.warning("agenttrace is recording no content. %s", error)
        return Redactor.from_env((), content=False)


class _Source:
    def __init__(self) -> None:
        self.redactor = policy()
        self.provider: TracerProvider | None = None
        """None for the global one."""
        self._cached: tuple[TracerProvider, Tracer] | None = None

    def tracer(self) -> Tracer:
        provider, cached = self.provider or trace.get_tracer_provider(), self._cached
        if cached is None or cached[0] is not provider:
            self._cached = cached = (provider, provider.get_tracer(SCOPE))
        return cached[1]


source = _Source()


def start(name: str, attributes: dict[str, Any], kind: SpanKind = SpanKind.INTERNAL) -> Span:
    return source.tracer().start_span(name, parent_context(), kind, attributes=present(attributes))


def present(attributes: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in attributes.items() if value is not None}


def wants_content(span: Span) -> bool:
    return source.redactor.content and span.is_recording()


def content(value: object) -> str:
    """Redacted now, not on export, because the host's own exporters see our spans too."""
    return source.redactor.text(as_text(value))[:MAX_CHARS]


def fail(span: Span, error: BaseException) -> None:
    """Mark the span as failed, unless the error is only a way out: a closed generator, a clean exit."""
    if isinstance(error, GeneratorExit) or (isinstance(error, SystemExit) and not error.code):
        return
    kind = type(error).__name__
    details = {"exception.type": kind}
    if wants_content(span):
        summary = traceback.TracebackException.from_exception(error)
        details["exception.message"] = content(str(summary))
        details["exception.stacktrace"] = content("".join(summary.format()))
    span.add_event("exception", details)
    mark_failed(span, kind, details.get("exception.message", ""))


def mark_failed(span: Span, kind: str, message: str) -> None:
    span.set_attribute("error.type", kind)
    said = message and wants_content(span)
    span.set_status(StatusCode.ERROR, f"{kind}: {content(message)}" if said else kind)
