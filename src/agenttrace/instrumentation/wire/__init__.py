"""One module for each provider's JSON. Each reads a request, a response, and the events of a stream."""

from typing import Protocol

from agenttrace.instrumentation.calls import Prompt, Reply
from agenttrace.instrumentation.messages import Json


class Format(Protocol):
    def prompt(self, body: Json) -> Prompt: ...

    def reply(self, response: Json) -> Reply: ...

    def assemble(self, events: list[Json]) -> Json:
        """The response that a stream's events add up to, however few of them arrived."""
