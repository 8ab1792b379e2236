"""Reads attribute values, which arrive as any type whatever the conventions say."""

import ast
import math
from collections.abc import Mapping
from typing import Any

import msgspec

from agenttrace.otlp.text import parse_json

_LARGEST_COUNT = 10**12
_LONGEST_REPR = 20_000


def first(values: Mapping[str, Any], *keys: str) -> Any:
    for key in keys:
        if (value := values.get(key)) is not None:
            return value
    return None


def number(value: Any) -> float | None:
    if value is None:
        return None
    try:
        parsed = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return parsed if math.isfinite(parsed) else None


def count(values: Mapping[str, Any], *keys: str) -> int | None:
    """The first of `keys` that holds a token count."""
    for key in keys:
        if key in values and (parsed := number(values[key])) is not None and 0 <= parsed < _LARGEST_COUNT:
            return int(parsed)
    return None


def word(values: Mapping[str, Any], *keys: str) -> str | None:
    """The first of `keys` that holds a name or an id."""
    for key in keys:
        if key in values and isinstance(value := values[key], (str, int)) and (name := str(value).strip()):
            return name
    return None


def text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else msgspec.json.encode(value).decode()


def structured(value: Any) -> Any:
    """The object or list that JSON text stands for. Any other value is returned as it is."""
    if isinstance(value, str) and value[:1] in ("{", "["):
        try:
            return parse_json(value)
        except ValueError:
            return value
    return value


def mapping(value: Any) -> Mapping[str, Any]:
    value = structured(value)
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    value = structured(value)
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def python_repr(value: Any) -> Any:
    """The plain data that a Python `repr` stands for, or None."""
    if not isinstance(value, str) or len(value) > _LONGEST_REPR:
        return None
    try:
        return ast.literal_eval(value)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def unflatten(values: Mapping[str, Any], prefix: str) -> list[Any]:
    """Rebuild the list behind keys such as `prefix.0.message.role`."""
    root: dict[str, Any] = {}
    for key in [key for key in values if key.startswith(prefix)]:
        *path, leaf = key[len(prefix) :].split(".", 12)
        level = root
        for part in path:
            if not isinstance(inner := level.get(part), dict):
                inner = level[part] = {}
            level = inner
        level.setdefault(leaf, values[key])
    rebuilt = _lists_from_indexes(root)
    return rebuilt if isinstance(rebuilt, list) else []


def _lists_from_indexes(level: dict[str, Any]) -> Any:
    indexes = []
    for key, value in level.items():
        if isinstance(value, dict):
            level[key] = _lists_from_indexes(value)
        if key.isdecimal() and len(key) < 10:
            indexes.append(key)
    return [level[key] for key in sorted(indexes, key=int)] if indexes else level


def strings(value: Any) -> list[str]:
    """Every string in a JSON value, in order."""
    found: list[str] = []
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            found.append(item)
        elif isinstance(item, dict | list):
            pending.extend(reversed(item.values() if isinstance(item, dict) else item))
    return found
