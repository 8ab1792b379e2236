"""Requested against actual thinking, and cost by agent, for one run or many."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from agenttrace.analyzers import budget
from agenttrace.analyzers.budget import EffortSpend, ThinkingUse
from agenttrace.model.results import AgentResult, RunResult, known_sum

MAX_ROWS = 100


@dataclass(frozen=True, slots=True)
class Spending:
    agents: list[AgentResult]
    """Dearest first."""
    agents_left_out: int
    cost_usd: float | None
    thinking: dict[str, list[ThinkingUse]]
    """Rows by what they sum, `Agent` or `Model`. Empty if no call asked to think, or thought."""
    efforts: list[EffortSpend]

    @property
    def by_cost(self) -> bool:
        """Whether bars show dollars. Without prices they show tokens."""
        return bool(self.cost_usd)

    def weight(self, agent: AgentResult) -> float | None:
        return agent.cost_usd if self.by_cost else known_sum((agent.input_tokens, agent.output_tokens))

    @property
    def heaviest(self) -> float:
        return max((self.weight(agent) or 0 for agent in self.agents), default=0)


def spending(runs: Sequence[RunResult]) -> Spending:
    named: dict[str, list[AgentResult]] = defaultdict(list)
    for run in runs:
        for agent in run.agents:
            named[agent.name].append(agent)
    agents = sorted(map(_summed, named.values()), key=lambda a: (-(a.cost_usd or 0), -(a.input_tokens or 0)))
    calls = [call for run in runs for call in run.calls]
    thinking = {"Agent": _largest(budget.by_agent(calls))}
    if len(runs) == 1:
        thinking["Agent"].insert(0, replace(budget.of_run(runs[0]), name="Whole run"))
    if len(models := budget.by_model(calls)) > 1:
        thinking["Model"] = _largest(models)
    thought = any(use.requested is not None or use.efforts or use.tokens for use in thinking["Agent"])
    return Spending(
        agents=agents[:MAX_ROWS],
        agents_left_out=max(len(agents) - MAX_ROWS, 0),
        cost_usd=known_sum(agent.cost_usd for agent in agents),
        thinking=thinking if thought else {},
        efforts=budget.by_effort(calls)[:MAX_ROWS],
    )


def _largest(uses: list[ThinkingUse]) -> list[ThinkingUse]:
    return sorted(uses, key=lambda use: (-(use.tokens or 0), -(use.requested or 0)))[:MAX_ROWS]


def _summed(parts: list[AgentResult]) -> AgentResult:
    return AgentResult(
        name=parts[0].name,
        role=", ".join(sorted({part.role for part in parts})),
        llm_calls=sum(part.llm_calls for part in parts),
        tool_calls=sum(part.tool_calls for part in parts),
        input_tokens=known_sum(part.input_tokens for part in parts),
        output_tokens=known_sum(part.output_tokens for part in parts),
        cost_usd=known_sum(part.cost_usd for part in parts),
    )
