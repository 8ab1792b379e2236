"""Writes small GenAI traces for tests, and reads them through the real ingest.

    trace = Trace()
    with trace.agent("lead", "When does it sail?") as lead:
        with lead.delegate("scout", "Find the departure time.") as scout:
            scout.tool("timetable", {"day": "Sat"}, "Departs 09:40.")
            scout.say("It sails at 09:40.")
        lead.say("09:40")
    trace.run(), trace.result(), trace.findings("handoff-loss"), trace.write("trace.json")

Every step takes one second unless told otherwise. Set `trace.now` back to make work parallel.
"""

import json
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from agenttrace.analyzers.analysis import Analyzer
from agenttrace.ingest.runs import build_runs
from agenttrace.model.spans import Span, Telemetry
from agenttrace.settings import Settings

EPOCH = 1_790_000_000
_ids = count(1)
_SHORT_NAMES = {
    "model": "gen_ai.request.model",
    "input_tokens": "gen_ai.usage.input_tokens",
    "output_tokens": "gen_ai.usage.output_tokens",
    "cached_tokens": "gen_ai.usage.cache_read.input_tokens",
    "reasoning_tokens": "gen_ai.usage.reasoning.output_tokens",
    "budget": "agenttrace.budget.thinking_tokens",
    "effort": "gen_ai.request.reasoning.level",
    "max_tokens": "gen_ai.request.max_tokens",
    "finish": "gen_ai.response.finish_reasons",
    "role": "agenttrace.role",
    "task_id": "agenttrace.task.id",
    "variant": "agenttrace.variant",
    "score": "agenttrace.score",
    "gold": "agenttrace.gold",
}


def message(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


class Trace:
    def __init__(self, workflow="team", *, content=True, start=EPOCH, resource=None, **attributes):
        self.id = f"{next(_ids) * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128:032x}"
        self.now, self.content, self.resource, self.spans = start, content, resource or {}, []
        self.root = self.open(
            "invoke_workflow", workflow, None, {"gen_ai.workflow.name": workflow, **attributes}
        )

    def open(self, operation, subject, parent, attributes):
        values = {_SHORT_NAMES.get(key, key): value for key, value in attributes.items() if value is not None}
        values["gen_ai.operation.name"] = operation
        now = int(self.now * 1e9)
        span = Span(
            self.id,
            f"{next(_ids):016x}",
            parent and parent.span_id,
            f"{operation} {subject}",
            now,
            now,
            values,
        )
        span.resource = self.resource
        self.spans.append(span)
        return span

    def close(self, span, seconds=0, error=None):
        self.now += seconds
        span.end_ns = int(self.now * 1e9)
        span.failed, span.status_message = error is not None, error or ""
        self.root.end_ns = max(self.root.end_ns, span.end_ns)
        return span

    @contextmanager
    def agent(self, name, brief, *, system=None, parent=None, **attributes):
        span = self.open("invoke_agent", name, parent or self.root, {"gen_ai.agent.name": name, **attributes})
        yield Speaker(self, span, [*([message("system", system)] if system else []), message("user", brief)])
        self.close(span)

    def run(self, settings=None):
        settings = settings or Settings()
        (run,) = build_runs(Telemetry(spans=list(self.spans)), settings)
        return Analyzer(settings).prepare(run)

    def result(self, settings=None):
        return Analyzer(settings or Settings()).analyze(self.run(settings))

    def findings(self, rule, settings=None):
        return [finding for finding in self.result(settings).findings if finding.rule == rule]

    def write(self, path):
        Path(path).write_text(json.dumps(otlp_json(self.spans)), encoding="utf-8")
        return Path(path)


class Speaker:
    def __init__(self, trace, span, history):
        self.trace, self.span, self.history, self.reply = trace, span, history, ""

    def hear(self, text):
        self.history.append(message("user", text))

    def say(self, text, *, thinking=None, **attributes):
        """A model call that answers in words. Attributes take the short names above, or their full ones."""
        self.reply = text
        thought = [{"type": "reasoning", "content": thinking}] if thinking else []
        return self._call([*thought, {"type": "text", "content": text}], **attributes)

    def tool(self, name, arguments, result, *, say=None, error=None, seconds=1, **attributes):
        """A model call that asks for a tool, then the tool's span."""
        span = self._ask(name, arguments, say, attributes)
        return self._answer(span, result, seconds, error)

    @contextmanager
    def delegate(self, name, brief, *, system=None, role=None, **attributes):
        span = self._ask(f"ask_{name}", {"task": brief}, None, attributes)
        with self.trace.agent(name, brief, system=system, role=role, parent=span) as worker:
            yield worker
        self._answer(span, worker.reply, 0, None)

    def _call(self, parts, seconds=1, error=None, **attributes):
        said = {"role": "assistant", "parts": parts}
        prompt, output = json.dumps(self.history, ensure_ascii=False), json.dumps([said], ensure_ascii=False)
        content = (
            {"gen_ai.input.messages": prompt, "gen_ai.output.messages": output} if self.trace.content else {}
        )
        usual = {"model": "gpt-4o-mini", "input_tokens": len(prompt) // 4, "output_tokens": len(output) // 4}
        self.history.append(said)
        span = self.trace.open("chat", "model", self.span, usual | content | attributes)
        return self.trace.close(span, seconds, error)

    def _ask(self, name, arguments, say, attributes):
        call_id = f"call_{next(_ids)}"
        words = [{"type": "text", "content": say}] if say else []
        self._call(
            [*words, {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}], **attributes
        )
        values = {"gen_ai.tool.name": name, "gen_ai.tool.call.id": call_id}
        if self.trace.content:
            values["gen_ai.tool.call.arguments"] = json.dumps(arguments, ensure_ascii=False)
        return self.trace.open("execute_tool", name, self.span, values)

    def _answer(self, span, result, seconds, error):
        if self.trace.content:
            span.attributes["gen_ai.tool.call.result"] = result
        part = {
            "type": "tool_call_response",
            "id": span.attributes["gen_ai.tool.call.id"],
            "response": result,
        }
        self.history.append({"role": "tool", "parts": [part]})
        return self.trace.close(span, seconds, error)


def otlp_json(spans):
    """An OTLP JSON request that holds the spans."""
    return {
        "resourceSpans": [
            {
                "resource": {"attributes": _attributes(span.resource)},
                "scopeSpans": [{"scope": {"name": span.scope}, "spans": [_span(span)]}],
            }
            for span in spans
        ]
    }


def _span(span):
    return {
        "traceId": span.trace_id,
        "spanId": span.span_id,
        "parentSpanId": span.parent_id or "",
        "name": span.name,
        "startTimeUnixNano": str(span.start_ns),
        "endTimeUnixNano": str(span.end_ns),
        "attributes": _attributes(span.attributes),
        "events": [
            {
                "name": event.name,
                "timeUnixNano": str(event.time_ns),
                "attributes": _attributes(event.attributes),
            }
            for event in span.events
        ],
        "links": [{"traceId": link.trace_id, "spanId": link.span_id} for link in span.links],
        "status": {"code": 2, "message": span.status_message} if span.failed else {},
    }


def _attributes(values):
    return [{"key": key, "value": _value(value)} for key, value in values.items()]


def _value(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": [_value(item) for item in value]}}
    return {
        {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}[type(value)]: value
    }
