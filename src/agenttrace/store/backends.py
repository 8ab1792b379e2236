"""Where a store's files live. A file appears whole or not at all, and is durable once it has."""

import os
import secrets
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from pyarrow import fs

from agenttrace.model.errors import AgentTraceError

UNFINISHED_SUFFIX = ".unfinished"


class Entry(NamedTuple):
    path: str
    """Relative to the store, with forward slashes."""
    size: int
    modified: float


class Backend(ABC):
    filesystem: fs.FileSystem
    root: str

    # So that a store which is opened again finds the footers that were read before.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and other.root == self.root

    def __hash__(self) -> int:
        return hash(self.root)

    @abstractmethod
    def put(self, path: str, data: bytes | pa.Buffer) -> None: ...

    @abstractmethod
    def entries(self, folder: str) -> list[Entry]:
        """The files below `folder`. Of a merged file and one that it replaces, at least one is there."""

    def open(self, path: str) -> pa.NativeFile:
        return self.filesystem.open_input_file(f"{self.root}/{path}")

    def get(self, path: str) -> bytes | None:
        try:
            with self.open(path) as file:
                return bytes(file.read())
        except (FileNotFoundError, NotADirectoryError):
            return None

    def exists(self, path: str) -> bool:
        return bool(self.filesystem.get_file_info(f"{self.root}/{path}").type != fs.FileType.NotFound)

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self.filesystem.delete_file(f"{self.root}/{path}")

    @abstractmethod
    def remove_if_empty(self, folder: str) -> None: ...


class Disk(Backend):
    def __init__(self, folder: Path) -> None:
        self._folder = folder.expanduser().absolute()
        self.filesystem = fs.LocalFileSystem()
        self.root = self._folder.as_posix()

    def put(self, path: str, data: bytes | pa.Buffer) -> None:
        target = self._folder / path
        _make_folder(target.parent)
        # Parquet readers, ours and others, pass over names that begin with a dot.
        unfinished = target.with_name(f".{secrets.token_hex(8)}{UNFINISHED_SUFFIX}")
        try:
            with unfinished.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(target)
        finally:
            unfinished.unlink(missing_ok=True)
        _sync_folder(target.parent)

    def entries(self, folder: str) -> list[Entry]:
        found: dict[str, Entry] = {}
        subfolders: set[str] = set()
        # Reading a folder is not atomic, and can miss both a merged file and what it replaces. The next
        # reading has the merged file, and a file that is gone when measured calls for one more.
        readings = 2
        while readings:
            readings -= 1
            for item in _scan(self._folder / folder):
                path = f"{folder}/{item.name}"
                if item.is_dir():
                    subfolders.add(path)
                elif path not in found and item.is_file():
                    try:
                        status = item.stat()
                        found[path] = Entry(path, status.st_size, status.st_mtime)
                    except FileNotFoundError:
                        readings = max(readings, not item.name.endswith(UNFINISHED_SUFFIX))
        return [*found.values(), *(entry for subfolder in subfolders for entry in self.entries(subfolder))]

    def remove_if_empty(self, folder: str) -> None:
        with suppress(OSError):
            (self._folder / folder).rmdir()


class S3(Backend):
    """Credentials, region and endpoint come from the usual AWS variables and files."""

    def __init__(self, bucket_and_prefix: str) -> None:
        self.root = bucket_and_prefix.strip("/")
        self.filesystem = fs.S3FileSystem(
            region=os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION"),
            endpoint_override=os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL"),
            allow_delayed_open=True,
        )

    def put(self, path: str, data: bytes | pa.Buffer) -> None:
        with self.filesystem.open_output_stream(f"{self.root}/{path}", compression=None) as stream:
            stream.write(data)

    def entries(self, folder: str) -> list[Entry]:
        # S3 lists in name order, and a merged file's name sorts after those that it replaces.
        selector = fs.FileSelector(f"{self.root}/{folder}", allow_not_found=True, recursive=True)
        return [
            Entry(info.path.removeprefix(f"{self.root}/"), info.size, info.mtime_ns / 1e9)
            for info in self.filesystem.get_file_info(selector)
            if info.is_file
        ]

    def remove_if_empty(self, folder: str) -> None:
        """S3 has no folders to remove."""


def backend_for(location: str) -> Backend:
    scheme, is_url, rest = location.partition("://")
    if location and not is_url:
        return Disk(Path(location))
    if scheme != "s3" or not rest.strip("/"):
        raise AgentTraceError(
            f"{location!r} is no place for a store, which is a folder or s3://bucket/prefix"
        )
    return S3(rest)


def _scan(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except FileNotFoundError:
        return []


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync_folder(folder.parent)


def _sync_folder(folder: Path) -> None:
    """A new name is durable only once its folder is. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
