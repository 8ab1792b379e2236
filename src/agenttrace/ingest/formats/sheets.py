"""Tables as spreadsheets save them: any usual delimiter, a title above the header, blank rows."""

import csv
import io
import json
from collections.abc import Callable, Iterator, Set
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from agenttrace.ingest.formats import limits
from agenttrace.model.errors import AgentTraceError

if TYPE_CHECKING:
    from _csv import Reader

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 20


class Header(NamedTuple):
    names: list[str]
    delimiter: str
    line: int


class Row(NamedTuple):
    line: int
    """Where it begins."""
    cells: dict[str, str]
    fault: str = ""


def read_text(path: Path) -> str:
    """A table's text, or an error that says how to save it."""
    advice = 'In a spreadsheet, save it as "CSV UTF-8".'
    try:
        if path.stat().st_size > limits.LARGEST_FILE:
            raise AgentTraceError(f"{path} is larger than {limits.LARGEST_FILE // limits.MIB:,} MiB")
        data = path.read_bytes()
        if data.startswith(b"PK\x03\x04"):
            raise AgentTraceError(f"{path} is a workbook. {advice}")
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise AgentTraceError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise AgentTraceError(f"{path}, line {line}: not UTF-8 text. {advice}") from None


def column_name(cell: str) -> str:
    """`Trace ID` and `trace-id` are both `trace_id`."""
    return "_".join(cell.replace("-", " ").lower().split())


def find_header(
    text: str, accept: Callable[[Set[str]], bool], rename: Callable[[str], str] = str
) -> Header | None:
    """The first line, and the delimiter, that give column names which the caller accepts."""
    for number, line in enumerate(islice(io.StringIO(text, newline=""), _LINES_ABOVE_HEADER), 1):
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
            cells = next(_reader(line, delimiter, strict=False), [])
            names = [rename(cell.strip()) for cell in cells]
            if accept(set(names)):
                return Header(names, delimiter, number)
    return None


def rows(text: str, header: Header) -> Iterator[Row]:
    """The rows below the header, without blank ones and repeats of the header."""
    lines = io.StringIO(text, newline="")
    heading = next(_reader(next(islice(lines, header.line - 1, None)), header.delimiter, strict=False))
    reader = _reader(lines.read(), header.delimiter, strict=True)
    while True:
        line = header.line + reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            yield Row(line, {}, f"a quoted cell is cut short or wrongly closed ({error})")
            continue
        if any(cell.strip() for cell in cells[len(heading) :]):
            yield Row(line, {}, f"more cells than the header; quote a cell that holds {header.delimiter!r}")
        elif any(cell.strip() for cell in cells) and cells != heading:
            yield Row(line, dict(zip(header.names, cells, strict=False)))


def _reader(text: str, delimiter: str, strict: bool) -> "Reader":
    # The default limit on a cell is shorter than a long prompt.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
