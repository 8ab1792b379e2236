"""Raw spans and log records as immutable Parquet files, on disk or S3. docs/store.md gives the format."""

from agenttrace.store.rows import Batch, encode
from agenttrace.store.store import Store, open_store

__all__ = ["Batch", "Store", "encode", "open_store"]
