"""The user's settings, from `agenttrace.toml` or `[tool.agenttrace]` in `pyproject.toml`."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, ValidationError

from agenttrace.model.errors import AgentTraceError
from agenttrace.model.findings import Severity


class Price(BaseModel):
    """Dollars per million tokens. A cache rate that is left out is the input rate."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None


class RuleSettings(BaseModel):
    """Every other key is an option of the rule."""

    model_config = ConfigDict(extra="allow", frozen=True)

    enabled: bool = True
    severity: Severity | None = None


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    run_key: str | None = None
    """A span or resource attribute. Traces that share its value are one run."""
    pass_score: float = 0.5
    """A scored run has failed if its score is below this."""
    roles: dict[str, str] = {}
    prices: dict[str, Price] = {}
    rules: dict[str, RuleSettings] = {}


def load_settings(path: Path | None = None) -> Settings:
    """Read `path`, or else the nearest settings in the working directory and those above it."""
    if path is not None:
        return _validated(path, _table(path) or {})
    for folder in (Path.cwd(), *Path.cwd().parents):
        for candidate in (folder / "agenttrace.toml", folder / "pyproject.toml"):
            if candidate.is_file() and (table := _table(candidate)) is not None:
                return _validated(candidate, table)
    return Settings()


def describe_invalid(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors())


def _table(path: Path) -> dict[str, Any] | None:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise AgentTraceError(f"{path}: {error}") from error
    table: dict[str, Any] | None = document.get("tool", {}).get("agenttrace")
    return document if table is None and path.name != "pyproject.toml" else table


def _validated(path: Path, table: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(table)
    except ValidationError as error:
        raise AgentTraceError(f"{path}: {describe_invalid(error)}") from error
