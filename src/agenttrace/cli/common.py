"""What the commands that analyse runs share."""

from collections.abc import Sequence
from pathlib import Path

from agenttrace.model.errors import AgentTraceError
from agenttrace.model.results import RunResult
from agenttrace.model.run import Run
from agenttrace.pipeline.api import Audit, audit
from agenttrace.settings import load_settings


def run_audit(
    paths: Sequence[str],
    store: str,
    settings_path: Path | None,
    scores: Path | None = None,
    *,
    since_ns: int | None = None,
    until_ns: int | None = None,
    scheduler: str | None = None,
) -> Audit:
    return audit(paths, store=store, settings=load_settings(settings_path), scores=scores)


def find_run(
    ref: str, paths: Sequence[str], store: str, settings_path: Path | None, scores: Path | None = None
) -> tuple[Run, RunResult]:
    found = run_audit(paths, store, settings_path, scores)
    result = found.runs[-1] if ref == "last" else next(r for r in found.runs if r.id.startswith(ref))
    return found.load(result.id), result
