"""`agenttrace experiment`."""

from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from agenttrace.cli import options
from agenttrace.cli.compare import match_option, seed_option, write_comparison
from agenttrace.cli.spending import api_base_option, max_cost_option, progress_bar, spent
from agenttrace.model.errors import AgentTraceError

if TYPE_CHECKING:
    from agenttrace.lab.experiment.plan import Trial
    from agenttrace.lab.experiment.runner import Runner

_COUNT = click.IntRange(1, 1000)


@click.command(context_settings={"show_default": True})
@click.argument("tasks", type=click.Path(exists=True, dir_okay=False, path_type=Path), is_eager=True)
@click.option("--model", required=True, metavar="MODEL", help="A litellm model, such as openai/gpt-5-mini.")
@click.option(
    "--team",
    "teams",
    multiple=True,
    default=["sequential"],
    metavar="TEAM",
    help="A team to try. Repeatable.",
)
@click.option("--baseline", default="single", metavar="TEAM", help="The team that the others must beat.")
@click.option(
    "--budget",
    "budgets",
    type=click.IntRange(min=0),
    multiple=True,
    default=[4096],
    metavar="TOKENS",
    help="Thinking tokens for a whole team. Repeatable.",
)
@click.option("--workers", type=_COUNT, default=3, metavar="N", help="Workers or samples in a team.")
@click.option("--rounds", type=_COUNT, default=2, metavar="N", help="The most rounds of review.")
@click.option("--repeats", type=_COUNT, default=1, metavar="N", help="Runs of each trial.")
@click.option(
    "--degrade",
    multiple=True,
    metavar="KIND:SHARE",
    help="Also run with a damaged context: delete, mask, substitute or distract, as in mask:0.3. Repeatable.",
)
@click.option("--paraphrase", is_flag=True, help="Also run with reworded questions.")
@click.option("--judge", metavar="MODEL", help="Grade with this model, not by exact match.")
@click.option("--rubric", metavar="TEXT", help="What the judge counts as correct.")
@max_cost_option
@click.option("--concurrency", type=_COUNT, default=4, metavar="N", help="Trials under way at once.")
@api_base_option
@click.option("--store", default="agenttrace-experiment", metavar="STORE", help="Where runs are kept.")
@match_option
@seed_option
@options.settings_option
@options.json_option
@options.output_option
def experiment(
    tasks: Path,
    model: str,
    teams: tuple[str, ...],
    baseline: str,
    budgets: tuple[int, ...],
    workers: int,
    rounds: int,
    repeats: int,
    degrade: tuple[str, ...],
    paraphrase: bool,
    judge: str | None,
    rubric: str | None,
    max_cost: float | None,
    concurrency: int,
    api_base: str | None,
    store: str,
    match: str,
    seed: int,
    settings_path: Path | None,
    json_file: TextIO | None,
    output: Path | None,
) -> None:
    """Run teams and one agent on the same tasks and budgets, and compare them. Run it again to resume.

    TASKS is CSV, TSV, JSON or JSON Lines, with question, gold, and optionally context and id.

    A TEAM is single, single-long, sequential, parallel, roles, debate, ensemble, orchestrator, review,
    or your own MODULE:FUNCTION, which is called as (question, context, model, budget).
    """
    from agenttrace.cli.common import run_audit
    from agenttrace.lab.experiment import results, scoring
    from agenttrace.lab.experiment.conditions import Condition
    from agenttrace.lab.experiment.plan import Plan
    from agenttrace.lab.experiment.runner import Runner
    from agenttrace.lab.experiment.tasks import read_tasks
    from agenttrace.lab.experiment.variants import Variant
    from agenttrace.lab.live import Account
    from agenttrace.lab.model import Limits
    from agenttrace.reports.compare.report import Report
    from agenttrace.settings import load_settings

    if rubric and not judge:
        raise click.UsageError("--rubric needs --judge")
    if set(teams) == {baseline}:
        raise click.UsageError("give a --team other than the baseline")
    conditions = [Condition(), *map(Condition.parse, degrade), *[Condition("paraphrase")] * paraphrase]
    plan = Plan(
        problems=read_tasks(tasks),
        model=model,
        variants=[Variant(name) for name in dict.fromkeys((baseline, *teams))],
        limits=[Limits(budget, workers, rounds) for budget in sorted(set(budgets))],
        conditions=list(dict.fromkeys(conditions)),
        repeats=repeats,
        judge=judge,
        rubric=rubric or scoring.RUBRIC,
        seed=seed,
    )
    settings = load_settings(settings_path)
    account = Account(settings, max_cost, api_base)
    with Runner(plan, store, account, settings, concurrency) as runner:
        notices = list(filter(None, [runner.model.dial.caveat(plan.smallest_share)]))
        trials, finished = plan.trials(runner.reword), runner.finished()
        waiting = [trial for trial in trials if trial.key not in finished]
        click.echo("\n".join([*notices, f"{len(waiting):,} of {len(trials):,} trials to run."]), err=True)
        with progress_bar("Running", len(waiting), account) as advance:
            runner.run(waiting, advance)
    click.echo(f"Spent {spent(account)}. The runs are in {store}.", err=True)

    finished = runner.finished()
    shortfall = _shortfall(runner, [trial for trial in trials if trial.key not in finished])
    if not any(trial.key in finished for trial in trials):
        raise AgentTraceError(shortfall)
    audit = run_audit((), store, settings_path)
    if not (studies := results.studies(trials, finished, audit, match, settings.pass_score, seed)):
        raise AgentTraceError(f"there is nothing to compare yet. {shortfall}")
    write_comparison(Report(studies, [*notices, *filter(None, [shortfall])]), audit, json_file, output)
    if runner.failures:
        raise AgentTraceError(f"{len(runner.failures):,} of the trials failed")


def _shortfall(runner: "Runner", unfinished: list["Trial"]) -> str:
    if not unfinished:
        return ""
    reasons = ["The next call could have passed --max-cost."] if runner.reached_cap else []
    reasons += [f"{len(runner.failures):,} failed, the first being {first}" for first in runner.failures[:1]]
    return " ".join(
        [f"{len(unfinished):,} of the trials did not finish; the same command resumes them.", *reasons]
    )
