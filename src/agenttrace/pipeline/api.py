"""The audit, from paths or a store to results."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agenttrace.analyzers.analysis import Analyzer
from agenttrace.ingest.formats import read_paths
from agenttrace.ingest.runs import build_runs
from agenttrace.ingest.scores import read_scores
from agenttrace.model.errors import AgentTraceError
from agenttrace.model.results import RunResult, Totals
from agenttrace.model.run import Run
from agenttrace.model.spans import Skipped
from agenttrace.settings import Settings, load_settings


@dataclass
class Audit:
    runs: list[RunResult]
    skipped: list[Skipped]
    load: Callable[[str], Run] = field(repr=False)

    @property
    def totals(self) -> Totals:
        return Totals.of(run.totals for run in self.runs)


def audit(paths: Any = (), *, store: Any = None, settings: Any = None, scores: Any = None) -> Audit:
    settings = settings or load_settings()
    analyzer = Analyzer(settings, read_scores(scores) if scores else None)
    telemetry = read_paths([paths] if isinstance(paths, str | os.PathLike) else paths)
    runs = {run.id: run for run in build_runs(telemetry, settings)}
    return Audit([analyzer.analyze(run) for run in runs.values()], telemetry.skipped, runs.__getitem__)
