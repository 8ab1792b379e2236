"""The scripted model and tools of one scene."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from random import Random
from typing import TypeVar

import agenttrace
from agenttrace.analyzers.budget import estimate_tokens
from agenttrace.instrumentation.calls import ModelCall
from agenttrace.instrumentation.wire import chat
from agenttrace.lab.demo.cases import TOOLS
from agenttrace.lab.demo.clock import Clock
from agenttrace.lab.demo.script import next_line
from agenttrace.lab.demo.story import Scene
from agenttrace.lab.model import ChatMessage, Limits, Model, Reply, Task, Tool, assistant_message
from agenttrace.lab.thinking import ANSWER_TOKENS
from agenttrace.model.steps import ToolRequest

T = TypeVar("T")
_TOKENS_A_SECOND = 140


class Actor(Model):
    def __init__(self, scene: Scene, clock: Clock, random: Random) -> None:
        self._scene, self._clock, self._random = scene, clock, random

    def perform(self) -> None:
        scene, case = self._scene, self._scene.case
        task = Task(
            case.question, tools=[self._tool(name) for name in dict.fromkeys(x.tool for x in case.lookups)]
        )
        with agenttrace.run(
            scene.workflow,
            task=case.question,
            task_id=scene.task_id,
            variant=scene.variant,
            thinking_budget=scene.thinking,
        ) as run:
            answer = scene.team(task, self, Limits(scene.thinking))
            run.reply(answer)
            if scene.scored:
                run.score(float(case.gold in answer), gold=case.gold)

    def reply(
        self, messages: Sequence[ChatMessage], thinking: int, temperature: float, tools: Sequence[ChatMessage]
    ) -> Reply:
        scene, random = self._scene, self._random
        line = next_line(scene.case, scene.fault, messages)
        requests = []
        if line.lookup:
            arguments = json.dumps({"query": line.lookup.query})
            requests.append(ToolRequest(line.lookup.tool, arguments, f"call_{random.getrandbits(32):08x}"))
        message = assistant_message(line.text, requests)

        prompt = chat.prompt({"model": scene.model, "messages": list(messages), "tools": list(tools)})
        prompt.thinking_budget, prompt.max_tokens = thinking or None, thinking + ANSWER_TOKENS
        # Thinking grows more slowly than its budget, so a team uses more of one budget than a single agent.
        usual = math.sqrt(thinking) * (5 if requests else 27) * random.uniform(0.85, 1.15)
        thought = scene.thinking if line.overthinks else int(min(usual, 0.8 * thinking))
        written = prompt.max_tokens if line.cut_off else thought + _tokens(message)
        usage = {
            "prompt_tokens": _tokens([messages, tools]),
            "prompt_tokens_details": {
                "cached_tokens": _tokens([messages[:-2], tools]) if messages[2:] else 0
            },
            "completion_tokens": written,
            "completion_tokens_details": {"reasoning_tokens": written - _tokens(message)},
        }
        choice = {
            "message": message | {"reasoning_content": line.reasoning},
            "finish_reason": "length" if line.cut_off else "tool_calls" if requests else "stop",
        }
        with ModelCall("anthropic" if scene.model.startswith("claude") else "gcp.gemini", prompt) as call:
            self._clock.wait(random.uniform(0.4, 1.1) + written / _TOKENS_A_SECOND)
            call.reply = chat.reply({"model": scene.model, "choices": [choice], "usage": usage})
        return Reply(line.text, message, requests, written - _tokens(message))

    def together(self, jobs: Iterable[Callable[[], T]]) -> list[T]:
        """One after another, with the clock turned back for each."""
        start = end = self._clock.now_ns
        results = []
        for job in jobs:
            self._clock.now_ns = start
            results.append(job())
            end = max(end, self._clock.now_ns)
        self._clock.now_ns = end
        return results

    def _tool(self, name: str) -> Tool:
        lookups, fault = self._scene.case.lookups, self._scene.fault

        def look_up(query: str) -> str:
            self._clock.wait(self._random.uniform(0.1, 0.9))
            if query == lookups[-1].query and fault == "invents":
                raise TimeoutError("the backend did not answer")
            if query == lookups[-1].query and fault == "gives up":
                return "No results."
            return next(lookup.record for lookup in lookups if lookup.query == query)

        look_up.__name__, look_up.__doc__ = name, TOOLS[name]
        return agenttrace.tool(look_up)


def _tokens(value: object) -> int:
    return estimate_tokens(json.dumps(value))
