"""Files to raw telemetry. Formats are told apart by content, never by name."""

import gzip
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from agenttrace.ingest.formats import otlp_json
from agenttrace.model.errors import AgentTraceError
from agenttrace.model.spans import Skipped, Telemetry, Transcript
from agenttrace.otlp import parse_json, spans_from_request


def read_paths(
    paths: Iterable[str | os.PathLike[str]], progress: Callable[[int, int], None] | None = None
) -> Telemetry:
    """Read files, folders and `-` (stdin). `progress` is told the files done and the files in all."""
    files: list[Path] = []
    for path in map(Path, paths):
        if str(path) != "-" and not path.exists():
            raise AgentTraceError(f"{path}: no such file or folder")
        files += sorted(p for p in path.rglob("*") if p.is_file()) if path.is_dir() else [path]
    out = Telemetry()
    for done, path in enumerate(files, 1):
        try:
            _read(sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes(), str(path), out)
        except Exception as error:
            out.skipped.append(Skipped(str(path), None, str(error)))
        if progress:
            progress(done, len(files))
    return out


def _read(data: bytes, source: str, out: Telemetry) -> None:
    if data.startswith(b"\x1f\x8b"):
        data = gzip.decompress(data)
    if data.startswith(b"\n") and b"\x12" in data:
        out.spans += spans_from_request(ExportTraceServiceRequest.FromString(data), source)
        return
    try:
        documents = [parse_json(data)]
    except ValueError:
        documents = [parse_json(line) for line in data.splitlines() if line.strip()]
    for document in documents:
        _document(document, source, out)


def _document(document: Any, source: str, out: Telemetry) -> None:
    if isinstance(document, list):
        if document and "role" in document[0]:
            out.transcripts.append(Transcript(document, source=source))
        else:
            for item in document:
                _document(item, source, out)
    elif messages := document.get("messages") or document.get("history"):
        agents = document.get("agents") or document.get("system_prompt") or {}
        out.transcripts.append(Transcript(messages, document.get("question"), agents, source))
    else:
        otlp_json.read(document, source, out)
