"""Finds a parent among spans that their instrumentor starts without making them current.

LangChain's callbacks work that way. Left alone, our span of a model call would be a trace of its own, and the
call would be counted twice.
"""

from contextvars import ContextVar
from types import ModuleType
from typing import Any, cast

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import Span

from agenttrace.instrumentation.patching import Patches

_DETACHED_SCOPES = frozenset({"openinference.instrumentation.langchain"})
_MOST_OPEN = 64
_started: ContextVar[tuple[Span, ...]] = ContextVar("agenttrace_detached", default=())
_collected: ContextVar[list[Span] | None] = ContextVar("agenttrace_collected", default=None)


def install(patches: Patches) -> None:
    def patch(module: ModuleType) -> None:
        for name in ("on_chat_model_start", "on_llm_start", "on_tool_start"):
            patches.wrap(module.AsyncCallbackManager, name, _bring_back)

    patches.on_import("langchain_core.callbacks.manager", patch)


async def _bring_back(wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Async callbacks start their spans in a copy of the caller's context."""
    found: list[Span] = []
    token = _collected.set(found)
    try:
        return await wrapped(*args, **kwargs)
    finally:
        _collected.reset(token)
        for span in found:
            note_start(span)


def note_start(span: Span) -> None:
    if span.instrumentation_scope and span.instrumentation_scope.name in _DETACHED_SCOPES:
        if (found := _collected.get()) is not None:
            found.append(span)
        else:
            still_open = [earlier for earlier in _started.get() if earlier.is_recording()]
            _started.set((*still_open[-_MOST_OPEN:], span))


def parent_context() -> Context | None:
    """A context with the innermost such span, if it began after the current span did."""
    for span in reversed(_started.get()):
        if span.is_recording():
            current_ns = getattr(trace.get_current_span(), "start_time", 0)
            return trace.set_span_in_context(span) if cast(int, span.start_time) >= current_ns else None
    return None
