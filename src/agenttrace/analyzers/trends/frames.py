"""Runs and calls as columns of numbers. Visiting a million calls is slow, so each is visited once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd

from agenttrace.model.results import RunResult

AMOUNTS = ["llm_calls", "unpriced_calls", "input_tokens", "output_tokens", "cost_usd"]
_RUN_COLUMNS = ["workflow", "version", *AMOUNTS, "seconds", "failed_runs", "budget"]
_CALL_COLUMNS = [
    *("run", "agent", "role", "model", "effort", "input_tokens", "output_tokens", "cost_usd", "seconds"),
    *("cache_savings_usd", "budget", "thinking", "estimated"),
]
_RUNS_A_CHUNK = 50


@dataclass(frozen=True, slots=True)
class Frames:
    """NaN is unknown. A column of names holds their codes, and a call's `run` is that run's row."""

    runs: pd.DataFrame
    calls: pd.DataFrame


class Names:
    """Gives each name a code. That of no name is zero."""

    def __init__(self) -> None:
        self.codes: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
        self._names: list[str] = []

    def __getitem__(self, code: float) -> str:
        if code >= len(self._names):
            self._names = list(self.codes)
        return self._names[int(code)]


def frames(runs: Sequence[RunResult], names: Names) -> Frames:
    code = names.codes
    run_rows = np.empty((len(runs), len(_RUN_COLUMNS)), order="F")
    call_rows = np.empty((sum(len(run.calls) for run in runs), len(_CALL_COLUMNS)), order="F")
    done = 0
    for first in range(0, len(runs), _RUNS_A_CHUNK):
        chunk = runs[first : first + _RUNS_A_CHUNK]
        run_rows[first : first + len(chunk)] = [_run_row(run, code) for run in chunk]
        if rows := [row for place, run in enumerate(chunk, first) for row in _call_rows(place, run, code)]:
            call_rows[done : done + len(rows)] = rows
            done += len(rows)
    calls = pd.DataFrame(call_rows, columns=_CALL_COLUMNS, copy=False)
    calls["llm_calls"], calls["unpriced_calls"] = True, calls["cost_usd"].isna()
    return Frames(pd.DataFrame(run_rows, columns=_RUN_COLUMNS, copy=False), calls)


def _run_row(run: RunResult, code: dict[str, int]) -> tuple[float | None, ...]:
    amounts = (getattr(run.totals, name) for name in AMOUNTS)
    failed = run.failed_by is not None
    return code[run.workflow], code[run.version or ""], *amounts, run.seconds, failed, run.thinking_budget


def _call_rows(place: int, run: RunResult, code: dict[str, int]) -> list[tuple[float | None, ...]]:
    roles = {agent.name: code[agent.role] for agent in run.agents}
    return [
        (
            place,
            code[call.agent],
            roles.get(call.agent, 0),
            code[call.model or ""],
            code[call.thinking.effort or ""],
            call.input_tokens,
            call.output_tokens,
            call.cost_usd,
            call.seconds,
            call.cache_savings_usd,
            call.thinking.budget,
            call.thinking.tokens,
            call.thinking.basis == "estimated",
        )
        for call in run.calls
    ]
