"""Asks the judge's model, within the cache and the spend cap."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agenttrace import llm
from agenttrace.analyzers.budget import estimate_tokens
from agenttrace.analyzers.judge.verdict import Verdict, read_verdict
from agenttrace.analyzers.meter import Meter
from agenttrace.settings import Settings

DEFAULT_CONTEXT_TOKENS = 32_000
REPLY_TOKENS = 8000
"""Room for a reasoning model's thinking as well as its verdict."""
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
        self.meter = Meter(settings, max_cost)
        self.meter.check(model)
        self.context_tokens = llm.context_tokens(model) or DEFAULT_CONTEXT_TOKENS
        self.reply_tokens = llm.output_tokens(model, REPLY_TOKENS)
        self._cache = cache
        self._failures: list[str] = []

    def cached(self, question: Question) -> Verdict | None:
        if path := self._path(question):
            with suppress(OSError):
                return read_verdict(path.read_text("utf-8", "replace"))
        return None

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
            # A cache that cannot be written, or a file left half written, is only a miss next time.
            with suppress(OSError):
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                path.write_text(verdict.model_dump_json(), encoding="utf-8")
        return verdict

    def _send(self, question: Question) -> Any:
        if len(failures := self._failures) >= FAILURES_BEFORE_STOPPING:
            raise NoVerdict(f"the judge was given up after repeated failures: {failures[-1]}")
        try:
            response = self.meter.complete(
                self.model,
                [
                    {"role": "system", "content": question.instructions},
                    {"role": "user", "content": question.record},
                ],
                response_format=question.response_format,
                max_tokens=question.reply_tokens,
                temperature=0,
            )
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
