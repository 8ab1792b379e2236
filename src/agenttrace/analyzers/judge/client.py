"""Asks the judge's model, within the cache and the spend cap."""

import hashlib
import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agenttrace import llm
from agenttrace.analyzers.budget import estimate_tokens
from agenttrace.analyzers.cost import Prices
from agenttrace.analyzers.judge.verdict import Verdict, read_verdict
from agenttrace.model.errors import AgentTraceError
from agenttrace.model.steps import ModelCall, Usage
from agenttrace.settings import Settings

DEFAULT_CONTEXT_TOKENS = 32_000
REPLY_TOKENS = 8000
"""Room for a reasoning model's thinking as well as its verdict."""
ESTIMATE_ERROR = 2
"""Dense text, such as ids and numbers, takes up to this many times the estimated tokens."""
FAILURES_BEFORE_STOPPING = 3


class NoVerdict(Exception):
    """The message says why a request gave nothing usable."""


@dataclass(frozen=True, slots=True)
class Question:
    instructions: str
    record: str
    response_format: dict[str, Any]
    reply_tokens: int

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.instructions + self.record + json.dumps(self.response_format))


class Client:
    def __init__(self, model: str, settings: Settings, max_cost: float | None, cache: Path | None) -> None:
        self.model = model
        self._provider, self._name = llm.provider_of(model)
        self.context_tokens = llm.context_tokens(model) or DEFAULT_CONTEXT_TOKENS
        self.cap = llm.SpendCap(max_cost)
        self._prices = Prices(settings.prices)
        if model in settings.prices:
            self._name = model
        self._cache = cache
        self._failures: list[str] = []
        if max_cost is not None and self.price(1, 1) is None:
            raise AgentTraceError(
                f"--max-cost needs the price of {model}; "
                f'add [prices."{self._name}"] to the settings, with input and output in dollars per million'
            )

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        usage = Usage(input_tokens, output_tokens)
        call = ModelCall(span_id="", agent="", model=self._name, provider=self._provider, usage=usage)
        call.start_ns = call.end_ns = time.time_ns()
        self._prices.apply(call)
        return call.cost_usd

    def highest_price(self, question: Question) -> float | None:
        return self.price(ESTIMATE_ERROR * question.tokens, question.reply_tokens)

    def cached(self, question: Question) -> Verdict | None:
        path = self._path(question)
        return read_verdict(path.read_text("utf-8", "replace")) if path and path.is_file() else None

    def ask(self, question: Question) -> Verdict:
        """Raises NoVerdict, or else PromptTooLong or ModelUnusable."""
        if verdict := self.cached(question):
            return verdict
        choice = next(iter(self._send(question).choices), None)
        verdict = read_verdict(choice.message.content or "") if choice else None
        if verdict is None:
            was_cut = choice and choice.finish_reason == "length"
            raise NoVerdict(f"the judge's reply {'was cut off' if was_cut else 'could not be read'}")
        if path := self._path(question):
            # A file that is left half written does not parse, and so is only a miss.
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(verdict.model_dump_json(), encoding="utf-8")
        return verdict

    def _send(self, question: Question) -> Any:
        if len(failures := self._failures) >= FAILURES_BEFORE_STOPPING:
            raise NoVerdict(f"the judge was given up after repeated failures: {failures[-1]}")
        highest = self.highest_price(question) or 0.0
        try:
            with self.cap.hold(highest):
                response = llm.complete(
                    self.model,
                    [
                        {"role": "system", "content": question.instructions},
                        {"role": "user", "content": question.record},
                    ],
                    response_format=question.response_format,
                    max_tokens=question.reply_tokens,
                    temperature=0,
                )
                usage = getattr(response, "usage", None)
                counted = usage and usage.prompt_tokens
                cost = self.price(usage.prompt_tokens, usage.completion_tokens) if usage and counted else None
                self.cap.add(highest if cost is None else cost)
        except llm.CapReached as error:
            raise NoVerdict("the judge's next request could have passed --max-cost; raise it") from error
        except (llm.PromptTooLong, llm.ModelUnusable):
            raise
        except llm.ModelError as error:
            self._failures.append(str(error))
            raise NoVerdict(f"the judge's request failed: {error}") from error
        self._failures = []
        return response

    def _path(self, question: Question) -> Path | None:
        content = json.dumps([self.model, question.instructions, question.record, question.response_format])
        return self._cache and self._cache / f"{hashlib.sha256(content.encode()).hexdigest()}.json"
