"""The scores table: what the user knows of each run, by trace id."""

import math
import os
import re
from dataclasses import asdict
from pathlib import Path

from agenttrace.ingest.formats import sheets
from agenttrace.model.errors import AgentTraceError
from agenttrace.model.results import Label

_LABELS = ("task_id", "variant", "score", "gold")
_COLUMNS = {name.replace("_", ""): name for name in ("trace_id", *_LABELS)}
# A spreadsheet writes TRUE and FALSE in the language of its menus.
_TRUE = {
    "true",
    "yes",
    "pass",
    "passed",
    "correct",
    "wahr",
    "vrai",
    "verdadero",
    "verdadeiro",
    "vero",
    "waar",
}
_FALSE = {"false", "no", "fail", "failed", "incorrect", "falsch", "faux", "falso", "onwaar"}
_UNSCORED = {"", "-", "#n/a", "n/a", "na", "nan", "none", "null"}
_NUMBER = re.compile(r"([+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?)\s?(%?)")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_SCIENTIFIC = re.compile(r"\d(?:[.,]\d+)?e\+\d+|\d[.,]\d+e\d+")
# Ways to make a spreadsheet keep an id as text, and the prefixes of the console exporter and MLflow.
_DRESSED_ID = re.compile(r"""(?:="|')?(?:0x|tr-)?([0-9a-f]{16,32})"?""")


def read_scores(path: str | os.PathLike[str]) -> dict[str, Label]:
    """Labels by lower-case trace id. Raises AgentTraceError, with the line and the cause, for a bad table."""
    text = sheets.read_text(Path(path))
    header = sheets.find_header(text, lambda names: "trace_id" in names, _column)
    if header is None:
        raise AgentTraceError(f"{path}: there is no header with a trace_id column")
    labels: dict[str, tuple[int, Label]] = {}
    line = header.line
    try:
        _check(header)
        rows = list(sheets.rows(text, header))
        mark = _decimal_mark([row.cells.get("score", "").strip() for row in rows], header.delimiter)
        for row in rows:
            line = row.line
            if row.fault:
                raise ValueError(row.fault)
            cells = {name: row.cells.get(name, "").strip() for name in _COLUMNS.values()}
            if any(cells.values()):
                trace_id, label = _trace_id(cells["trace_id"]), _label(cells, mark)
                first_line, earlier = labels.get(trace_id, (line, label))
                labels[trace_id] = first_line, _merged(earlier, label, first_line)
    except ValueError as error:
        raise AgentTraceError(f"{path}, line {line}: {error}") from None
    if not labels:
        raise AgentTraceError(f"{path} has no rows below its header")
    return {trace_id: label for trace_id, (_, label) in labels.items()}


def _column(cell: str) -> str:
    name = sheets.column_name(cell)
    return _COLUMNS.get(name.replace("_", ""), name)


def _check(header: sheets.Header) -> None:
    if set(header.names).isdisjoint(_LABELS):
        raise ValueError(f"the header has none of the columns {', '.join(_LABELS)}")
    for name in _COLUMNS.values():
        if header.names.count(name) > 1:
            raise ValueError(f"two columns are named {name}")


def _trace_id(cell: str) -> str:
    trace_id = cell.lower()
    if not trace_id:
        raise ValueError("the row has no trace_id")
    if _SCIENTIFIC.fullmatch(trace_id):
        raise ValueError(
            f"the trace_id {cell!r} was rounded to a number by a spreadsheet. "
            "Format the column as text and paste the ids again."
        )
    dressed = _DRESSED_ID.fullmatch(trace_id)
    return dressed[1] if dressed else trace_id


def _label(cells: dict[str, str], mark: str | None) -> Label:
    return Label(
        task_id=cells["task_id"] or None,
        variant=cells["variant"] or None,
        score=_score(cells["score"], mark),
        gold=cells["gold"] or None,
    )


def _decimal_mark(scores: list[str], delimiter: str) -> str | None:
    """The mark that the column's unambiguous numbers use. None if nothing settles it."""
    clear = [score for score in scores if not _MAYBE_THOUSANDS.fullmatch(score)]
    marks = {mark for score in clear for mark in ".," if mark in score}
    if marks:
        return marks.pop() if len(marks) == 1 else None
    return None if delimiter == ";" else "."


def _score(cell: str, mark: str | None) -> float | None:
    said = cell.lower().replace("−", "-")
    if said in _UNSCORED:
        return None
    if said in _TRUE or said in _FALSE:
        return float(said in _TRUE)
    if (grouped := _MAYBE_THOUSANDS.fullmatch(said)) and grouped[1] != mark:
        raise ValueError(
            f"the score {cell!r} could be a fraction or thousands. "
            f"Write {cell}0 or {cell.replace(grouped[1], '')}."
        )
    if match := _NUMBER.fullmatch(said):
        score = float(match[1].replace(",", ".")) / (100 if match[2] else 1)
        if math.isfinite(score):
            return score
    raise ValueError(f"the score {cell[:40]!r} is not a number, true or false")


def _merged(earlier: Label, later: Label, earlier_line: int) -> Label:
    values = asdict(earlier)
    for name, value in asdict(later).items():
        if value is not None and values[name] not in (None, value):
            raise ValueError(
                f"this trace has the {name} {value!r} here and {values[name]!r} on line {earlier_line}"
            )
        values[name] = values[name] if value is None else value
    return Label(**values)
