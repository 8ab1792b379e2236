"""The audit, as a Python call."""

import os
from collections.abc import Iterable
from pathlib import Path

from agenttrace.ingest.scores import read_scores
from agenttrace.model.locations import default_store
from agenttrace.pipeline.files import audit_files
from agenttrace.pipeline.job import Job
from agenttrace.pipeline.result import Audit
from agenttrace.settings import Settings, load_settings

__all__ = ["Audit", "audit"]

PathLike = str | os.PathLike[str]


def audit(
    paths: PathLike | Iterable[PathLike] = (),
    *,
    store: PathLike | None = None,
    settings: PathLike | Settings | None = None,
    scores: PathLike | None = None,
) -> Audit:
    """Audit the runs in files and folders or, with no paths, in a store.

    `store` defaults to `AGENTTRACE_STORE`, then `./.agenttrace`. `settings` is a TOML file, by default the
    nearest `agenttrace.toml` or `pyproject.toml`. `scores` is a table of trace ids and their scores.
    Raises `AgentTraceError` if nothing can be read.
    """
    job = make_job(settings, scores)
    if files := [paths] if isinstance(paths, str | os.PathLike) else list(paths):
        return audit_files(files, job)

    from agenttrace.pipeline.stored import audit_store
    from agenttrace.store import open_store

    return audit_store(open_store(store or default_store()), job)


def make_job(
    settings: PathLike | Settings | None,
    scores: PathLike | None,
    since_ns: int | None = None,
    until_ns: int | None = None,
) -> Job:
    if not isinstance(settings, Settings):
        settings = load_settings(None if settings is None else Path(settings))
    job = Job(settings, read_scores(scores) if scores else {}, since_ns, until_ns)
    # A misspelt rule or option is reported now, not after the reading.
    _ = job.analyzer
    return job
