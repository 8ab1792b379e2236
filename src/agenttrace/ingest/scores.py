"""The scores table: what the user knows of each run, by trace id."""

import csv
import os
from pathlib import Path

from agenttrace.model.results import Label


def read_scores(path: str | os.PathLike[str]) -> dict[str, Label]:
    """Labels by lower-case trace id."""
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return {
            row["trace_id"].lower(): Label(
                row.get("task_id") or None,
                row.get("variant") or None,
                float(row["score"]) if row.get("score") else None,
                row.get("gold") or None,
            )
            for row in csv.DictReader(file)
        }
