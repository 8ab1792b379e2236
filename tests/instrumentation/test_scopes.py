"""`run`, `agent`, `tool` and `handoff`."""

import asyncio
import inspect
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import trace

import agenttrace
from agenttrace import agent, handoff, run, tool
from agenttrace.instrumentation import spans


def text(content):
    return [{"type": "text", "content": content}]


def step(name):
    with tool(name):
        pass


def test_a_team_becomes_one_scored_run_with_its_handoff(captured):
    @tool
    def search(query, limit=3):
        return {"leaves": "16:45"}

    @agent("researcher", role="worker")
    def research(brief):
        return f"At {search('IC 7', limit=1)['leaves']}."

    with run("support", task="When?", task_id=17, variant="team", thinking_budget=4000) as handle:
        with agent("lead", role="planner") as lead:
            lead.reply(research(handoff("researcher", "Find IC 7.", keep="IC 7")))
        handle.score(1, gold="16:45")

    assert captured.parents() == {
        "invoke_workflow support": None,
        "invoke_agent lead": "invoke_workflow support",
        "invoke_agent researcher": "invoke_agent lead",
        "execute_tool search": "invoke_agent researcher",
    }
    assert captured.parts("invoke_agent researcher", "input") == text("Find IC 7.")
    assert captured.parts("invoke_agent lead", "output") == text("At 16:45.")
    audit = captured.audit()
    found = audit.load(handle.trace_id)
    (call,) = found.tool_calls
    assert (json.loads(call.arguments), call.text) == ({"query": "IC 7", "limit": 1}, '{"leaves":"16:45"}')
    assert (found.task_id, found.variant, found.score, found.gold) == ("17", "team", 1, "16:45")
    assert [list(each.keep) for each in found.handoffs if each.keep] == [["IC 7"]]


def test_a_generators_span_is_current_only_while_it_runs(captured):
    @agent
    def writer():
        with tool("held"):
            heard = yield "a"
            step("inside")
        try:
            yield heard
        except KeyError:
            yield "c"
        return 7

    words = writer()
    assert inspect.isgeneratorfunction(writer)
    assert next(words) == "a"
    step("between")
    assert (words.send("b"), words.throw(KeyError())) == ("b", "c")
    with pytest.raises(StopIteration, match="7"):
        next(words)
    assert captured.parents()["execute_tool inside"] == "execute_tool held"
    assert captured.parents()["execute_tool between"] is None
    assert captured.parts("invoke_agent", "output") == text("abc")


def test_an_async_generator_can_be_closed_early_by_another_task(captured, caplog):
    cleaned = []

    @agent
    async def writer():
        try:
            async with tool("held"):
                yield (yield "a")
                yield "never"
        finally:
            await asyncio.sleep(0)
            cleaned.append(True)

    async def main():
        words = writer()
        assert (await anext(words), await words.asend("b")) == ("a", "b")
        step("between")
        await asyncio.ensure_future(words.aclose())

    asyncio.run(main())
    assert inspect.isasyncgenfunction(writer)
    assert cleaned == [True]
    assert captured.parents()["execute_tool between"] is None
    assert captured.parts("invoke_agent", "output") == text("ab")
    assert all(span.status.is_ok for span in captured.spans)
    assert not caplog.records


def test_an_async_generator_left_open_is_closed_quietly_with_its_loop(captured, caplog):
    @agent
    async def writer():
        try:
            yield "a"
        finally:
            await asyncio.sleep(0)

    async def main():
        words = writer()
        await anext(words)
        return words

    asyncio.run(main())
    assert captured.one("invoke_agent").status.is_ok
    assert not caplog.records


def test_tasks_that_share_a_scope_keep_their_own_spans(captured):
    shared = agent("worker")

    async def work(number):
        async with shared as handle:
            for _ in range(number):
                await asyncio.sleep(0)
            handle.reply(str(number))

    @run
    async def team():
        await asyncio.gather(work(1), work(3))

    asyncio.run(team())
    first, second, root = captured.spans
    assert ['"1"' in span.attributes["gen_ai.output.messages"] for span in (first, second)] == [True, False]
    assert first.parent.span_id == second.parent.span_id == root.context.span_id


def test_threads_take_the_span_of_whoever_gave_them_the_work(captured):
    with ThreadPoolExecutor(1) as pool:
        with run("first"):
            pool.submit(step, "pooled").result()
            thread = threading.Thread(target=step, args=("threaded",))
            thread.start()
            thread.join()
        with run("second"):
            list(pool.map(step, ["reused"]))
        pool.submit(step, "outside").result()
    parents = captured.parents()
    assert [parents[f"execute_tool {name}"] for name in ("pooled", "threaded", "reused", "outside")] == [
        "invoke_workflow first",
        "invoke_workflow first",
        "invoke_workflow second",
        None,
    ]


def test_methods_and_wrapped_coroutines_keep_working(captured):
    async def later():
        step("inside")
        return "done"

    class Desk:
        @agent
        def ask(self, topic, depth):
            return self.help(topic)

        @tool
        @classmethod
        def help(cls, topic):
            return topic

    assert Desk().ask("trains", depth=2) == "trains"
    assert asyncio.run(agent("late")(lambda: later())()) == "done"
    assert captured.parts("invoke_agent ask", "input") == text("topic: trains\ndepth: 2")
    assert captured.one("execute_tool help").attributes["gen_ai.tool.call.arguments"] == '{"topic":"trains"}'
    assert captured.parents()["execute_tool inside"] == "invoke_agent late"


def test_an_exception_passes_unchanged_and_counts_once(captured):
    error = ValueError("no such train")

    @tool
    def search():
        raise error

    with pytest.raises(ValueError) as raised, run("r"), agent("a"):
        search()
    assert raised.value is error
    assert {span.status.description for span in captured.spans} == {"ValueError: no such train"}
    assert captured.audit().totals.errors == 1


class Hostile:
    def __repr__(self):
        raise RuntimeError


def circular():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    "value", [Hostile(), circular(), "\ud800", {(1, 2): "\ud800"}, 10**30, b"\xff", object()]
)
def test_any_value_can_pass(value, captured):
    assert tool("echo")(lambda given: given)(value) is value
    assert captured.audit().totals.tool_calls == 1
    assert captured.one("execute_tool").attributes["gen_ai.tool.call.result"]


def test_an_iterator_is_not_consumed(captured):
    assert list(tool("echo")(lambda given: given)(iter([1, 2]))) == [1, 2]


def test_our_own_fault_costs_one_warning(captured, monkeypatch, caplog):
    monkeypatch.delenv("AGENTTRACE_DEBUG")
    monkeypatch.setattr(spans, "start", None)
    double = tool("double")(lambda number: number * 2)
    assert [double(1), double(2)] == [2, 4]
    assert len(caplog.records) == 1


def test_without_init_everything_is_inert(monkeypatch):
    monkeypatch.setattr(spans.source, "provider", trace.NoOpTracerProvider())
    with run("r") as handle:
        handle.score(1)
        assert handoff("b", agenttrace.tool(str.upper)("a")) == "A"
    assert handle.trace_id == "0" * 32


def test_a_parameter_named_as_a_secret_is_redacted(captured):
    agenttrace.agent("one")(lambda password: None)("correct horse")
    agenttrace.agent("two")(lambda user, password: None)("ann", "correct horse")
    (one,), (two,) = (captured.parts(f"invoke_agent {name}", "input") for name in ("one", "two"))
    assert one["content"].startswith("[secret:")
    assert two["content"] == f"user: ann\npassword: {one['content']}"


@pytest.mark.parametrize(
    ("data", "kept"), [(b"password=hunter22", "password=[secret:"), (b"\x89PNG", "<4 bytes>")]
)
def test_bytes_are_recorded_as_text_or_not_at_all(data, kept, captured):
    agenttrace.tool("fetch")(lambda: data)()
    assert captured.one("execute_tool").attributes["gen_ai.tool.call.result"].startswith(kept)
