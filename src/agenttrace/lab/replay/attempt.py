"""One pass over the calls downstream of a patch, feeding each new output into the prompts after it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import networkx as nx

from agenttrace.lab.model import MAX_TOOL_ROUNDS, ChatMessage, Reply
from agenttrace.lab.replay.patch import Patch
from agenttrace.lab.replay.prompt import Rewrites, arguments_of, chat_messages
from agenttrace.model.errors import AgentTraceError
from agenttrace.model.findings import excerpt
from agenttrace.model.run import Run, Turn
from agenttrace.model.steps import ModelCall, Step, ToolCall, ToolRequest

Send = Callable[[ModelCall, Sequence[ChatMessage]], Reply]


class Stopped(Exception):
    """The replay has left the recorded run. The message says how."""


@dataclass(frozen=True, slots=True)
class Route:
    """The recorded calls that carry a patch to the answer, in order. The last one gives the answer."""

    run: Run
    patch: Patch
    calls: Sequence[ModelCall]


def route(run: Run, patch: Patch) -> Route:
    flow: nx.DiGraph[Step] = nx.DiGraph((source, step) for step in run.steps for source in step.sources)
    flow.add_node(patch.target)
    reached = {patch.target, *nx.descendants(flow, patch.target)}
    last = run.answer_step
    if isinstance(last, ToolCall):
        last = max(_authors(last), key=lambda call: call.index, default=None)
    if not isinstance(last, ModelCall) or last not in reached:
        raise AgentTraceError(
            f"the trace shows no way from the prompt of {patch.target.agent} to the run's answer, "
            "so changing that prompt could not change the answer"
        )
    calls = [call for call in run.model_calls if call in reached and call.index <= last.index]
    for call in calls:
        if call.input_gap or not call.inputs:
            reason = call.input_gap or "its messages are missing"
            raise AgentTraceError(f"step {call.number} ({call.agent}) cannot be replayed: {reason}")
    return Route(run, patch, calls)


class Attempt:
    def __init__(self, route: Route, send: Send, patched: bool) -> None:
        self._route, self._run, self._send = route, route.run, send
        self._rewrites = Rewrites()
        self._changed: dict[ModelCall, list[tuple[str, str]]] = {}
        self._ended_early: dict[Turn, str] = {}
        if patched:
            self._rewrites.add(route.patch.old, route.patch.new)

    def answer(self) -> str:
        words = ""
        for call in self._route.calls:
            early = [
                self._ended_early[turn] for turn in self._turns_around(call) if turn in self._ended_early
            ]
            words = early[0] if early else self._replay(call)
        return words

    def _replay(self, call: ModelCall) -> str:
        self._check_fed(call)
        messages = chat_messages(call.inputs, self._rewrites)
        for _ in range(MAX_TOOL_ROUNDS):
            reply = self._send(call, messages)
            if self._keeps_course(call.tool_requests, reply.tool_requests):
                return self._feed_forward(call, reply)
            if not reply.tool_requests or all(self._is_answer(request) for request in reply.tool_requests):
                return self._end_turn(call, self._words(reply))
            messages += [reply.message, *(self._recorded_result(call, r) for r in reply.tool_requests)]
        raise Stopped(f"{call.agent} kept asking for tools")

    def _check_fed(self, call: ModelCall) -> None:
        for author in _authors(call):
            changes = self._changed.get(author, ())
            followed = [self._rewrites.follow(old, new, author, call) for old, new in changes]
            if followed and not any(followed) and author.turn != call.turn:
                raise Stopped(
                    f"the program reworked the words of {author.agent} before {call.agent} read them, "
                    "so new ones cannot be put in their place"
                )

    def _keeps_course(self, recorded: Sequence[ToolRequest], asked: Sequence[ToolRequest]) -> bool:
        """Whether the same tools are asked for. Those that only carry words may carry new ones."""
        return len(recorded) == len(asked) and all(
            old.name == new.name
            and (self._carries_words(old) or arguments_of(old.arguments) == arguments_of(new.arguments))
            for old, new in zip(_sorted(recorded), _sorted(asked), strict=True)
        )

    def _feed_forward(self, call: ModelCall, reply: Reply) -> str:
        self._note(call, call.text, reply.text)
        for old, new in zip(_sorted(call.tool_requests), _sorted(reply.tool_requests), strict=True):
            now = arguments_of(new.arguments)
            for name, before in arguments_of(old.arguments).items():
                if self._carries_words(old) and isinstance(before, str):
                    self._note(call, before, str(now.get(name, "")))
        return self._words(reply)

    def _end_turn(self, call: ModelCall, words: str) -> str:
        """The agent answered where it had gone on to use tools, so the rest of its turn falls away."""
        turn = self._run.turns[call.turn]
        if not turn.reply.strip():
            raise Stopped(f"{call.agent} answered where the recorded run passed the work on")
        self._ended_early[turn] = words
        self._note(turn.model_calls[-1], turn.reply, words)
        return words

    def _note(self, author: ModelCall, old: str, new: str) -> None:
        self._rewrites.add(old, new, author)
        if old.strip() and old.strip() != new.strip():
            self._changed.setdefault(author, []).append((old, new))

    def _recorded_result(self, call: ModelCall, request: ToolRequest) -> ChatMessage:
        wanted = arguments_of(request.arguments)
        for tool in self._tools_named(request):
            if tool.is_work and (tool.text or tool.error) and arguments_of(tool.arguments) == wanted:
                return {"role": "tool", "tool_call_id": request.id, "content": tool.text or tool.error}
        asked = f"{request.name}({excerpt(request.arguments, limit=80)})"
        raise Stopped(f"{call.agent} asked for {asked}, which has no recorded result; no tool is ever run")

    def _words(self, reply: Reply) -> str:
        answers = [arguments_of(r.arguments) for r in reply.tool_requests if self._is_answer(r)]
        return "\n".join(str(value) for answer in answers for value in answer.values()) or reply.text

    def _tools_named(self, request: ToolRequest) -> list[ToolCall]:
        return [tool for tool in self._run.tool_calls if tool.name == request.name]

    def _carries_words(self, request: ToolRequest) -> bool:
        return any(not tool.is_work for tool in self._tools_named(request))

    def _is_answer(self, request: ToolRequest) -> bool:
        return any(tool.is_answer for tool in self._tools_named(request))

    def _turns_around(self, call: ModelCall) -> Iterator[Turn]:
        turn: Turn | None = self._run.turns[call.turn]
        while turn:
            yield turn
            turn = turn.parent


def _authors(step: Step) -> set[ModelCall]:
    """The model calls whose words reached `step`, directly or through tools that only carry words."""
    authors, seen, waiting = set(), {step}, list(step.sources)
    while waiting:
        source = waiting.pop()
        if isinstance(source, ModelCall):
            authors.add(source)
        elif isinstance(source, ToolCall) and not source.is_work and source not in seen:
            seen.add(source)
            waiting += source.sources
    return authors


def _sorted(requests: Sequence[ToolRequest]) -> list[ToolRequest]:
    return sorted(requests, key=lambda request: request.name)
