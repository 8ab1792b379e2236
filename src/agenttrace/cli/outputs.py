"""Checks where a report will go before the analysis, which can take minutes, and before anything is lost."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import click

_INPUT_PARAMETERS = ("scores", "settings_path", "tasks")
_NOT_PAGES = (".csv", ".json", ".jsonl", ".md", ".pdf")


def check_page(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    if path is not None:
        check_target(context, path)
        if str(path) == "-" or path.suffix.lower() in _NOT_PAGES:
            raise click.BadParameter(f"the report is an HTML file, such as report.html, and not {path}")
    return path


def check_json(context: click.Context, parameter: click.Parameter, file: IO[str] | None) -> IO[str] | None:
    if file is not None and file.name != "-":
        check_target(context, Path(file.name))
    return file


def check_target(context: click.Context, path: Path) -> None:
    """The command's inputs must be eager parameters, so that they are known by now."""
    if not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder for {path}")
    if not path.is_file():
        return
    for given in _inputs(context):
        holds_it = given.resolve() in path.resolve().parents
        if given.samefile(path) or (holds_it and not _is_report(path)):
            raise click.BadParameter(f"{path} is among the input, and would be overwritten")


def is_read_only(store: str) -> bool:
    return Path(store).is_dir() and not os.access(store, os.W_OK)


def _inputs(context: click.Context) -> Iterator[Path]:
    named = (*context.params.get("paths", ()), *map(context.params.get, _INPUT_PARAMETERS))
    return (Path(name) for name in named if isinstance(name, str | Path) and os.path.exists(name))  # noqa: PTH110


def _is_report(path: Path) -> bool:
    """An earlier report may lie among the traces, as after `audit . --json audit.json`."""
    if path.suffix.lower() in (".html", ".md"):
        return True
    with path.open("rb") as file:
        return b"".join(file.read(32).split()).startswith(b'{"schema":')
