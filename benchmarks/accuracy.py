"""Scores the audit on labelled traces, beside what a trivial guess would score."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import click
from platformdirs import user_cache_path

from agenttrace.analyzers.analysis import Analyzer
from agenttrace.analyzers.engine import all_rules
from agenttrace.analyzers.judge import Judge
from agenttrace.analyzers.wording import counted
from agenttrace.model.errors import AgentTraceError
from agenttrace.model.findings import Finding
from agenttrace.model.results import RunResult
from agenttrace.model.run import Run
from agenttrace.model.steps import Step, UserMessage
from agenttrace.pipeline.api import audit
from agenttrace.settings import Settings, load_settings

Label = dict[str, Any]
Fault = tuple[str, str]
"""A rule's name or a MAST mode, and the agent at fault."""


@dataclass
class Answer:
    """What one contestant says of one trace file."""

    faults: set[Fault]
    spans: set[str]
    suspects: list[tuple[str, int]]
    alarms: int


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--judge", "model", metavar="MODEL", help="Also score the rules and this judge together.")
@click.option("--max-cost", type=click.FloatRange(min=0), metavar="DOLLARS", help="For all the suites.")
def main(folder: Path, model: str | None, max_cost: float | None) -> None:
    """Score the suite in FOLDER, or each suite inside it.

    A suite is a folder with traces/ and labels.json, which maps a trace file's name to any of:

    \b
      "faults": [{"rule": NAME or "mast": "2.4", "agent": NAME}]   [] for a healthy run
      "agent": NAME, "step": NUMBER                                the cause of a failure
      "annotations": [{"location": SPAN_ID}]                       spans that were flagged

    Precision and recall count the alarms of the handoff and MAST rules. The baselines accuse the first worker
    of the suite's commonest fault, blame the first worker steps after step 0, and flag every step.
    """
    suites = [path.parent for path in (*folder.glob("labels.json"), *sorted(folder.glob("*/labels.json")))]
    if not suites:
        raise click.UsageError(f"neither {folder} nor a folder inside it has a labels.json")
    try:
        cache = user_cache_path("agenttrace") / "judge"
        judge = Judge(model, settings=load_settings(), max_cost=max_cost, cache_dir=cache) if model else None
        for suite in suites:
            report(suite, judge)
    except AgentTraceError as error:
        raise click.ClickException(str(error)) from error


def report(suite: Path, judge: Judge | None) -> None:
    try:
        labels: dict[str, Label] = json.loads((suite / "labels.json").read_bytes())
    except ValueError as error:
        raise AgentTraceError(f"{suite / 'labels.json'}: {error}") from error
    labels = {
        name: label for name, label in labels.items() if label.keys() & {"faults", "step", "annotations"}
    }
    if not labels:
        return
    # The default settings, so that a figure does not depend on the folder that it was measured in.
    found = audit([suite / "traces"], settings=Settings())
    results = [result for result in found.runs if Path(result.source).name in labels]
    runs = [found.load(result.id) for result in results]
    columns = {"rules": audited(results, labels)}
    unjudged = 0
    if judge:
        click.echo(judge.estimate(runs), err=True)
        opinions, analyzer = judge.opinions(runs), Analyzer(Settings())
        columns["with judge"] = audited([analyzer.analyze(run, opinions[run.id]) for run in runs], labels)
        unjudged = sum(bool(not_checked) for _, not_checked, _ in opinions.values())
    columns["baseline"] = guessed(runs, labels)

    scores = [dict(measures(labels, answers)) for answers in columns.values()]
    click.echo(
        f"{f'{suite.resolve().name} ({len(labels)} files)':<36}" + "".join(f"{c:>18}" for c in columns)
    )
    for measure in scores[0]:
        click.echo(f"  {measure:<34}" + "".join(f"{score[measure]:>18}" for score in scores))
    if unread := labels.keys() - {Path(run.source).name for run in runs}:
        click.echo(f"  {len(unread)} labelled files gave no run, and count as misses.")
    if unjudged:
        click.echo(f"  The judge left all or part of {counted(unjudged, 'run')} unchecked.")
    click.echo()


def audited(results: Sequence[RunResult], labels: dict[str, Label]) -> dict[str, Answer]:
    by_mode = any("mast" in fault for label in labels.values() for fault in label.get("faults", ()))
    answers = blank()
    for result in results:
        answer = answers[Path(result.source).name]
        answer.alarms += len(result.alarms)
        answer.suspects += [(suspect.agent, suspect.step) for suspect in result.suspects]
        for alarm in result.alarms:
            if (alarm.mast or is_handoff(alarm)) and alarm.span_id:
                answer.spans.add(alarm.span_id)
            if kind := alarm.mast if by_mode else is_handoff(alarm) and alarm.rule:
                answer.faults.add((kind, (alarm.agent or "").casefold()))
    return answers


def guessed(runs: Sequence[Run], labels: dict[str, Label]) -> dict[str, Answer]:
    kinds = Counter(kind for label in labels.values() for kind, _ in labelled_faults(label))
    answers = blank()
    for run in runs:
        workers = [agent for agent in run.agents.values() if agent.role != "planner"]
        # Beside agents that have instructions, a speaker with none is a program, such as a code executor.
        names = {agent.name for agent in workers if agent.instructions} or {agent.name for agent in workers}
        early = [step for step in run.model_calls if step.number and step.agent in names]
        first: Sequence[Step] = early[:3] or run.steps[:1]
        answer = answers[Path(run.source).name]
        answer.faults |= {
            (kind, step.agent.casefold()) for kind, _ in kinds.most_common(1) for step in first[:1]
        }
        answer.spans |= {step.span_id for step in run.steps if not isinstance(step, UserMessage)}
        answer.suspects += [(step.agent, step.number) for step in first]
        answer.alarms = len(answer.spans) if "annotations" in labels[Path(run.source).name] else 1
    return answers


def measures(labels: dict[str, Label], answers: dict[str, Answer]) -> Iterator[tuple[str, str]]:
    def cases(key: str) -> list[tuple[Label, Answer]]:
        return [(label, answers[name]) for name, label in labels.items() if key in label]

    if any(label["faults"] for label, _ in cases("faults")):
        yield from overlap(
            "fault", [(said.faults, labelled_faults(label)) for label, said in cases("faults")]
        )
    if healthy := [said for label, said in cases("faults") if not label["faults"]]:
        yield "healthy runs with an alarm", rate(said.alarms > 0 for said in healthy)
    if flagged := cases("annotations"):
        spans = [(said.spans, {item["location"] for item in label["annotations"]}) for label, said in flagged]
        yield from overlap("span", spans)
    if blamed := [(label["agent"].casefold(), label["step"], said.suspects) for label, said in cases("step")]:
        yield "suspect agent", rate(bool(s) and s[0][0].casefold() == agent for agent, _, s in blamed)
        for measure, depth in (("suspect step", 1), ("suspect step in the top three", 3)):
            yield measure, rate(any(number == step for _, number in s[:depth]) for _, step, s in blamed)
    yield "median alarms a run", f"{median(answers[name].alarms for name in labels):g}"


def overlap(subject: str, pairs: Sequence[tuple[set[Any], set[Any]]]) -> Iterator[tuple[str, str]]:
    yield f"{subject} precision", rate(item in truth for said, truth in pairs for item in said)
    yield f"{subject} recall", rate(item in said for said, truth in pairs for item in truth)


def rate(outcomes: Iterable[bool]) -> str:
    counts = Counter(outcomes)
    return f"{counts[True] / counts.total():.2f} ({counts[True]}/{counts.total()})" if counts else "none"


def labelled_faults(label: Label) -> set[Fault]:
    return {(f.get("mast") or f["rule"], f["agent"].casefold()) for f in label.get("faults", ())}


def is_handoff(finding: Finding) -> bool:
    rule = all_rules().get(finding.rule)
    return rule is not None and rule.family == "handoff"


def blank() -> dict[str, Answer]:
    return defaultdict(lambda: Answer(set(), set(), [], 0))


if __name__ == "__main__":
    main()
