"""Finds the files behind the user's paths, and reads each one."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from agenttrace.ingest.formats import limits
from agenttrace.ingest.formats.containers import read_bytes
from agenttrace.ingest.formats.reading import Reading
from agenttrace.model.errors import AgentTraceError
from agenttrace.model.spans import Skipped, Telemetry, Transcript

# A name never decides how a file is read, only whether a file in a folder is missed when it cannot be.
_DATA_SUFFIXES = {".binpb", ".gz", ".json", ".jsonl", ".ndjson", ".otlp", ".parquet", ".pb", ".zst"}


class _File(NamedTuple):
    path: Path | None
    """None is standard input."""
    named: bool


def read_paths(
    paths: Iterable[str | os.PathLike[str]], progress: Callable[[int, int], None] | None = None
) -> Telemetry:
    """Read files, folders and `-` (standard input). `progress` is told the files done and the files in all.

    Whatever cannot be read is listed in `skipped`. Only a path that does not exist raises.
    """
    telemetry = Telemetry()
    files: dict[str | None, _File] = {}
    for given in paths:
        for file in _files(os.fspath(given), telemetry.skipped):
            files.setdefault(os.path.realpath(file.path) if file.path else None, file)
    for done, file in enumerate(files.values(), 1):
        telemetry.extend(_read(file))
        if progress:
            progress(done, len(files))
    return telemetry


def _files(given: str, skipped: list[Skipped]) -> Iterator[_File]:
    if given == "-":
        yield _File(None, named=True)
    elif os.path.isdir(given):  # noqa: PTH112  Path's own tests raise on a name that is too long.
        yield from (_File(path, named=False) for path in sorted(_walk(given, skipped)))
    elif os.path.exists(given):  # noqa: PTH110
        yield _File(Path(given), named=True)
    else:
        raise AgentTraceError(f"{_printable(given)}: no such file or folder")


def _walk(root: str, skipped: list[Skipped]) -> Iterator[Path]:
    def note(error: OSError) -> None:
        skipped.append(Skipped(_printable(error.filename), None, _cannot_open(error)))

    for folder, folders, names in os.walk(root, onerror=note):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths = (Path(folder, name) for name in names if not name.startswith("."))
        yield from filter(os.path.isfile, paths)


def _read(file: _File) -> Telemetry:
    source = _printable(file.path or "stdin")
    expected = file.named or Path(source).suffix.lower() in _DATA_SUFFIXES
    try:
        data = _contents(file.path)
        reading = Reading(source, expected, len(data))
        read_bytes(data, reading)
    except limits.TooLarge as error:
        return Telemetry(skipped=[Skipped(source, None, str(error))])
    except OSError as error:
        return Telemetry(skipped=[Skipped(source, None, _cannot_open(error))])

    found = reading.found
    if reading.messages:
        found.transcripts.append(Transcript(reading.messages, source=source))
    if (unlisted := reading.faults - len(found.skipped)) > 0:
        found.skipped.append(Skipped(source, None, f"{unlisted:,} more parts could not be read"))
    if file.named and not (reading.recognised or reading.faults):
        reason = f"holds {reading.companion}, not traces" if reading.companion else "is empty"
        found.skipped.append(Skipped(source, None, reason))
    return found


def _contents(path: Path | None) -> bytes:
    too_large = limits.TooLarge(f"larger than {limits.LARGEST_FILE // limits.MIB:,} MiB; split it")
    if path and path.is_file():
        if path.stat().st_size > limits.LARGEST_FILE:
            raise too_large
        return path.read_bytes()
    # A pipe has no size to check beforehand.
    piped = io.BytesIO()
    with path.open("rb") if path else nullcontext(sys.stdin.buffer) as stream:
        while chunk := stream.read(limits.MIB):
            piped.write(chunk)
            if piped.tell() > limits.LARGEST_FILE:
                raise too_large
    return piped.getvalue()


def _cannot_open(error: OSError) -> str:
    return f"cannot be read: {error.strerror or error}"


def _printable(path: str | Path) -> str:
    return os.fsencode(path).decode(errors="replace")
