"""`run`, `agent`, `tool` and `handoff`: the spans of a hand-written team."""

import inspect
from collections.abc import Callable, Iterable
from contextvars import ContextVar, Token
from typing import Any, ClassVar, Generic, TypeVar, overload

from opentelemetry import context, trace

from agenttrace.instrumentation import messages, spans
from agenttrace.instrumentation.functions import traced
from agenttrace.instrumentation.guard import guarded
from agenttrace.instrumentation.values import as_text
from agenttrace.model import attributes as ours

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")


class _Activity:
    """One open span."""

    _operation: ClassVar[str]
    _name_key: ClassVar[str]

    def __init__(self, name: str, attributes: dict[str, Any], given: object) -> None:
        self._span: trace.Span = trace.INVALID_SPAN
        self.context = context.get_current()
        with guarded:
            identity = {"gen_ai.operation.name": self._operation, self._name_key: name}
            self._span = spans.start(f"{self._operation} {name}", identity | attributes)
            if self._span.get_span_context().is_valid:
                self.context = trace.set_span_in_context(self._span)
            if given is not None and spans.wants_content(self._span):
                self._record_input(given)

    def end(self, result: object = None, error: BaseException | None = None) -> None:
        self._output(result)
        with guarded:
            if error is not None:
                spans.fail(self._span, error)
        with guarded:
            self._span.end()

    def _output(self, result: object) -> None:
        with guarded:
            if result is not None and spans.wants_content(self._span):
                self._record_output(result)

    def _record_input(self, given: object) -> None:
        if isinstance(given, _Arguments):
            # Now, while a parameter's name can still show that its value is a secret.
            redactor = spans.source.redactor
            named = {name: redactor.field(name, as_text(value)) for name, value in given.by_name().items()}
            lines = (f"{name}: {value}" for name, value in named.items())
            given = next(iter(named.values())) if len(named) == 1 else "\n".join(lines)
        self._record_message("gen_ai.input.messages", "user", given)

    def _record_output(self, result: object) -> None:
        self._record_message("gen_ai.output.messages", "assistant", result)

    def _record_message(self, key: str, role: str, value: object) -> None:
        if words := as_text(value):
            self._span.set_attribute(key, spans.content([messages.message(role, [messages.text(words)])]))


class RunHandle(_Activity):
    _operation, _name_key = "invoke_workflow", "gen_ai.workflow.name"

    @property
    def trace_id(self) -> str:
        """The run's id in reports: 32 hex digits, all zero while nothing is recording."""
        return trace.format_trace_id(self._span.get_span_context().trace_id)

    def score(self, value: float, gold: object = None) -> None:
        """Record how well the run did, and the answer that it should have given."""
        with guarded:
            self._span.set_attribute(ours.SCORE, float(value))
            if gold is not None and spans.wants_content(self._span):
                self._span.set_attribute(ours.GOLD, spans.content(gold))

    def reply(self, answer: object) -> None:
        """Record the run's final answer."""
        self._output(answer)


class AgentHandle(_Activity):
    _operation, _name_key = "invoke_agent", "gen_ai.agent.name"

    def reply(self, answer: object) -> None:
        """Record what the agent gives back."""
        self._output(answer)


class ToolHandle(_Activity):
    _operation, _name_key = "execute_tool", "gen_ai.tool.name"

    def result(self, value: object) -> None:
        """Record what the tool gives back."""
        self._output(value)

    def _record_input(self, given: object) -> None:
        arguments = given.by_name() if isinstance(given, _Arguments) else given
        self._span.set_attribute("gen_ai.tool.call.arguments", spans.content(arguments))

    def _record_output(self, result: object) -> None:
        self._span.set_attribute("gen_ai.tool.call.result", spans.content(result))


class _Arguments:
    """A call's arguments, named only if they are to be recorded."""

    def __init__(self, names: list[str], args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._names, self._args, self._kwargs = names, args, kwargs

    def by_name(self) -> dict[str, Any]:
        named = dict(zip(self._names, self._args, strict=False))
        if rest := self._args[len(self._names) :]:
            named["args"] = rest
        return {name: value for name, value in (named | self._kwargs).items() if name not in ("self", "cls")}


def _positional_names(function: Any) -> list[str]:
    try:
        parameters = inspect.signature(getattr(function, "__wrapped__", function)).parameters
    except (TypeError, ValueError):
        return []
    return [name for name, item in parameters.items() if item.kind < inspect.Parameter.VAR_POSITIONAL]


H = TypeVar("H", bound=_Activity)
_entered: ContextVar[_Activity] = ContextVar("agenttrace_entered")


class Scope(Generic[H]):
    """A decorator and a context manager, sync or async. Several tasks can use it at once."""

    def __init__(self, kind: type[H], name: str | None, attributes: dict[str, Any], given: object) -> None:
        self._kind, self._name, self._attributes, self._given = kind, name, attributes, given
        self._open: dict[_Activity, tuple[Token[Any], Token[_Activity]]] = {}

    def __call__(self, function: F) -> F:
        name = self._name or getattr(function, "__name__", "unnamed")
        names = _positional_names(function)

        def begin(args: tuple[Any, ...], kwargs: dict[str, Any]) -> H:
            given = _Arguments(names, args, kwargs) if self._given is None else self._given
            return self._kind(name, self._attributes, given)

        wrapper: F = traced(function, begin)
        return wrapper

    def __enter__(self) -> H:
        activity = self._kind(self._name or "unnamed", self._attributes, self._given)
        self._open[activity] = (context.attach(activity.context), _entered.set(activity))
        return activity

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        activity = _entered.get(None)
        if activity not in self._open:
            activity = next(reversed(self._open))
        attached, entered = self._open.pop(activity)
        try:
            _entered.reset(entered)
        except ValueError:
            pass  # A generator was finished by another task, whose context is not ours to change.
        else:
            context.detach(attached)
        activity.end(error=error)

    async def __aenter__(self) -> H:
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.__exit__(kind, error, traceback)


def _scope(kind: type[H], name: Any, attributes: dict[str, Any], given: object) -> Any:
    if callable(name) or isinstance(name, classmethod):
        return Scope(kind, None, attributes, given)(name)
    return Scope(kind, name, attributes, given)


@overload
def run(name: F, /) -> F: ...
@overload
def run(
    name: str | None = None,
    *,
    task: object = None,
    task_id: str | int | None = None,
    variant: str | None = None,
    thinking_budget: int | None = None,
) -> Scope[RunHandle]: ...
def run(
    name: Any = None,
    *,
    task: object = None,
    task_id: str | int | None = None,
    variant: str | None = None,
    thinking_budget: int | None = None,
) -> Any:
    """One piece of work by the whole team. `task` is what was asked; `task_id` pairs runs of two variants."""
    attributes = {
        ours.TASK_ID: None if task_id is None else str(task_id),
        ours.VARIANT: variant,
        ours.THINKING_BUDGET: thinking_budget,
    }
    return _scope(RunHandle, name, attributes, task)


@overload
def agent(name: F, /) -> F: ...
@overload
def agent(
    name: str | None = None, *, role: str | None = None, brief: object = None
) -> Scope[AgentHandle]: ...
def agent(name: Any = None, *, role: str | None = None, brief: object = None) -> Any:
    """One agent's turn. A decorated function's arguments are its brief, and its result is its reply."""
    return _scope(AgentHandle, name, {ours.ROLE: role}, brief)


@overload
def tool(name: F, /) -> F: ...
@overload
def tool(
    name: str | None = None, *, arguments: object = None, call_id: str | None = None
) -> Scope[ToolHandle]: ...
def tool(name: Any = None, *, arguments: object = None, call_id: str | None = None) -> Any:
    """One tool execution. `call_id` is the id under which the model asked for it."""
    return _scope(ToolHandle, name, {"gen_ai.tool.call.id": call_id}, arguments)


def handoff(to: str, text: T, keep: Iterable[object] = ()) -> T:
    """Declare that the current agent passes `text` to the agent named `to`, and return `text`.

    `keep` names the facts that must reach the receiver's prompt.
    """
    with guarded:
        span = trace.get_current_span()
        attributes: dict[str, Any] = {ours.HANDOFF_TO: to}
        if spans.wants_content(span):
            attributes[ours.HANDOFF_TEXT] = spans.content(text)
            if facts := [spans.content(str(fact)) for fact in ([keep] if isinstance(keep, str) else keep)]:
                attributes[ours.HANDOFF_KEEP] = facts
        span.add_event(ours.HANDOFF_EVENT, attributes)
    return text
