"""Files to raw telemetry. Formats are told apart by content, never by name.

`containers` takes a file's bytes apart into records, `records` says whose format each one is in, and one
module for each format turns records into spans.
"""

from agenttrace.ingest.formats.files import read_paths

__all__ = ["read_paths"]
