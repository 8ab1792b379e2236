"""Seeded multi-agent traffic in the OpenTelemetry GenAI conventions, for the benchmarks.

In each run a planner briefs its workers, each worker calls tools and reports, and the planner answers.
Prompts repeat their history. Values pass from the task to the briefs, and from tool results to the answer.
About one run in ten has a failed tool call, a cut-off reply or a brief that leaves out the budget.

    python benchmarks/workload.py STORE --spans 1000000
"""

import argparse
import random
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from itertools import accumulate, chain, islice, product, zip_longest
from typing import Any

import msgspec
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from agenttrace.store import Store, encode, open_store

WEEK_NS = 7 * 86_400 * 10**9
MONDAY_NS = int(datetime(2026, 9, 28, tzinfo=UTC).timestamp()) * 10**9
"""The start of week 2026-W40."""


@dataclass(frozen=True)
class Shape:
    workers: int
    rounds: int
    """Tool calls by each worker."""
    sentences: int
    """In a typical tool result."""
    memory: int | None = None
    """How many of its latest tool calls a worker's prompt repeats, if not all."""

    @property
    def spans_per_run(self) -> int:
        return 3 + self.workers * (3 + 2 * self.rounds)


SHAPES = {
    "2.3KB": Shape(workers=3, rounds=2, sentences=19),
    "27KB": Shape(workers=3, rounds=10, sentences=101),
}

_COMMON = """
the of and to in a is that for it as was with be by on not this are or from at which but have an they were
their one all we can has there been if more when will would who so no report quarter supplier market price
region growth customer order delivery contract review source data figure estimate account policy team result
year month demand cost revenue product service plan risk rate share survey study shows notes lists compares
expects includes reached remained rose fell between after before during under over against about new current
"""
_SYLLABLES = ["".join(sounds) for sounds in product("bcdfghklmnprstvw", "aeiou", ("", "n", "r", "st"))]
_WORKFLOWS = ("procurement", "market_research", "support_triage", "trip_planning")
_WORKERS = ("researcher", "analyst", "pricing", "compliance", "scheduler", "archivist")
_TOOLS = ("web_search", "fetch_page", "query_orders", "read_file", "lookup_supplier")
_MODELS = (("openai", "gpt-4o-mini"), ("openai", "o4-mini"), ("anthropic", "claude-sonnet-4-5"))


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


@cache
def _sentences() -> list[str]:
    """Zipf-distributed words, in enough sentences that a compressor seldom sees one twice by chance."""
    rng = random.Random(0)
    words = _COMMON.split() + ["".join(rng.choices(_SYLLABLES, k=rng.randint(2, 3))) for _ in range(20_000)]
    stream = rng.choices(
        words, cum_weights=list(accumulate(1 / rank for rank in range(1, len(words) + 1))), k=1_500_000
    )
    sentences, at = [], 0
    while at < len(stream) - 20:
        sentence = stream[at : (at := at + rng.randint(8, 20))]
        if rng.random() < 0.3:
            sentence[rng.randrange(1, len(sentence))] = (
                f"{rng.lognormvariate(5, 2):,.{rng.choice((0, 0, 1))}f}"
            )
        sentences.append(" ".join(sentence).capitalize() + ".")
    return sentences


def _message(role: str, *parts: dict[str, Any], **more: str) -> str:
    return _json({"role": role, "parts": parts, **more})


def _text(content: str) -> dict[str, Any]:
    return {"type": "text", "content": content}


class _Run:
    """Appends one run's spans, each as it ends."""

    def __init__(self, spans: Any, rng: random.Random, shape: Shape, start_ns: int) -> None:
        self.spans, self.rng, self.shape, self.now = spans, rng, shape, start_ns
        self.trace_id = rng.randbytes(16)
        self.fault = rng.choices((None, "tool", "cut", "brief"), (90, 4, 3, 3))[0]
        self.provider, self.model = rng.choice(_MODELS)
        self.session = f"session-{rng.getrandbits(48):x}"

    def prose(self, sentences: int) -> str:
        return " ".join(self.rng.choices(_sentences(), k=sentences))

    def add(
        self, span_id: bytes, parent: bytes, name: str, start_ns: int, attributes: dict[str, Any]
    ) -> Span:
        self.now += self.rng.randrange(10**5, 10**7)
        span: Span = self.spans.add(
            trace_id=self.trace_id,
            span_id=span_id,
            parent_span_id=parent,
            name=name,
            kind=Span.SPAN_KIND_CLIENT if name.startswith("chat") else Span.SPAN_KIND_INTERNAL,
            flags=256,
            start_time_unix_nano=start_ns,
            end_time_unix_nano=self.now,
        )
        for key, value in attributes.items():
            slot = span.attributes.add(key=key).value
            if isinstance(value, str):
                slot.string_value = value
            elif isinstance(value, int):
                slot.int_value = value
            else:
                slot.array_value.values.add(string_value=value[0])
        return span

    def chat(self, parent: bytes, history: list[str], parts: list[dict[str, Any]], finish: str) -> None:
        start, prompt = self.now, f"[{','.join(history)}]"
        reply = _message("assistant", *parts, finish_reason=finish)
        self.now += self.rng.randrange(4 * 10**8, 4 * 10**9)
        reasoning = 0 if self.model == "gpt-4o-mini" else self.rng.randrange(50, 900)
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": self.provider,
            "gen_ai.request.model": self.model,
            "gen_ai.request.max_tokens": 4096,
            "gen_ai.response.id": f"resp_{self.rng.getrandbits(96):x}",
            "gen_ai.response.finish_reasons": [finish],
            "gen_ai.usage.input_tokens": len(prompt) // 4,
            "gen_ai.usage.cache_read.input_tokens": len(prompt) // 8192 * 1024,
            "gen_ai.usage.output_tokens": len(reply) // 4 + reasoning,
            "gen_ai.usage.reasoning.output_tokens": reasoning,
            "gen_ai.input.messages": prompt,
            "gen_ai.output.messages": f"[{reply}]",
        }
        self.add(self.rng.randbytes(8), parent, f"chat {self.model}", start, attributes)
        history.append(_message("assistant", *parts))

    def call(self, name: str, **arguments: str) -> dict[str, Any]:
        return {
            "type": "tool_call",
            "id": f"call_{self.rng.getrandbits(64):x}",
            "name": name,
            "arguments": arguments,
        }

    def tool(
        self, span_id: bytes, parent: bytes, start: int, call: dict[str, Any], result: str, history: list[str]
    ) -> Span:
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": call["name"],
            "gen_ai.tool.call.id": call["id"],
            "gen_ai.tool.call.arguments": _json(call["arguments"]),
            "gen_ai.tool.call.result": result,
        }
        history.append(_message("tool", {"type": "tool_call_response", "id": call["id"], "response": result}))
        return self.add(span_id, parent, f"execute_tool {call['name']}", start, attributes)

    def agent(self, span_id: bytes, parent: bytes, name: str, start: int, **more: str) -> None:
        attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name, **more}
        self.add(span_id, parent, f"invoke_agent {name}", start, attributes)

    def work(self, parent: bytes, name: str, brief: str) -> str:
        rng, start, span_id = self.rng, self.now, self.rng.randbytes(8)
        history = [_instructions(name), _message("user", _text(brief))]
        found = []
        for _ in range(self.shape.rounds):
            if self.shape.memory:
                del history[2 : -2 * self.shape.memory]
            call = self.call(rng.choice(_TOOLS), query=self.prose(1))
            self.chat(span_id, history, [call], "tool_call")
            began = self.now
            self.now += rng.randrange(10**7, 10**9)
            if self.fault == "tool":
                self.fault, error = None, "TimeoutError: the service did not answer"
                span = self.tool(rng.randbytes(8), span_id, began, call, error, history)
                span.status.code, span.status.message = Status.STATUS_CODE_ERROR, error
                continue
            found.append(
                f"Quote QT-{rng.randrange(10**4, 10**5)} comes to ${rng.randrange(100, 900)}. {self.prose(1)}"
            )
            length = rng.randint(self.shape.sentences // 2, self.shape.sentences * 3 // 2)
            self.tool(rng.randbytes(8), span_id, began, call, f"{found[-1]} {self.prose(length)}", history)
        report, finish = " ".join(found[-3:]), "stop"
        if self.fault == "cut":
            self.fault, report, finish = None, report[: len(report) // 2], "length"
        self.chat(span_id, history, [_text(report)], finish)
        self.agent(span_id, parent, name, start, **{"agenttrace.role": "worker"})
        return report

    def plan(self) -> None:
        rng, start, root = self.rng, self.now, self.rng.randbytes(8)
        order = f"This is for order PO-{rng.randrange(10**5, 10**6)}."
        budget = f"The budget must not exceed ${rng.randrange(10, 99)},000."
        topics = [self.prose(2) for _ in range(self.shape.workers)]
        history = [_instructions("planner"), _message("user", _text(" ".join([*topics, order, budget])))]
        names = rng.sample(_WORKERS * -(-len(topics) // len(_WORKERS)), len(topics))
        terms = order if self.fault == "brief" else f"{order} {budget}"
        calls = [
            self.call(f"ask_{name}", task=f"{topic} {terms}")
            for name, topic in zip(names, topics, strict=True)
        ]
        self.chat(root, history, calls, "tool_call")
        reports = []
        for name, call in zip(names, calls, strict=True):
            began, span_id = self.now, rng.randbytes(8)
            reports.append(self.work(span_id, name, call["arguments"]["task"]))
            self.tool(span_id, root, began, call, reports[-1], history)
        self.chat(root, history, [_text(" ".join([order, *reports]))], "stop")
        labels = {
            "agenttrace.role": "planner",
            "gen_ai.workflow.name": rng.choice(_WORKFLOWS),
            "session.id": self.session,
        }
        self.agent(root, b"", "planner", start, **labels)


@cache
def _instructions(agent: str) -> str:
    prose = " ".join(random.Random(agent).choices(_sentences(), k=6))
    return _message("system", _text(f"You are the {agent}. {prose}"))


def requests(
    spans: int,
    shape: Shape = SHAPES["2.3KB"],
    *,
    seed: int = 0,
    since_ns: int = MONDAY_NS,
    until_ns: int = MONDAY_NS + WEEK_NS,
    batch: int = 512,
) -> Iterator[ExportTraceServiceRequest]:
    """At least `spans` spans, as whole runs whose starts are spread over the time range, in time order.

    A request holds as many whole runs as fit in `batch` spans, and at least one.
    """
    rng = random.Random(seed)
    runs, per_request = -(-spans // shape.spans_per_run), max(batch // shape.spans_per_run, 1)
    for first in range(0, runs, per_request):
        request = ExportTraceServiceRequest()
        resource = request.resource_spans.add()
        for key, value in (
            ("service.name", "agents"),
            ("service.version", "1.8.2"),
            ("telemetry.sdk.language", "python"),
        ):
            resource.resource.attributes.add(key=key).value.string_value = value
        scope = resource.scope_spans.add(scope={"name": "workload"})
        for number in range(first, min(first + per_request, runs)):
            _Run(scope.spans, rng, shape, since_ns + (until_ns - since_ns) * number // runs).plan()
        yield request


def interleaved(
    whole: Iterable[ExportTraceServiceRequest], requests_at_once: int = 8
) -> Iterator[ExportTraceServiceRequest]:
    """The same spans, with each run spread over several requests, as a busy program's exporter sends them."""
    remaining = iter(whole)
    while window := list(islice(remaining, requests_at_once)):
        runs: dict[bytes, list[Span]] = defaultdict(list)
        for request in window:
            for span in request.resource_spans[0].scope_spans[0].spans:
                runs[span.trace_id].append(span)
        mixed = filter(None, chain.from_iterable(zip_longest(*runs.values())))
        for request in window:
            origin = request.resource_spans[0]
            own = origin.scope_spans[0]
            scope_spans = {"scope": own.scope, "spans": list(islice(mixed, len(own.spans)))}
            yield ExportTraceServiceRequest(
                resource_spans=[{"resource": origin.resource, "scope_spans": [scope_spans]}]
            )


def fill(location: str, spans: int, shape: Shape = SHAPES["2.3KB"], **options: int) -> Store:
    """Add traffic to a store, and leave it as a collector would. The options are those of `requests`."""
    store = open_store(location, create=True)
    for number, request in enumerate(requests(spans, shape, **options), 1):
        store.commit([encode(request)])
        if number % 200 == 0:
            store.compact(recent_only=True)
    store.compact()
    return store


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Fill a store with traffic in week 2026-W40.")
    parser.add_argument("store")
    parser.add_argument("--spans", type=int, default=100_000)
    parser.add_argument("--shape", choices=SHAPES, default="2.3KB")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    fill(arguments.store, arguments.spans, SHAPES[arguments.shape], seed=arguments.seed)
    print(f"{arguments.spans:,} spans in {time.process_time():.0f} CPU seconds")
