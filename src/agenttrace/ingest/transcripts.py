"""Builds a run from a chat transcript, in which everyone is taken to have read all that came before."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from hashlib import blake2b
from itertools import islice, pairwise
from pathlib import PurePath
from typing import Any, overload

from agenttrace.ingest.messages import read_message
from agenttrace.ingest.roles import role_in_name
from agenttrace.ingest.tool_names import ANSWER_TOOLS, plain, transfer_target
from agenttrace.ingest.values import text, word
from agenttrace.model.run import Agent, Handoff, Run, Turn
from agenttrace.model.spans import Transcript
from agenttrace.model.steps import Message, ModelCall, Step, ToolCall, ToolRequest, UserMessage

_PEOPLE = {"user", "human", "customer", "client", "用户"}
_STOP_WORD = re.compile(r"\W{0,4}(?:TERMINATE|STOP|END|EXIT|FINISH)\W{0,4}")
_ASIDE = re.compile(r" ?\([^()]*\)$")


class _History(Sequence[Message]):
    """The first messages of a list, without the copy that would make a long transcript quadratic."""

    __slots__ = ("_length", "_messages")

    def __init__(self, messages: list[Message]) -> None:
        self._messages, self._length = messages, len(messages)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Message]:
        return islice(self._messages, self._length)

    @overload
    def __getitem__(self, index: int) -> Message: ...
    @overload
    def __getitem__(self, index: slice) -> list[Message]: ...
    def __getitem__(self, index: int | slice) -> Message | list[Message]:
        positions = range(self._length)
        if isinstance(index, slice):
            return [self._messages[position] for position in positions[index]]
        return self._messages[positions[index]]


def transcript_run(transcript: Transcript) -> Run:
    content = text([transcript.question, list(transcript.messages)])
    run_id = blake2b(content.encode(), digest_size=16).hexdigest()
    run = Run(
        id=run_id,
        source=transcript.source,
        trace_ids=[run_id, PurePath(transcript.source).name.lower()],
        workflow="transcript",
        is_transcript=True,
        question=transcript.question or "",
    )
    reading = _Reading(run, transcript)
    for number, raw in enumerate(transcript.messages):
        reading.read(number, raw)
    reading.finish()
    return run


class _Reading:
    def __init__(self, run: Run, transcript: Transcript) -> None:
        self.run, self.instructions = run, transcript.instructions
        self.agent_names = _agent_names(transcript)
        self.history = [Message("user", run.question)] if run.question else []
        self.system = ""
        self.read_up_to: dict[str, tuple[int, int]] = {}
        self.requests: list[tuple[ToolRequest, ModelCall]] = []
        self.waiting: list[Step] = []
        self.addressing: set[Step] = set()

    def read(self, number: int, raw: Mapping[str, Any]) -> None:
        speaker = _speaker(raw)
        name = _ASIDE.sub("", speaker)
        is_agent = name in self.agent_names
        as_said = (
            {**raw, "role": "assistant"} if is_agent and raw.get("role") not in ("tool", "function") else raw
        )
        for message in read_message({"content": "", **as_said}):
            if message.role == "tool":
                self._add_result(number, message)
            elif message.role == "system":
                self.system = self.system or message.text
            elif message.role == "assistant":
                message = replace(message, name=name)
                call = self._add_call(number, name, message)
                if "->" in speaker:
                    self.addressing.add(call)
            else:
                self.run.question = self.run.question or message.text
                self.waiting.append(self._add(UserMessage(span_id="", agent=name, text=message.text), number))
            self.history.append(message)

    def _add_call(self, number: int, name: str, message: Message) -> ModelCall:
        run = self.run
        if not run.turns or run.turns[-1].agent != name or self.waiting:
            brief = "\n\n".join(step.text for step in self.waiting)
            brief = brief or (run.turns[-1].reply if run.turns else run.question)
            run.turns.append(Turn(len(run.turns), name, _span_id(number), brief=brief))
            run.agents.setdefault(name, Agent(name, instructions=self.instructions.get(name, self.system)))
        turn = run.turns[-1]
        messages_read, steps_read = self.read_up_to.get(name, (0, 0))
        call = ModelCall(
            span_id="",
            agent=name,
            text=message.text,
            sources=run.steps[steps_read:],
            inputs=_History(self.history),
            new_inputs=self.history[messages_read:],
            tool_requests=message.tool_requests,
            reasoning=message.reasoning,
        )
        self.read_up_to[name] = len(self.history) + 1, len(run.steps)
        for step in [*self.waiting, self._add(call, number)]:
            step.turn = turn.index
            turn.steps.append(step)
        self.waiting.clear()
        if message.text or turn.reply_step is None:
            turn.reply, turn.reply_step = message.text, call
        self.requests = [*self.requests[-64:], *((request, call) for request in message.tool_requests)]
        return call

    def _add_result(self, number: int, message: Message) -> None:
        by_id = [pair for pair in self.requests if pair[0].id == message.tool_call_id]
        matches = by_id[-1:] or [pair for pair in self.requests if message.name in (None, pair[0].name)]
        request, call = matches[0] if matches else (ToolRequest(message.name or "tool"), None)
        if call:
            self.requests.remove((request, call))
        turn = self.run.turns[call.turn if call else -1] if self.run.turns else None
        tool = ToolCall(
            span_id="",
            agent=turn.agent if turn else "assistant",
            text=message.text,
            sources=[call] if call else [],
            name=request.name,
            arguments=request.arguments,
            call_id=request.id,
            is_answer=request.name in ANSWER_TOOLS,
        )
        if target := transfer_target(tool):
            tool.delegate = next((name for name in self.agent_names if plain(name) == target), None)
        self._add(tool, number)
        tool.turn = turn.index if turn else 0
        (turn.steps if turn else self.waiting).append(tool)

    def _add(self, step: Step, number: int) -> Step:
        step.span_id, step.number, step.index = _span_id(number), number, len(self.run.steps)
        self.run.steps.append(step)
        return step

    def finish(self) -> None:
        run = self.run
        for step in self.waiting if run.turns else ():
            step.turn = run.turns[-1].index
            run.turns[-1].steps.append(step)
        run.model_calls = [step for step in run.steps if isinstance(step, ModelCall)]
        run.tool_calls = [step for step in run.steps if isinstance(step, ToolCall)]
        # Where the agents are listed, a speaker who is not among them is a program, such as a code runner.
        said = [call for call in run.model_calls if call.text and not _STOP_WORD.fullmatch(call.text.strip())]
        if said := [call for call in said if call.agent in self.instructions] or said:
            run.answer, run.answer_step = said[-1].text, said[-1]
        for sender, receiver in pairwise(run.turns):
            if sender.agent != receiver.agent:
                is_brief = sender.reply_step in self.addressing or role_in_name(sender.agent) == "planner"
                words, target = sender.reply, receiver.model_calls[0]
                run.handoffs.append(
                    Handoff(
                        sender,
                        receiver,
                        "brief" if is_brief else "reply",
                        words,
                        words,
                        sender.reply_step,
                        target,
                    )
                )


def _span_id(number: int) -> str:
    return f"message-{number}"


def _speaker(raw: Mapping[str, Any]) -> str:
    return word(raw, "name", "role") or "user"


def _agent_names(transcript: Transcript) -> set[str]:
    """The speakers who are not people. Group chats record other agents' messages under the user role."""
    agents = set(transcript.instructions)
    named_users: set[str] = set()
    for raw in transcript.messages:
        name, role = _ASIDE.sub("", _speaker(raw)), (word(raw, "role") or "").lower()
        if role in ("system", "developer", "tool", "function") or name.lower() in _PEOPLE:
            continue
        (named_users if role in _PEOPLE else agents).add(name)
    is_group_chat = len(named_users) > 1 or (len(agents) > 1 and bool(transcript.question))
    return {name for name in agents if name.lower() not in _PEOPLE} | (
        named_users if is_group_chat else set()
    )
