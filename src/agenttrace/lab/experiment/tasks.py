"""The task file: CSV, TSV, JSON or JSON Lines, with a question and a gold answer in each row."""

import csv
import io
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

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
    try:
        problems: dict[str, Problem] = {}
        text = path.read_text(encoding="utf-8-sig")
        is_json = path.suffix.lower() in (".json", ".jsonl") or text.lstrip().startswith(("{", "["))
        for place, row in _json_rows(text) if is_json else _table_rows(text):
            problem = _problem(place, row)
            if problems.setdefault(problem.id, problem) != problem:
                raise ValueError(f"{place}: an earlier task also has the id {problem.id!r}")
    except UnicodeDecodeError as error:
        raise AgentTraceError(
            f'{path} is not UTF-8 text. In a spreadsheet, save it as "CSV UTF-8".'
        ) from error
    except (ValueError, csv.Error, RecursionError) as error:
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
    # The default limit on a cell is shorter than a long context.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    delimiter, skipped = _find_header(text)
    reader = csv.reader(
        io.StringIO(text.split("\n", skipped)[-1]), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    header = next(reader)
    try:
        for cells in reader:
            place = f"line {skipped + reader.line_num}"
            if any(cell.strip() for cell in cells[len(header) :]):
                raise ValueError(
                    f"{place} has more cells than the header. Quote a cell that holds {delimiter!r}."
                )
            if any(cell.strip() for cell in cells) and cells != header:
                yield place, dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise ValueError(f"line {skipped + reader.line_num}: {error}; check the quotation marks") from error


def _find_header(text: str) -> tuple[str, int]:
    """The delimiter that splits a line into the required columns, and how many lines stand above that one."""
    for number, line in enumerate(text.split("\n", 20)[:20]):
        for delimiter in ",;\t|":
            names = {_COLUMNS.get(_plain(cell.strip().strip('"'))) for cell in line.split(delimiter)}
            if {"question", "gold"} <= names:
                return delimiter, number
    raise ValueError("there is no header with the columns question and gold")


def _plain(name: str) -> str:
    return "_".join(name.replace("-", " ").lower().split())


def _problem(place: str, row: Mapping[str, Any]) -> Problem:
    named = {_plain(name): value for name, value in row.items()}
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
