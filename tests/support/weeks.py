"""Run results for tests of trends, made directly so that every amount is the test's own."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count

from agenttrace.analyzers.trends.periods import Period
from agenttrace.model.findings import Evidence, Finding, NotChecked, Waste
from agenttrace.model.results import (
    AgentResult,
    CallResult,
    EdgeResult,
    RunResult,
    Thinking,
    Timing,
    Totals,
    WasteTotal,
    known_sum,
)

WEEK = Period.named("2026-W40")
_MONDAY_NOON = datetime(2026, 9, 28, 12, tzinfo=UTC)
_ids = count(1)


def call(agent="scout", tokens=1000, cost=0.01, model="small", **fields):
    """A tenth of the tokens are output."""
    output = None if tokens is None else tokens // 10
    prompt = None if tokens is None else tokens - output
    usual = CallResult("s", agent, model, 1.0, prompt, None, output, None, None, Thinking(), cost, None)
    return replace(usual, **fields) if fields else usual


def alarm(rule="handoff-loss", wasted=None, **fields):
    waste = [] if wasted is None else [Waste("s", cost_usd=wasted)]
    return Finding(**{"rule": rule, "message": "It was lost.", "agent": "scout", "waste": waste} | fields)


def run(day=0, calls=None, findings=(), role="worker", **fields):
    """`day` counts from noon on the Monday of `WEEK`, so -7 to -1 are the week before."""
    calls = [call()] if calls is None else calls
    totals = _totals(calls)
    agents = []
    for name in dict.fromkeys(item.agent for item in calls):
        own = _totals([item for item in calls if item.agent == name])
        agents.append(
            AgentResult(name, role, own.llm_calls, 0, own.input_tokens, own.output_tokens, own.cost_usd)
        )
    run_id = f"{next(_ids) * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128:032x}"
    usual = {
        "id": run_id,
        "source": "",
        "trace_ids": [run_id],
        "workflow": "desk",
        "start_ns": int((_MONDAY_NOON + timedelta(days=day)).timestamp()) * 10**9,
        "seconds": 10.0,
        "failed_by": "alarm" if any(finding.is_alarm for finding in findings) else None,
        "totals": totals,
        "agents": agents,
        "calls": calls,
        "findings": list(findings),
        "timing": Timing(),
        "waste": WasteTotal(),
        "complete": True,
        "has_content": True,
        "sampled": False,
        **dict.fromkeys(("shape", "question", "answer"), ""),
        **dict.fromkeys(("version", "task_id", "variant", "score", "gold", "thinking_budget", "gold_path")),
        **{name: [] for name in ("handoffs", "edges", "suspects", "not_checked", "notes")},
    }
    return RunResult(**usual | fields)


def _totals(calls):
    sums = ("input_tokens", "cached_tokens", "output_tokens", "cost_usd")
    return Totals(
        llm_calls=len(calls),
        unpriced_calls=sum(item.cost_usd is None for item in calls),
        **{name: known_sum(getattr(item, name) for item in calls) for name in sums},
    )


def busy_fortnight():
    """Something for every section, with many ties, and a spike on the Wednesday of `WEEK`."""
    runs = [run(2, [call("agent-0", 900_000, 4.0)])]
    for n in range(14 * 12):
        thinking = Thinking(2000, "high", 100 * (n % 9), "reported")
        faults = [alarm("step-repetition", 0.003, mast="1.3")] if n % 12 == 1 else []
        faults += [alarm(mast="2.4", fix="Pass it on.", evidence=[Evidence("s", "09:40")])] * (n % 6 == 0)
        runs.append(
            run(
                n // 12 - 7,
                [
                    call(f"agent-{n % 12}", cost=0.1 + n / 7000, thinking=thinking),
                    call("lead", model="large"),
                ],
                faults,
                workflow=("desk", "triage")[n % 2],
                edges=[EdgeResult(f"agent-{n % 12}", "lead", 1, int(n % 6 == 0))],
            )
        )
    return runs


def saying(text):
    """Two weeks in which every name and every message is `text`."""
    thinking = Thinking(100, text, 50, "reported")
    finding = alarm(message=text, fix=text, fact=text, agent=text, evidence=[Evidence("s", text, text)] * 2)
    return [
        run(
            day,
            [
                call(text, 900_000 if day == 2 else 1000, 2.0 + day / 7, text, thinking=thinking),
                call(text, 1, None, text),
            ],
            [finding],
            role=text,
            workflow=text if day >= 0 else "desk",
            version=text,
            thinking_budget=100,
            edges=[EdgeResult(text, text, 1, 1)],
            not_checked=[NotChecked(text, "derailment")],
        )
        for day in range(-7, 7)
    ]
