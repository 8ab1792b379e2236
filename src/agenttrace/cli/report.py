"""`agenttrace report`."""

import math
import os
import re
import shlex
from collections.abc import Callable
from datetime import UTC, date, datetime, tzinfo
from pathlib import Path
from typing import IO, TYPE_CHECKING
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import click

from agenttrace.analyzers.trends.periods import DAY, WEEK, Period
from agenttrace.cli import options
from agenttrace.cli.outputs import check_target
from agenttrace.model.findings import Severity
from agenttrace.model.locations import LOCAL_STORE

if TYPE_CHECKING:
    from agenttrace.pipeline.result import Audit
    from agenttrace.pipeline.stored import Summaries
    from agenttrace.reports.weekly import Report

_EXTENSIONS = (".html", ".md", ".csv", ".json")
_YEARS = range(1970, 2200)
_PATHS_SHOWN = 3


@click.command()
@options.paths_argument
@options.store_option
@click.option("--week", metavar="2026-W40", help="An ISO week. The default is the last full one.")
@click.option("--since", metavar="TIME", help="A date or time, such as 2026-10-01 or 2026-10-01T09:00.")
@click.option("--until", metavar="TIME", help="The first date or time to leave out. The default is now.")
@click.option("--tz", default="UTC", show_default=True, metavar="ZONE", help="Such as Europe/Berlin.")
@options.scores_option
@options.json_option
@click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help=f"Write the report here, as {', '.join(_EXTENSIONS)}. It can be repeated.",
)
@click.option("--no-content", is_flag=True, help="Leave out all trace text, apart from names.")
@options.fail_on_option
@options.scheduler_option
@options.settings_option
def report(
    paths: tuple[str, ...],
    store: str,
    week: str | None,
    since: str | None,
    until: str | None,
    tz: str,
    scores: Path | None,
    json_file: IO[str] | None,
    outputs: tuple[Path, ...],
    no_content: bool,
    fail_on: Severity | None,
    scheduler: str | None,
    settings_path: Path | None,
) -> None:
    """Write the weekly cost and failure report.

    Each PATH is a trace file, a folder of them, or - for standard input. With no PATH, the store is read.
    With neither -o nor --json, a summary in Markdown is printed.
    """
    from agenttrace.cli.common import audit_for, gate, note, summaries_for
    from agenttrace.pipeline.api import make_job
    from agenttrace.reports.weekly import headline, weekly_report

    # Rounded up, so that a run that has only just started is before it.
    now = datetime.fromtimestamp(math.ceil(datetime.now(UTC).timestamp()), _zone(tz))
    period = _period(week, since, until, now)
    for output in outputs:
        _check_output(output)
    audit: Audit | Summaries
    if paths:
        # Files are read whole anyway, and their other runs tell which dates have data.
        audit = audit_for(make_job(settings_path, scores), paths, store, scores, scheduler)
    else:
        job = make_job(settings_path, scores, max(period.previous.start_ns, 0), period.end_ns)
        audit = summaries_for(job, store, scheduler)
    found = weekly_report(
        audit.runs,
        period,
        content=not no_content,
        other_days=() if paths else _other_days(store, period),
        now=now,
        skipped=len(audit.skipped),
        show_arguments=_show_arguments(paths, store, scores, settings_path),
    )
    if json_file:
        json_file.write(_renderer(".json")(found))
    for output in outputs:
        output.write_text(_renderer(output.suffix.lower())(found), encoding="utf-8")
        note(f"Wrote {output}")
    if not (json_file or outputs):
        _print(_renderer(".md")(found))
    elif not found.trend.now.runs:
        note(headline.nothing(found))
    gate(found.trend.now.alarms, fail_on)


def _zone(name: str) -> tzinfo:
    try:
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        message = f"{name} is not a time zone; use a name such as Europe/Berlin"
        raise click.BadParameter(message, param_hint="--tz") from error


def _period(week: str | None, since: str | None, until: str | None, now: datetime) -> Period:
    zone = now.tzinfo or UTC
    if week is not None and (since, until) != (None, None):
        raise click.UsageError("give --week, or --since and --until, but not both")
    if week is not None:
        _check_year(week, "--week")
        return Period.named(week, zone)
    if since is None and until is None:
        return Period.last_full_week(now)
    end = now if until is None else _time(until, zone, "--until")
    period = Period(end - WEEK if since is None else _time(since, zone, "--since"), end)
    if period.start_ns >= period.end_ns:
        raise click.UsageError(f"--since must be before {'now' if until is None else '--until'}")
    return period


def _time(text: str, zone: tzinfo, option: str) -> datetime:
    try:
        time = datetime.fromisoformat(text)
    except ValueError as error:
        message = f"{text} is not a date or time, such as 2026-10-01 or 2026-10-01T09:00"
        raise click.BadParameter(message, param_hint=option) from error
    _check_year(text, option)
    return time.astimezone(zone) if time.tzinfo else time.replace(tzinfo=zone)


def _check_year(text: str, option: str) -> None:
    if (year := re.match(r"\s*(\d{4})", text)) and int(year[1]) not in _YEARS:
        raise click.BadParameter(f"{text} is not between {_YEARS[0]} and {_YEARS[-1]}", param_hint=option)


def _check_output(path: Path) -> None:
    """Before the analysis, which can take minutes."""
    if path.suffix.lower() not in _EXTENSIONS:
        raise click.BadParameter(f"{path} must end in one of {', '.join(_EXTENSIONS)}", param_hint="-o")
    check_target(click.get_current_context(), path)


def _other_days(location: str, period: Period) -> set[date]:
    """The days with data outside the two periods."""
    from agenttrace.store import open_store

    store, since, until = open_store(location), period.previous.start_ns, period.end_ns
    stored, found = store.days(), set[date]()
    for name in stored:
        midnight = datetime.fromisoformat(name).replace(tzinfo=UTC)
        day = Period(midnight, midnight + DAY)
        if since <= day.start_ns and day.end_ns <= until:
            continue
        # The store's days are in UTC. Only where that could mislead is it worth reading the day's index.
        if (day.start_ns < until and since < day.end_ns) or (name == stored[-1] and period.end.utcoffset()):
            starts = store.index(day.start_ns, day.end_ns)["start_ns"].to_pylist()
            found |= {period.day_of(start) for start in starts if not since <= start < until}
        else:
            found.add(day.first_day)
    return found


def _show_arguments(paths: tuple[str, ...], store: str, scores: Path | None, settings: Path | None) -> str:
    words = sorted(paths)
    if len(words) > _PATHS_SHOWN:
        words = [os.path.relpath(os.path.commonpath([Path(path).absolute() for path in paths]))]
    if not paths and store != LOCAL_STORE:
        words += ["--store", store]
    for option, value in (("--scores", scores), ("--settings", settings)):
        words += [option, str(value)] if value else []
    return shlex.join(words)


def _renderer(extension: str) -> Callable[["Report"], str]:
    from agenttrace.reports.weekly import csv, json, markdown, page

    renderers = page.render_weekly, markdown.render_markdown, csv.render_csv, json.render_json
    return dict(zip(_EXTENSIONS, renderers, strict=True))[extension]


def _print(markdown: str) -> None:
    from rich.console import Console

    console = Console()
    if console.is_terminal:
        from rich.markdown import Markdown

        console.print(Markdown(markdown, hyperlinks=False))
    else:
        click.echo(markdown, nl=False)
