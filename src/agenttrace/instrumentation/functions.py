"""Wraps a function of any kind so that a span covers its real work."""

import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from typing import Any, Protocol

from opentelemetry import context
from opentelemetry.context import Context

from agenttrace.instrumentation.guard import logger

# Of a generator's items, only so many are kept as its result.
_MOST_ITEMS = 100_000


class Activity(Protocol):
    context: Context

    def end(self, result: object = None, error: BaseException | None = None) -> None: ...


Begin = Callable[[tuple[Any, ...], dict[str, Any]], Activity]


def traced(function: Any, begin: Begin) -> Any:
    """The wrapper is of the same kind as the function, since frameworks inspect what they are given."""
    if isinstance(function, staticmethod | classmethod):
        return type(function)(traced(function.__func__, begin))
    if not (inspect.isroutine(function) or isinstance(function, functools.partial)):
        logger.warning("agenttrace left %r alone: put its decorator directly on a function.", function)
        return function
    if inspect.isasyncgenfunction(function):
        wrap = _async_generator
    elif inspect.isgeneratorfunction(function):
        wrap = _generator
    else:
        wrap = _coroutine if inspect.iscoroutinefunction(function) else _plain
    return functools.wraps(function)(wrap(function, begin))


class _Inside:
    """Makes the span current while its function runs, and not while a generator is suspended."""

    def __init__(self, activity: Activity) -> None:
        self._activity = activity

    def __enter__(self) -> None:
        self._token = context.attach(self._activity.context)

    def __exit__(self, *exception: object) -> None:
        # A generator may yield from within a span of its own, which it must find again.
        self._activity.context = context.get_current()
        context.detach(self._token)


def _plain(function: Callable[..., Any], begin: Begin) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        activity = begin(args, kwargs)
        try:
            with _Inside(activity):
                result = function(*args, **kwargs)
        except BaseException as error:
            activity.end(error=error)
            raise
        if inspect.iscoroutine(result):
            return _awaited(lambda: result, activity)
        activity.end(result)
        return result

    return wrapper


def _coroutine(function: Callable[..., Any], begin: Begin) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        return await _awaited(lambda: function(*args, **kwargs), begin(args, kwargs))

    return wrapper


async def _awaited(call: Callable[[], Awaitable[Any]], activity: Activity) -> Any:
    try:
        with _Inside(activity):
            result = await call()
    except BaseException as error:
        activity.end(error=error)
        raise
    activity.end(result)
    return result


class _Items(list[Any]):
    def keep(self, item: Any) -> Any:
        if len(self) < _MOST_ITEMS:
            self.append(item)
        return item

    def result(self) -> object:
        return "".join(self) if all(isinstance(item, str) for item in self) else list(self)


def _generator(function: Callable[..., Any], begin: Begin) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        generator = function(*args, **kwargs)
        activity, items = begin(args, kwargs), _Items()
        resume, argument = generator.send, None
        while True:
            try:
                with _Inside(activity):
                    item = resume(argument)
            except StopIteration as stop:
                activity.end(items.result() if items else stop.value)
                return stop.value
            except BaseException as error:
                activity.end(items.result(), error)
                raise
            try:
                resume, argument = generator.send, (yield items.keep(item))
            except BaseException as thrown:
                resume, argument = generator.throw, thrown

    return wrapper


def _async_generator(function: Callable[..., Any], begin: Begin) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        generator = function(*args, **kwargs)
        activity, items = begin(args, kwargs), _Items()
        step = _first_step(generator)
        while True:
            try:
                with _Inside(activity):
                    item = await step
            except StopAsyncIteration:
                activity.end(items.result())
                return
            except BaseException as error:
                activity.end(items.result(), error)
                raise
            try:
                step = generator.asend((yield items.keep(item)))
            except BaseException as thrown:
                step = generator.athrow(thrown)

    return wrapper


def _first_step(generator: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    """Unseen by the event loop, which would otherwise close the generator and its wrapper at once."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)
