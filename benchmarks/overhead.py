"""What recording costs the calling thread, against a bare SDK span with the same attributes.

    python benchmarks/overhead.py

Each figure is the time added to the same call. The bare span is given its attributes ready-made, while ours
builds, serialises and redacts them; "bare + JSON" serialises its messages too, as any instrumentor must. The
openai client's transport is replaced by a canned response, so that the difference is not lost in noise.
Delivery, which is another thread's work, is left out on both sides.
"""

import json
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
import openai
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider

import agenttrace
from agenttrace.instrumentation.export import Outbox

Call = Callable[[], object]

ROUNDS, CALLS = 40, 100
SENTENCE = "The 16:45 from Ghent reaches Brussels at 17:20, and a return costs 21.40 euros. "
COMPLETION = {
    "id": "chat-1",
    "model": "gpt-5-mini",
    "choices": [{"message": {"role": "assistant", "content": SENTENCE * 4}, "finish_reason": "stop"}],
    "usage": {
        "prompt_tokens": 500,
        "completion_tokens": 200,
        "prompt_tokens_details": {"cached_tokens": 128},
        "completion_tokens_details": {"reasoning_tokens": 120},
    },
}


class Latest(SpanProcessor):
    def __init__(self) -> None:
        self.spans: deque[ReadableSpan] = deque(maxlen=1)

    def on_end(self, span: ReadableSpan) -> None:
        self.spans.append(span)


class CannedClient(openai.OpenAI):
    response = httpx2.Response(200, content=json.dumps(COMPLETION), request=httpx2.Request("POST", "/"))

    def request(self, cast_to: Any, options: Any, **_: Any) -> Any:
        return self._process_response(
            cast_to=httpx2.Response, options=options, response=self.response, stream=False, stream_cls=None
        )


def microseconds(*calls: Call) -> list[float]:
    """Each one's best round of thread CPU time. Rounds alternate, so that all meet the same machine."""
    best = [float("inf")] * len(calls)
    for _ in range(ROUNDS):
        for index, call in enumerate(calls):
            start = time.thread_time()
            for _ in range(CALLS):
                call()
            best[index] = min(best[index], (time.thread_time() - start) / CALLS * 1e6)
    return best


def cases() -> dict[str, tuple[Call, Call]]:
    """Each call as it is without us, and with us."""

    def answer(question: str) -> str:
        return SENTENCE * 4

    client, original = (
        CannedClient(api_key="unused"),
        vars(openai._base_client.SyncAPIClient)["post"].__wrapped__,
    )

    def model_call(messages: int) -> tuple[Call, Call]:
        history = [{"role": ("user", "assistant")[n % 2], "content": SENTENCE * 6} for n in range(messages)]
        body = {"model": "gpt-5-mini", "messages": history, "reasoning_effort": "low", "max_tokens": 2048}
        options = {"cast_to": object, "body": body}
        return partial(original, client, "/chat/completions", **options), lambda: client.post(
            "/chat/completions", **options
        )

    return {
        "tool": (partial(answer, SENTENCE), partial(agenttrace.tool(answer), SENTENCE)),
        "agent": (partial(answer, SENTENCE), partial(agenttrace.agent(answer), SENTENCE)),
        "model call, 4 messages": model_call(4),
        "model call, 40 messages": model_call(40),
    }


def main() -> None:
    ours, bare, latest = TracerProvider(), TracerProvider(), Latest()
    ours.add_span_processor(latest)
    bare.add_span_processor(Latest())
    tracer = bare.get_tracer("bare")
    Outbox._deliver = lambda self, batch: None  # type: ignore[method-assign]
    Outbox.flush = lambda self, *args, **kwargs: True  # type: ignore[method-assign]

    def bare_span(
        span: ReadableSpan, attributes: dict[str, Any], plain: Call, content: dict[str, Any]
    ) -> None:
        built = (
            attributes | {key: json.dumps(value) for key, value in content.items()} if content else attributes
        )
        with tracer.start_as_current_span(span.name, kind=span.kind, attributes=built):
            plain()

    print(f"{'':<26}{'bytes':>7}{'ours µs':>9}{'bare µs':>9}{'ratio':>7}{'bare + JSON µs':>16}{'ratio':>7}")
    with TemporaryDirectory() as store, agenttrace.init(store=store, tracer_provider=ours):
        for name, (plain, wrapped) in cases().items():
            wrapped()
            attributes = dict(latest.spans[0].attributes or {})
            content = {key: json.loads(str(value)) for key, value in attributes.items() if "messages" in key}
            around = partial(bare_span, latest.spans[0], attributes, plain)
            without, *times = microseconds(plain, wrapped, partial(around, {}), partial(around, content))
            cost, floor, serialised = (each - without for each in times)
            size = sum(len(str(value)) for value in attributes.values())
            print(
                f"{name:<26}{size:>7,}{cost:>9.1f}{floor:>9.1f}{cost / floor:>7.2f}"
                f"{serialised:>16.1f}{cost / serialised:>7.2f}"
            )


if __name__ == "__main__":
    main()
