"""Options that several commands share."""

from pathlib import Path

import click

from agenttrace.cli.outputs import check_json, check_page
from agenttrace.model.locations import LOCAL_STORE, STORE_VARIABLE

paths_argument = click.argument("paths", metavar="[PATH]...", nargs=-1, is_eager=True)

store_option = click.option(
    "--store",
    envvar=STORE_VARIABLE,
    default=LOCAL_STORE,
    show_default=True,
    show_envvar=True,
    metavar="STORE",
    help="A folder, or s3://bucket/prefix.",
)

settings_option = click.option(
    "--settings",
    "settings_path",
    is_eager=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A settings file, in place of the nearest agenttrace.toml or pyproject.toml.",
)

scores_option = click.option(
    "--scores",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    is_eager=True,
    metavar="CSV",
    help="A table of trace_id and any of task_id, variant, score and gold.",
)

json_option = click.option(
    "--json",
    "json_file",
    type=click.File("w", encoding="utf-8", lazy=True),
    callback=check_json,
    metavar="FILE|-",
    help="Write JSON here; - is standard output.",
)

output_option = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=check_page,
    help="Write the report here, as one HTML file.",
)

fail_on_option = click.option(
    "--fail-on",
    type=click.Choice(["warning", "error"]),
    help="Exit with status 1 if a finding is at least this severe.",
)

scheduler_option = click.option(
    "--scheduler", metavar="tcp://…", help="Analyse the store on this Dask scheduler's workers."
)
