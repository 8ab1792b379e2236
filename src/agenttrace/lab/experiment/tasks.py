"""The task file: CSV, TSV, JSON or JSON Lines, with a question and a gold answer in each row."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from agenttrace.ingest.formats import sheets
from agenttrace.model.errors import AgentTraceError

_COLUMNS = {
    "question": "question",
    "gold": "gold",
    "gold_answer": "gold",
    "answer": "gold",
    "context": "context",
    "task_id": "id",
    "id": "id",
}
"""Each name that a column may have. Of two names for one column, the earlier wins."""

Row = tuple[str, Mapping[str, Any]]
"""Where it is in the file, and its cells."""


@dataclass(frozen=True, slots=True)
class Problem:
    id: str
    question: str
    golds: tuple[str, ...]
    """Any of them is right."""
    context: str = ""


def read_tasks(path: Path) -> list[Problem]:
    problems: dict[str, Problem] = {}
    text = sheets.read_text(path).replace("\r\n", "\n")
    is_json = path.suffix.lower() in (".json", ".jsonl") or text.lstrip().startswith(("{", "["))
    try:
        for place, row in _json_rows(text) if is_json else _table_rows(text):
            problem = _problem(place, row)
            if problems.setdefault(problem.id, problem) != problem:
                raise ValueError(f"{place}: an earlier task also has the id {problem.id!r}")
    except (ValueError, RecursionError) as error:
        raise AgentTraceError(f"{path}: {error}") from error
    if not problems:
        raise AgentTraceError(f"{path} holds no tasks")
    return list(problems.values())


def _json_rows(text: str) -> Iterator[Row]:
    """One list, or one object after another. Numbers stay as they were written."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str)
    position = number = 0
    while position < len(text):
        if text[position].isspace():
            position += 1
            continue
        value, position = decoder.raw_decode(text, position)
        for row in value if isinstance(value, list) else [value]:
            number += 1
            if not isinstance(row, dict):
                raise ValueError(f"task {number} is not an object")
            yield f"task {number}", row


def _table_rows(text: str) -> Iterator[Row]:
    header = sheets.find_header(
        text, lambda names: {"question", "gold"} <= set(map(_COLUMNS.get, names)), sheets.column_name
    )
    if header is None:
        raise ValueError("there is no header with the columns question and gold")
    for row in sheets.rows(text, header):
        if row.fault:
            raise ValueError(f"line {row.line}: {row.fault}")
        yield f"line {row.line}", row.cells


def _problem(place: str, row: Mapping[str, Any]) -> Problem:
    named = {sheets.column_name(name): value for name, value in row.items()}
    cells = {column: _texts(named[name]) for name, column in reversed(_COLUMNS.items()) if name in named}
    for required in ("question", "gold"):
        if not cells.get(required):
            raise ValueError(f"{place} has no {required}")
    question, context = "\n".join(cells["question"]), "\n".join(cells.get("context", ()))
    # Not the row's number, which would change when the file is sorted or added to.
    task_id = " ".join(cells.get("id", ())) or sha256(repr((question, context)).encode()).hexdigest()[:8]
    return Problem(task_id, question, tuple(cells["gold"]), context)


def _texts(value: Any) -> list[str]:
    items = [item for item in (value if isinstance(value, list) else [value]) if item is not None]
    texts = (item if isinstance(item, str) else json.dumps(item, ensure_ascii=False) for item in items)
    return [text.strip() for text in texts if text.strip()]
