"""Records one model call, whoever served it. Not public.

    with ModelCall("openai", Prompt(model="m", messages=[message("user", [text("Hello")])])) as call:
        call.reply = Reply(id="r1", messages=[message("assistant", [text("Hi")])], usage=Usage(5, 2))

`wire.chat.prompt` and `wire.chat.reply` make both from OpenAI-style dictionaries.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self
from weakref import WeakValueDictionary

from opentelemetry import context, trace
from opentelemetry.context import Context

from agenttrace.instrumentation import spans
from agenttrace.instrumentation.guard import guarded
from agenttrace.instrumentation.messages import Json
from agenttrace.model import attributes as ours
from agenttrace.model.steps import Usage

_CALL_KEY = context.create_key("agenttrace-model-call")
_CHARS_PER_TOKEN = 4


@dataclass(slots=True, kw_only=True)
class Prompt:
    model: str | None = None
    messages: Sequence[Json] = ()
    """With the system prompt first, where there is one."""
    tools: Sequence[Json] = ()
    max_tokens: int | None = None
    thinking_budget: int | None = None
    effort: str | None = None
    temperature: float | None = None
    history_id: str | None = None
    """Names earlier messages that the provider holds."""


@dataclass(slots=True, kw_only=True)
class Reply:
    id: str | None = None
    model: str | None = None
    messages: Sequence[Json] = ()
    """One for each choice, each with its `finish_reason`."""
    usage: Usage = field(default_factory=Usage)
    service_tier: str | None = None
    error: str | None = None
    """A failure that arrived inside a successful HTTP response."""
    from_cache: bool = False
    """True if the client answered from its own cache, and no model was called."""


class ModelCall:
    _open: ClassVar["WeakValueDictionary[int, ModelCall]"] = WeakValueDictionary()

    def __init__(self, provider: str | None, prompt: Prompt) -> None:
        self.reply: Reply | None = None
        self.in_flight = True
        """True until the client's function returns. A stream stays open after that."""
        self._counted: set[str] = set()
        self._ended = False
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": provider,
            "gen_ai.request.model": prompt.model,
            "gen_ai.request.max_tokens": prompt.max_tokens,
            "gen_ai.request.temperature": prompt.temperature,
            "gen_ai.request.reasoning.level": prompt.effort,
            "gen_ai.request.previous_response.id": prompt.history_id,
            ours.THINKING_BUDGET: prompt.thinking_budget,
        }
        if spans.source.redactor.content:
            attributes["gen_ai.input.messages"] = spans.content(prompt.messages)
            attributes["gen_ai.tool.definitions"] = spans.content(prompt.tools) if prompt.tools else None
        self.span = spans.start(f"chat {prompt.model or ''}".rstrip(), attributes, trace.SpanKind.CLIENT)
        self._open[self.span.get_span_context().span_id] = self

    @staticmethod
    def enclosing() -> "ModelCall | None":
        """The call on whose behalf this code runs, as when litellm uses the openai client."""
        call = context.get_value(_CALL_KEY)
        return call if isinstance(call, ModelCall) else None

    @classmethod
    def note_child(cls, parent_id: int, attributes: Mapping[str, Any]) -> None:
        """Leave to a client's own span the counts that it has, so that a plain sum of spans is right too."""
        if call := cls._open.get(parent_id):
            call._counted.update(key for key in attributes if key.startswith("gen_ai.usage."))

    def context(self) -> Context:
        return context.set_value(_CALL_KEY, self, trace.set_span_in_context(self.span))

    def __enter__(self) -> Self:
        self._token = context.attach(self.context())
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        context.detach(self._token)
        self.end(error)

    def end(self, error: BaseException | None = None, end_ns: int | None = None) -> None:
        """Only the first call counts."""
        if self._ended:
            return
        self._ended, self.in_flight = True, False
        with guarded:
            if self.reply is not None:
                self._record(self.reply)
            if error is not None:
                spans.fail(self.span, error)
        with guarded:
            self.span.end(end_ns)

    def _record(self, reply: Reply) -> None:
        reasons = [message["finish_reason"] for message in reply.messages if message.get("finish_reason")]
        attributes = {
            "gen_ai.response.id": reply.id,
            "gen_ai.response.model": reply.model,
            "gen_ai.response.finish_reasons": reasons or None,
            "openai.response.service_tier": reply.service_tier,
        }
        if reply.from_cache:
            attributes["gen_ai.operation.name"] = "fetch_response"
        else:
            attributes |= _usage_attributes(reply)
        if reply.messages and spans.wants_content(self.span):
            attributes["gen_ai.output.messages"] = spans.content(reply.messages)
        for key in self._counted:
            attributes.pop(key, None)
        self.span.set_attributes(spans.present(attributes))
        if reply.error:
            spans.mark_failed(self.span, "ProviderError", reply.error)


def _usage_attributes(reply: Reply) -> dict[str, Any]:
    usage = reply.usage
    estimate = None if usage.reasoning_tokens else usage.reasoning_estimate or _estimate(reply)
    # A zero beside visible thinking is a server's default, not a count.
    reported = None if estimate else usage.reasoning_tokens
    basis = "estimated" if estimate else "unknown" if reported is None else "reported"
    return {
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
        "gen_ai.usage.cache_write.input_tokens": usage.cache_write_tokens,
        "gen_ai.usage.reasoning.output_tokens": reported,
        ours.REASONING_ESTIMATE: estimate,
        ours.REASONING_BASIS: basis,
    }


def _estimate(reply: Reply) -> int | None:
    """From the visible thinking, which may be only a summary of it."""
    characters = 0
    for message in reply.messages:
        for part in message["parts"]:
            if part["type"] == "reasoning":
                characters += len(part["content"])
            elif part["type"] == "text":
                characters += max(part["content"].find("</think>"), 0)
    tokens = -(-characters // _CHARS_PER_TOKEN)
    return min(tokens, reply.usage.output_tokens or tokens) or None
