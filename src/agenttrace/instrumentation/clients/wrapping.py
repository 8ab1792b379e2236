"""Runs a client's function inside a model call's span."""

from collections.abc import Awaitable, Callable
from typing import Any

from opentelemetry import context

from agenttrace.instrumentation.calls import ModelCall
from agenttrace.instrumentation.guard import guarded
from agenttrace.instrumentation.patching import Wrapper

Begin = Callable[[Any, tuple[Any, ...], dict[str, Any]], ModelCall | None]
"""Starts the call, if these arguments are one."""
Settle = Callable[[ModelCall, Any], Any]
"""Ends the call, or leaves it to a stream. Returns the result, or a stand-in for a stream."""


class _InFlight:
    """Makes the call current. Only an error ends it here, since a result may be a stream."""

    def __init__(self, call: ModelCall) -> None:
        self._call = call

    def __enter__(self) -> None:
        self._token = context.attach(self._call.context())

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        context.detach(self._token)
        if error is not None:
            self._call.end(error)


def recorder(begin: Begin, settle: Settle, *, is_async: bool) -> Wrapper:
    def started(instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> ModelCall | None:
        with guarded:
            outer = ModelCall.enclosing()
            if not (outer and outer.in_flight):
                return begin(instance, args, kwargs)
        return None

    def settled(call: ModelCall, result: Any) -> Any:
        call.in_flight = False
        with guarded:
            return settle(call, result)
        call.end()
        return result

    def wrapper(wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if (call := started(instance, args, kwargs)) is None:
            return wrapped(*args, **kwargs)
        with _InFlight(call):
            result = wrapped(*args, **kwargs)
        return settled(call, result)

    async def async_wrapper(
        wrapped: Callable[..., Awaitable[Any]], instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        if (call := started(instance, args, kwargs)) is None:
            return await wrapped(*args, **kwargs)
        with _InFlight(call):
            result = await wrapped(*args, **kwargs)
        return settled(call, result)

    return async_wrapper if is_async else wrapper


def argument(args: tuple[Any, ...], kwargs: dict[str, Any], position: int, name: str) -> Any:
    return args[position] if len(args) > position else kwargs.get(name)
