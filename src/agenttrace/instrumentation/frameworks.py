"""Switches on each framework's own instrumentation, when the program imports the framework."""

import os
from collections.abc import Callable
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

from agenttrace.instrumentation import spans
from agenttrace.instrumentation.guard import guarded
from agenttrace.instrumentation.patching import Patches
from agenttrace.instrumentation.setup import init

Note = Callable[[str], None]


class _OpenInference(NamedTuple):
    title: str
    module: str
    """The framework's."""
    name: str
    """The instrumentor's, under `openinference.instrumentation`."""
    instrumentor: str


_OPENAI_AGENTS = _OpenInference("OpenAI Agents", "agents", "openai_agents", "OpenAIAgentsInstrumentor")
_OTHERS = (
    _OpenInference("LangChain or LangGraph", "langchain_core", "langchain", "LangChainInstrumentor"),
    _OpenInference("CrewAI", "crewai", "crewai", "CrewAIInstrumentor"),
    _OpenInference("smolagents", "smolagents", "smolagents", "SmolagentsInstrumentor"),
)

# Strands, AutoGen, Google ADK and Microsoft Agent Framework trace to the global provider by themselves.
_TRACING = {"ENABLE_INSTRUMENTATION": "true"}
_CONTENT = {
    "ENABLE_SENSITIVE_DATA": "true",
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "SPAN_ONLY",
    "OTEL_SEMCONV_STABILITY_OPT_IN": "gen_ai_latest_experimental",
}


def switch_on(patches: Patches, note: Note) -> None:
    for framework in _OTHERS:
        patches.on_import(framework.module, partial(_instrument, note, framework))
    patches.on_import(_OPENAI_AGENTS.module, partial(_openai_agents, patches, note))
    patches.on_import("pydantic_ai", _pydantic_ai)


def variables(content: bool) -> dict[str, str]:
    """The switches that frameworks read from the environment, where the user has not set them."""
    wanted = _TRACING | _CONTENT if content else _TRACING
    return {name: value for name, value in wanted.items() if name not in os.environ}


def _instrument(note: Note, framework: _OpenInference, _: ModuleType, **options: Any) -> Any:
    name = f"openinference.instrumentation.{framework.name}"
    try:
        module = import_module(name)
    except ImportError as error:
        package = name.replace(".", "-").replace("_", "-")
        is_missing = isinstance(error, ModuleNotFoundError) and name.startswith(str(error.name))
        remedy = f"install {package}" if is_missing else f"repair {package} ({error})"
        note(f"to see the agents and tools of {framework.title}, {remedy}")
        return None
    if hasattr(module, framework.instrumentor):
        return _start(getattr(module, framework.instrumentor)(), options)
    # The program imported the instrumentor first, and it is the instrumentor that imported the framework.
    return None


def _start(instrumentor: Any, options: dict[str, Any]) -> Any:
    if instrumentor.is_instrumented_by_opentelemetry:
        return None
    instrumentor.instrument(**options)

    def hand_over(**theirs: Any) -> Any:
        """An instrumentor starts only once, and the program's own options must win over ours."""
        with guarded:
            del instrumentor.instrument
            instrumentor.uninstrument()
            if provider := theirs.get("tracer_provider"):
                init(tracer_provider=provider)
        return instrumentor.instrument(**theirs)

    instrumentor.instrument = hand_over
    return instrumentor


def _openai_agents(patches: Patches, note: Note, agents: ModuleType) -> None:
    if not hasattr(agents, "set_trace_processors"):
        return  # Many programs have a package of this name.
    # Not exclusive, so that the program's traces still go where they went.
    instrumentor = _instrument(note, _OPENAI_AGENTS, agents, exclusive_processor=False)
    if instrumentor is None:
        return

    def set_processors(wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        (processors,) = (*args, *kwargs.values())
        ours = getattr(instrumentor, "_processor", None) if "instrument" in vars(instrumentor) else None
        return wrapped([*processors, ours] if ours and ours not in processors else processors)

    def set_disabled(wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if any((*args, *kwargs.values())):
            note(disabled)
        return wrapped(*args, **kwargs)

    disabled = (
        "OpenAI Agents has its tracing disabled, so its agents and tools are not recorded. "
        "To send nothing to OpenAI, call agents.set_trace_processors([]) instead."
    )
    if os.environ.get("OPENAI_AGENTS_DISABLE_TRACING", "").lower() in ("1", "true"):
        note(disabled)
    patches.wrap(agents, "set_trace_processors", set_processors)
    patches.wrap(agents, "set_tracing_disabled", set_disabled)


def _pydantic_ai(module: ModuleType) -> None:
    settings = import_module("pydantic_ai.models.instrumented").InstrumentationSettings
    module.Agent.instrument_all(settings(include_content=spans.source.redactor.content))
