"""Days on which an agent used far more tokens than it usually does."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from math import sqrt
from statistics import median

from agenttrace.analyzers.trends.periods import WEEK
from agenttrace.analyzers.trends.summary import RunSummary

MIN_DAYS = 6
"""The days of use that an agent needs before any of them can be called unusual."""
MIN_FACTOR = 2
MIN_DEVIATIONS = 5
MIN_SHARE = 0.02
"""Of all agents' tokens on a usual day. A smaller excess is not worth a reader's time."""
_MAD_TO_DEVIATION = 1.4826


@dataclass(frozen=True, slots=True)
class Anomaly:
    agent: str
    day: date
    tokens: int
    usual_tokens: float
    runs: int
    usual_runs: float
    example: str
    """The run in which the agent used most that day."""


@dataclass(slots=True)
class _Use:
    tokens: int = 0
    runs: int = 0
    heaviest: tuple[int, str] = (0, "")


class DailyUse:
    """Each agent's tokens on each day."""

    def __init__(self) -> None:
        self._uses: dict[str, dict[date, _Use]] = defaultdict(lambda: defaultdict(_Use))

    def add(self, run: RunSummary, day: date) -> None:
        for agent, tokens in run.agent_tokens.items():
            use = self._uses[agent][day]
            use.tokens += tokens
            use.runs += 1
            if tokens >= use.heaviest[0]:
                use.heaviest = max(use.heaviest, (tokens, run.id))

    def anomalies(self, since: date) -> list[Anomaly] | None:
        """Those from `since` on, the largest excess first. None if no agent has enough days to tell."""
        daily: dict[date, int] = defaultdict(int)
        for days in self._uses.values():
            for day, use in days.items():
                daily[day] += use.tokens
        regular = {agent: days for agent, days in self._uses.items() if len(days) >= MIN_DAYS}
        if not regular:
            return None
        floor = MIN_SHARE * median(daily.values())
        found = [item for agent, days in regular.items() for item in _unusual(agent, days, floor)]
        recent = (item for item in found if item.day >= since)
        return sorted(recent, key=lambda item: (item.usual_tokens - item.tokens, item.agent, item.day))


def _unusual(agent: str, days: Mapping[date, _Use], floor: float) -> Iterator[Anomaly]:
    usual = median(use.tokens for use in days.values())
    usual_runs = median(use.runs for use in days.values())
    scatter = _MAD_TO_DEVIATION * median(abs(use.tokens - usual) for use in days.values())
    # A few days can agree by luck. Runs that arrive at random scatter by at least this much.
    deviation = max(scatter, usual / sqrt(usual_runs))
    limit = max(MIN_FACTOR * usual, usual + MIN_DEVIATIONS * deviation, usual + floor)
    for day, use in days.items():
        # A peak that came on the same weekday before is a schedule.
        week_before = days.get(day - WEEK, _Use()).tokens
        if use.tokens > max(limit, MIN_FACTOR * week_before):
            yield Anomaly(agent, day, use.tokens, usual, use.runs, usual_runs, use.heaviest[1])
