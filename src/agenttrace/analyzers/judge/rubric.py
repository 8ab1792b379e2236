"""What the judge is asked to look for, read from the files in `rubrics/`."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from string import Template


@dataclass(frozen=True, slots=True)
class Rubric:
    name: str
    test: str
    mast: str | None = None
    whole_run: bool = False


@cache
def all_rubrics() -> list[Rubric]:
    tables = (tomllib.loads(_read(name)) for name in ("handoffs.toml", "mast.toml"))
    return [Rubric(name, **fields) for table in tables for name, fields in table.items()]


def instructions(rubrics: Iterable[Rubric]) -> str:
    """The judge's system prompt. It holds no text from any trace."""
    faults = "\n".join(f"- `{rubric.name}`: {rubric.test}" for rubric in rubrics)
    return Template(_read("instructions.md")).substitute(rubrics=faults)


@cache
def _read(name: str) -> str:
    return files("agenttrace.analyzers.judge").joinpath("rubrics", name).read_text(encoding="utf-8")
