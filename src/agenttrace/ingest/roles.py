"""Gives each agent a role: the declared one, or else what its place in the flow and its name suggest."""

import re
from collections import defaultdict
from functools import lru_cache

from agenttrace.model.run import Agent, Run, Turn

_ROLE_WORDS = {
    "judge": "judge|arbiter|adjudicator|referee|grader|evaluator|裁判|评委",
    "reviewer": "reviewer|review|critic|verifier|verification|validator|qa|审核|审查|评审",
    "aggregator": "aggregator|synthesi[sz]er|summari[sz]er|combiner|merger|汇总",
    "planner": "planner|orchestrator|supervisor|coordinator|manager|lead|leader|director|router|triage"
    "|主管|规划",
}
_PATTERNS = {role: re.compile(rf"(?<![a-z])(?:{words})(?![a-z])") for role, words in _ROLE_WORDS.items()}
_DUTY = re.compile(
    r"\W*(?:you (?:must |will |only )?)?(review|verify|critique|approve|judge|combine|merge)\b"
)
_DUTY_ROLES = {"judge": "judge", "combine": "aggregator", "merge": "aggregator"}


@lru_cache(maxsize=1024)
def role_in_name(name: str) -> str | None:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    found = [
        (match.start(), role) for role, pattern in _PATTERNS.items() for match in pattern.finditer(words)
    ]
    # The last word says what it is: a "review lead" leads.
    return max(found)[1] if found else None


def infer_roles(run: Run) -> None:
    if len(run.agents) < 2:
        return
    briefing = {h.sender.agent for h in run.handoffs if h.kind == "brief"}
    working = {call.agent for call in run.tool_calls if call.is_work}
    read: dict[str, list[Turn]] = defaultdict(list)
    for handoff in run.handoffs:
        if handoff.kind == "reply":
            read[handoff.receiver.agent].append(handoff.sender)
    last = max(run.turns, key=lambda turn: turn.end_ns).agent
    for name, agent in run.agents.items():
        if agent.role_declared:
            continue
        hint = role_in_name(name) or _role_in_instructions(agent)
        if name in briefing and name == run.turns[0].agent:
            agent.role = "planner"
        elif hint in ("reviewer", "judge", "aggregator") and (read[name] or name not in working):
            # A name alone misleads: a "change reviewer" that looks things up on request is a worker.
            agent.role = hint
        elif name in briefing or (hint == "planner" and name == run.turns[0].agent):
            agent.role = "planner"
        elif name == last and name not in working and len(read[name]) > 1 and not run.is_transcript:
            agent.role = "judge" if share_one_job(read[name]) else "aggregator"


def share_one_job(turns: list[Turn]) -> bool:
    """Workers that were each given the whole question still divide it if they have no tool in common."""
    used = [names for turn in turns if (names := {call.name for call in turn.tool_calls if call.is_work})]
    return len({turn.brief for turn in turns}) == 1 and (not used or bool(set.intersection(*used)))


def _role_in_instructions(agent: Agent) -> str | None:
    match = _DUTY.match(agent.instructions[:80].lower())
    return match and _DUTY_ROLES.get(match[1], "reviewer")
