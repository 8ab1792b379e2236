"""Carries the current span into threads and child processes. asyncio tasks inherit it by themselves."""

import os
import subprocess
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any, Protocol

from opentelemetry import context, trace
from opentelemetry.context import Context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from agenttrace.instrumentation.guard import guarded
from agenttrace.instrumentation.patching import Patches

_W3C = TraceContextTextMapPropagator()
_POOL_METHODS = ("apply_async", "map", "map_async", "starmap", "starmap_async", "imap", "imap_unordered")
_ENV_POSITION = 10  # In Popen's arguments.


class Flushable(Protocol):
    def flush(self) -> bool: ...


Resume = Callable[[], Flushable]
"""Makes a child process record as its parent does. It must pickle."""


def context_variables() -> dict[str, str]:
    """The current span as TRACEPARENT and TRACESTATE. Empty outside any span."""
    headers: dict[str, str] = {}
    _W3C.inject(headers)
    return {name.upper(): value for name, value in headers.items()}


def install(patches: Patches, resume: Callable[[], Resume]) -> None:
    def across_processes(function: Any) -> Any:
        return _InProcess(function, context_variables(), os.getpid(), resume())

    def patch_thread_pool(module: ModuleType) -> None:
        patches.wrap(module.ThreadPoolExecutor, "submit", partial(_submit, _across_threads))

    def patch_process_pool(module: ModuleType) -> None:
        patches.wrap(module.ProcessPoolExecutor, "submit", partial(_submit, across_processes))

    def patch_pool(module: ModuleType) -> None:
        for name in _POOL_METHODS:
            patches.wrap(module.Pool, name, partial(_submit, across_processes))

    def patch_process(module: ModuleType) -> None:
        patches.wrap(module.BaseProcess, "start", partial(_start_process, across_processes))

    patches.wrap(threading.Thread, "start", _start_thread)
    patches.wrap(subprocess.Popen, "__init__", _popen)
    patches.on_import("concurrent.futures.thread", patch_thread_pool)
    patches.on_import("concurrent.futures.process", patch_process_pool)
    patches.on_import("multiprocessing.pool", patch_pool)
    patches.on_import("multiprocessing.process", patch_process)
    _adopt_parent(patches)


def _adopt_parent(patches: Patches) -> None:
    if "TRACEPARENT" in os.environ and not trace.get_current_span().get_span_context().is_valid:
        before, inherited = context.get_current(), _extracted(os.environ, context.get_current())
        context.attach(inherited)
        patches.on_undo(lambda: context.get_current() is inherited and context.attach(before))


def _extracted(variables: Mapping[str, str], base: Context) -> Context:
    return _W3C.extract(
        {name: variables[name.upper()] for name in _W3C.fields if name.upper() in variables}, base
    )


def _within(current: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
    token = context.attach(current)
    try:
        return function(*args, **kwargs)
    finally:
        context.detach(token)


def _across_threads(function: Any) -> Any:
    return partial(_within, context.get_current(), function)


@dataclass
class _InProcess:
    function: Any
    variables: dict[str, str]
    parent_pid: int
    resume: Resume

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        recording = None
        with guarded:
            if os.getpid() != self.parent_pid:
                recording = self.resume()
        try:
            return _within(_extracted(self.variables, Context()), self.function, *args, **kwargs)
        finally:
            # A worker ends without running exit handlers, and a pool may kill it as soon as it has answered.
            if recording:
                recording.flush()


def _submit(
    carry: Callable[[Any], Any], wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Even with no span: a worker must not lend a task the span under which the worker was started."""
    with guarded:
        if args:
            args = (carry(args[0]), *args[1:])
        elif "func" in kwargs:
            kwargs = kwargs | {"func": carry(kwargs["func"])}
    return wrapped(*args, **kwargs)


def _start_thread(wrapped: Any, thread: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    with guarded:
        if thread.ident is None and trace.get_current_span().get_span_context().is_valid:
            thread.run = partial(_run_once, thread, _across_threads(thread.run))
    return wrapped(*args, **kwargs)


def _run_once(thread: Any, run: Callable[[], None]) -> None:
    del thread.run  # Or the thread and its context would be kept alive by a cycle.
    run()


def _start_process(
    carry: Callable[[Any], Any], wrapped: Any, process: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    with guarded:
        if "run" not in vars(process):
            process.run = carry(partial(type(process).run, process))
    try:
        return wrapped(*args, **kwargs)
    finally:
        if isinstance(vars(process).get("run"), _InProcess):
            del process.run


def _popen(wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    with guarded:
        if len(args) <= _ENV_POSITION and (variables := context_variables()):
            given = os.environ if kwargs.get("env") is None else kwargs["env"]
            # A parent that the caller chose for this child stands.
            if given.get("TRACEPARENT") in (None, os.environ.get("TRACEPARENT")):
                kwargs = kwargs | {"env": {**given, **variables}}
    return wrapped(*args, **kwargs)
