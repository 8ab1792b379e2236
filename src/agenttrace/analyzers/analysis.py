"""The whole analysis of one run."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal

from agenttrace.analyzers.budget import thinking
from agenttrace.analyzers.cost import Prices
from agenttrace.analyzers.engine import active_rules, check
from agenttrace.analyzers.facts import edge_results, follow
from agenttrace.analyzers.suspects import rank_suspects
from agenttrace.analyzers.timing import timing
from agenttrace.analyzers.waste import total_waste
from agenttrace.model.findings import SEVERITY_RANK, Finding, NotChecked, Suspect, excerpt
from agenttrace.model.results import (
    AgentResult,
    CallResult,
    HandoffResult,
    Label,
    RunResult,
    Totals,
    known_sum,
)
from agenttrace.model.run import Run
from agenttrace.model.steps import ModelCall
from agenttrace.settings import Settings

Opinion = tuple[Sequence[Finding], Sequence[NotChecked], Sequence[Suspect]]
"""What a judge adds to the rules' findings."""


class Analyzer:
    """Holds what is the same for every run: the settings, the rules, the prices and the scores table."""

    def __init__(self, settings: Settings, labels: Mapping[str, Label] | None = None) -> None:
        self.settings = settings
        self.labels = labels or {}
        self._rules = active_rules(settings)
        self._prices = Prices(settings.prices)

    def prepare(self, run: Run) -> Run:
        """Put prices and the scores table's values on the run."""
        for call in run.model_calls:
            self._prices.apply(call)
        for trace_id in run.trace_ids:
            if label := self.labels.get(trace_id):
                run.task_id = label.task_id or run.task_id
                run.variant = label.variant or run.variant
                run.gold = label.gold or run.gold
                run.score = run.score if label.score is None else label.score
        return run

    def analyze(self, run: Run, opinion: Opinion = ((), (), ())) -> RunResult:
        self.prepare(run)
        findings, not_checked = check(run, self._rules)
        judged, unjudged, judge_suspects = opinion
        proven = {(finding.rule, finding.agent) for finding in findings if finding.is_alarm}
        judged = [finding for finding in judged if (finding.rule, finding.agent) not in proven]
        findings = sorted([*findings, *judged], key=lambda f: (-SEVERITY_RANK[f.severity], f.step or 0))
        failed_by = self._failed_by(run, findings)
        passed = run.score is not None and failed_by is None
        suspects = [] if passed else rank_suspects(run, findings)
        named = {suspect.step for suspect in judge_suspects}
        return RunResult(
            id=run.id,
            source=run.source,
            trace_ids=list(run.trace_ids),
            workflow=run.workflow,
            version=", ".join(sorted({v for seen in run.versions.values() for v in seen})) or None,
            start_ns=None if run.is_transcript else run.start_ns,
            seconds=run.seconds,
            complete=run.complete,
            sampled=run.sampled,
            has_content=run.has_content,
            shape=run.shape,
            question=excerpt(run.question),
            answer=excerpt(run.answer),
            task_id=run.task_id,
            variant=run.variant,
            score=run.score,
            gold=run.gold,
            thinking_budget=run.thinking_budget,
            failed_by=failed_by,
            totals=_totals(run),
            agents=_agents(run),
            calls=[_call(call) for call in run.model_calls],
            handoffs=[HandoffResult(h.sender.agent, h.receiver.agent, h.kind) for h in run.handoffs],
            edges=edge_results(run),
            gold_path=follow(run, run.gold) if run.gold else None,
            timing=timing(run),
            findings=findings,
            waste=total_waste(findings),
            suspects=[*judge_suspects, *(suspect for suspect in suspects if suspect.step not in named)],
            not_checked=[*not_checked, *unjudged],
            notes=run.notes,
        )

    def _failed_by(self, run: Run, findings: list[Finding]) -> Literal["score", "error", "alarm"] | None:
        if run.score is not None:
            return "score" if run.score < self.settings.pass_score else None
        if any(failure.fatal for failure in run.failures):
            return "error"
        return "alarm" if any(finding.is_alarm for finding in findings) else None


def _totals(run: Run) -> Totals:
    calls = run.model_calls
    return Totals(
        spans=run.span_count,
        llm_calls=len(calls),
        tool_calls=len(run.tool_calls),
        errors=len(run.failures),
        input_tokens=known_sum(call.usage.input_tokens for call in calls),
        cached_tokens=known_sum(call.usage.cached_tokens for call in calls),
        output_tokens=known_sum(call.usage.output_tokens for call in calls),
        reasoning_tokens=known_sum(call.usage.reasoning_tokens for call in calls),
        cost_usd=known_sum(call.cost_usd for call in calls),
        unpriced_calls=sum(call.cost_usd is None for call in calls),
    )


def _agents(run: Run) -> list[AgentResult]:
    calls: dict[str, list[ModelCall]] = defaultdict(list)
    for call in run.model_calls:
        calls[call.agent].append(call)
    tools = Counter(call.agent for call in run.tool_calls)
    return [
        AgentResult(
            name=name,
            role=agent.role,
            llm_calls=len(calls[name]),
            tool_calls=tools[name],
            input_tokens=known_sum(call.usage.input_tokens for call in calls[name]),
            output_tokens=known_sum(call.usage.output_tokens for call in calls[name]),
            cost_usd=known_sum(call.cost_usd for call in calls[name]),
        )
        for name, agent in run.agents.items()
    ]


def _call(call: ModelCall) -> CallResult:
    return CallResult(
        span_id=call.span_id,
        agent=call.agent,
        model=call.model,
        seconds=call.seconds,
        input_tokens=call.usage.input_tokens,
        cached_tokens=call.usage.cached_tokens,
        output_tokens=call.usage.output_tokens,
        max_tokens=call.request.max_tokens,
        finish_reason=call.finish_reason,
        thinking=thinking(call),
        cost_usd=call.cost_usd,
        cache_savings_usd=call.cache_savings_usd,
    )
