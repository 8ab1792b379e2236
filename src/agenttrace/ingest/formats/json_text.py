"""Finds the JSON documents in a file: one, one a line, or indented ones amid a program's other output."""

import json
import re
from collections.abc import Iterator

from agenttrace.ingest.formats import console, limits, otlp_json, records
from agenttrace.ingest.formats.reading import Reading
from agenttrace.otlp.text import parse_json

_OPENING = re.compile(rb'[\s\[]*+(?:\{\s*+(?:["}]|\Z)|\]|\Z)')
# The inner lines of a document are indented, so a bracket in the first column begins a new one.
_NEXT_DOCUMENT = re.compile(rb"\n(?=[{\[]|\xef\xbb\xbf)")
# A printed span may also follow, on the same line, whatever the program wrote without a newline.
_NEXT_PRINTED = re.compile(_NEXT_DOCUMENT.pattern + rb'|(?<=[^\n])(?=\{\r?\n    "name": )')
_SIGN_OF_JSON = re.compile(r'":|\n +"')
# Also the punctuation of an array with one item a line, and the BOM of a file that was appended.
_BETWEEN = re.compile(r"[\s,\]\ufeff]*+(?:\[\s*+\Z)?")
_UNFINISHED_TOKEN = re.compile(r"[\w\\.+-]{0,12}+\s*+")
_decoder = json.JSONDecoder()


def opens(data: bytes) -> bool:
    return _OPENING.match(data) is not None


def within(data: bytes) -> bool:
    return _NEXT_DOCUMENT.search(data) is not None


def read(data: bytes, reading: Reading) -> None:
    if _read_document(data, reading):
        return
    line, is_printed = 1, console.within(data)
    for part in _parts(data, _NEXT_PRINTED if is_printed else _NEXT_DOCUMENT):
        reading.line = line
        if len(part) == len(data) or not _read_document(part, reading):
            _read_untidy(part, reading, line, is_printed)
        line += part.count(b"\n")
    reading.line = None


def _parts(data: bytes, boundary: re.Pattern[bytes]) -> Iterator[bytes]:
    start = 0
    for match in boundary.finditer(data):
        yield data[start : match.end()]
        start = match.end()
    yield data[start:]


def _read_document(data: bytes, reading: Reading) -> bool:
    """False, with nothing read, unless the data is exactly one document."""
    if otlp_json.read_directly(data, reading):
        return True
    try:
        document = parse_json(data)
    except ValueError:
        return False
    records.read(document, reading)
    return True


def _read_untidy(part: bytes, reading: Reading, first_line: int, is_printed: bool) -> None:
    """Read documents that run together or are followed by other text, up to the first fault."""
    text = part.decode(errors="replace")
    start = end = 0
    line = first_line
    while True:
        between = _BETWEEN.match(text, end)
        assert between
        reading.line = line = line + text.count("\n", start, between.end())
        start = between.end()
        # Among printed spans, other text is the program's own output, and no fault.
        if start == len(text) or (is_printed and not _SIGN_OF_JSON.search(text, start)):
            return
        if text[start] not in "{[":
            reading.skip(f"not JSON: {text[start : start + 40].splitlines()[0]!r}")
            return
        try:
            end = _decoder.raw_decode(text, start)[1]
            records.read(parse_json(text[start:end]), reading)
        except json.JSONDecodeError as error:
            reading.line = first_line + text.count("\n", 0, min(error.pos, len(text.rstrip())))
            reading.skip(_fault(error))
            return
        except (ValueError, RecursionError) as error:
            reading.skip(limits.TOO_DEEP if isinstance(error, RecursionError) else f"not valid JSON: {error}")
            return


def _fault(error: json.JSONDecodeError) -> str:
    if error.msg.startswith("Unterminated") or _UNFINISHED_TOKEN.fullmatch(error.doc, error.pos):
        return "the JSON is cut short"
    return f"not valid JSON at column {error.colno}: {error.msg.removesuffix(' at')}"
