"""`agenttrace replay`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TextIO

import click

from agenttrace.cli import options
from agenttrace.cli.spending import api_base_option, max_cost_option, progress_bar


@click.command()
@click.argument("ref", metavar="RUN")
@options.paths_argument
@options.store_option
@click.option(
    "--finding", type=click.IntRange(min=1), metavar="N", help="Put back the fact of the Nth finding."
)
@click.option("--handoff", metavar="FROM:TO", help="Replace what one agent handed to another.")
@click.option("--text", metavar="TEXT", help="What --handoff should have said.")
@click.option(
    "--expect", metavar="TEXT", help="What a right answer holds. Default: the gold answer, else the fact."
)
@click.option(
    "-n", "times", type=click.IntRange(1, 1000), default=10, show_default=True, help="Replays on each side."
)
@click.option("--model", metavar="MODEL", help="A litellm model to use in place of the recorded ones.")
@api_base_option
@max_cost_option
@options.scores_option
@options.settings_option
@options.json_option
def replay(
    ref: str,
    paths: tuple[str, ...],
    store: str,
    finding: int | None,
    handoff: str | None,
    text: str | None,
    expect: str | None,
    times: int,
    model: str | None,
    api_base: str | None,
    max_cost: float | None,
    scores: Path | None,
    settings_path: Path | None,
    json_file: TextIO | None,
) -> None:
    """Test a suspected cause: replay a run's later model calls with it fixed, and without.

    By default, the fact of the worst finding that lost one is put back. This sends the recorded prompts
    to the model's provider, and costs money. No tool is ever run.
    """
    from agenttrace.cli.common import find_run
    from agenttrace.cli.terminal import Terminal
    from agenttrace.lab.live import Account
    from agenttrace.lab.replay import attempt, patch, terminal, trial
    from agenttrace.settings import load_settings

    if (handoff is None) != (text is None) or (handoff and finding):
        raise click.UsageError("give --handoff and --text together, and without --finding")
    run, result = find_run(ref, paths, store, settings_path, scores)
    trial.check_recorded(run)
    change = (
        patch.replace_handoff(run, handoff, text or "")
        if handoff
        else patch.restore_fact(run, result, finding)
    )
    route = attempt.route(run, change)
    expect = (expect or run.gold or change.fact or "").strip()
    if not expect:
        raise click.UsageError("the run has no gold answer, so say with --expect what a right answer holds")
    account = Account(load_settings(settings_path), max_cost, api_base)
    with progress_bar("Replaying", 2 * times, account) as advance:
        outcome = trial.replay(route, expect, times, account, model, advance)
    if json_file:
        json_file.write(json.dumps({"schema": 1, **asdict(outcome)}, indent=2) + "\n")
    if json_file is None or json_file.name != "-":
        terminal.print_outcome(outcome, Terminal())
