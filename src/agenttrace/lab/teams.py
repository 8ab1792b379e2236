"""The reference teams. Each splits one thinking budget among its agents, and returns its answer.

Planners, aggregators and judges are given no thinking, so that the budget buys only work on the task.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import agenttrace
from agenttrace.lab import prompts
from agenttrace.lab.model import Limits, Model, Task
from agenttrace.lab.search import search_tool

Team = Callable[[Task, Model, Limits], str]


def single(task: Task, model: Model, limits: Limits) -> str:
    return _work("solver", prompts.SOLVER, task, model, limits.thinking)


def single_long(task: Task, model: Model, limits: Limits) -> str:
    return _work("solver", prompts.CAREFUL_SOLVER, task, model, limits.thinking)


def sequential(task: Task, model: Model, limits: Limits) -> str:
    with agenttrace.agent("planner", role="planner"):
        briefs = _assign("worker", _plan(prompts.SEQUENCE_PLANNER, task, model, limits))
    share = limits.thinking // len(briefs)
    reports: list[str] = []
    for name, successor in pairwise([*briefs, "aggregator"]):
        prompt = _joined(replace(task, question=briefs[name]).prompt, *_numbered("Result of step", reports))
        with agenttrace.agent(name, role="worker"):
            report = model.ask(prompts.WORKER, prompt, thinking=share, tools=task.tools)
            reports.append(agenttrace.handoff(successor, report))
    return _select("aggregator", prompts.AGGREGATOR, task, model, _numbered("Report", reports))


def parallel(task: Task, model: Model, limits: Limits) -> str:
    with agenttrace.agent("planner", role="planner"):
        briefs = _assign("worker", _plan(prompts.PARALLEL_PLANNER, task, model, limits))
    reports = _fan_out(briefs, prompts.WORKER, task, model, limits)
    return _select("aggregator", prompts.AGGREGATOR, task, model, _numbered("Report", reports))


def roles(task: Task, model: Model, limits: Limits) -> str:
    notes: list[str] = []
    for name, instructions in (
        ("solver", prompts.SOLVER),
        ("fact-extractor", prompts.EXTRACTOR),
        ("sceptic", prompts.SCEPTIC),
    ):
        said = _work(name, instructions, task, model, limits.thinking // 4, notes)
        notes.append(f"From the {name}:\n{said}")
    return _work("second-solver", prompts.SECOND_SOLVER, task, model, limits.thinking // 4, notes)


def debate(task: Task, model: Model, limits: Limits) -> str:
    names, share = ("debater-1", "debater-2"), limits.thinking // 4
    openings = model.together(
        partial(_work, name, instructions, task, model, share)
        for name, instructions in zip(names, prompts.DEBATERS, strict=True)
    )
    seen = [
        (f"You said:\n{own}", f"Your opponent said:\n{other}") for own, other in (openings, openings[::-1])
    ]
    closings = model.together(
        partial(_work, name, prompts.REBUTTAL, task, model, share, notes)
        for name, notes in zip(names, seen, strict=True)
    )
    return _select("judge", prompts.JUDGE, task, model, _numbered("Candidate", closings))


def ensemble(task: Task, model: Model, limits: Limits) -> str:
    share = limits.thinking // limits.workers
    samples = model.together(
        partial(_work, f"sampler-{number}", prompts.SOLVER, task, model, share, temperature=0.7)
        for number in range(1, limits.workers + 1)
    )
    return _select("judge", prompts.JUDGE, task, model, _numbered("Candidate", samples))


def orchestrator(task: Task, model: Model, limits: Limits) -> str:
    """Nobody is shown the context. Each worker has only its brief, and searches for the rest."""
    task = Task(task.question, tools=task.tools or [search_tool(task.context)])
    with agenttrace.agent("lead", role="planner"):
        briefs = _assign("researcher", _plan(prompts.PARALLEL_PLANNER, task, model, limits))
        reports = _numbered("Report", _fan_out(briefs, prompts.RESEARCHER, task, model, limits))
        draft = model.ask(prompts.LEAD, _joined(task.question, *reports))
    with agenttrace.agent("citer", role="aggregator"):
        return model.ask(prompts.CITER, _joined(task.question, f"Draft:\n{draft}", *reports))


def review(task: Task, model: Model, limits: Limits) -> str:
    with agenttrace.agent("planner", role="planner"):
        plan = _numbered("Step", _plan(prompts.SEQUENCE_PLANNER, task, model, limits))
    share, notes = limits.thinking // (2 * limits.rounds), plan
    for _ in range(limits.rounds):
        work = _work("executor", prompts.EXECUTOR, task, model, share, notes)
        with agenttrace.agent("reviewer", role="reviewer"):
            verdict = model.ask(
                prompts.REVIEWER, _joined(task.prompt, f"The work:\n{work}"), thinking=share, tools=task.tools
            )
        if verdict.lstrip(' \n*#"').upper().startswith("APPROVED"):
            break
        notes = [*plan, f"Your earlier work:\n{work}", f"The review:\n{verdict}"]
    return work


TEAMS: dict[str, Team] = {
    team.__name__.replace("_", "-"): team
    for team in (single, single_long, sequential, parallel, roles, debate, ensemble, orchestrator, review)
}


def shares(team: Team, limits: Limits) -> int:
    """Into how many parts, at most, the team splits its budget."""
    fixed: dict[Team, int] = {single: 1, single_long: 1, roles: 4, debate: 4, review: 2 * limits.rounds}
    return fixed.get(team, limits.workers)


def _work(
    name: str,
    instructions: str,
    task: Task,
    model: Model,
    thinking: int,
    notes: Sequence[str] = (),
    temperature: float = 0,
) -> str:
    with agenttrace.agent(name, role="worker"):
        prompt = _joined(task.prompt, *notes)
        return model.ask(instructions, prompt, thinking=thinking, temperature=temperature, tools=task.tools)


def _assign(title: str, steps: Sequence[str]) -> dict[str, str]:
    """Name a worker for each step, and record the step as what it was handed."""
    briefs = {f"{title}-{number}": step for number, step in enumerate(steps, 1)}
    return {name: agenttrace.handoff(name, brief) for name, brief in briefs.items()}


def _fan_out(
    briefs: Mapping[str, str], instructions: str, task: Task, model: Model, limits: Limits
) -> list[str]:
    share = limits.thinking // len(briefs)
    return model.together(
        partial(_work, name, instructions, replace(task, question=brief), model, share)
        for name, brief in briefs.items()
    )


def _select(role: str, instructions: str, task: Task, model: Model, candidates: Sequence[str]) -> str:
    with agenttrace.agent(role, role=role):
        return model.ask(instructions, _joined(task.question, *candidates))


def _plan(instructions: str, task: Task, model: Model, limits: Limits) -> list[str]:
    """The planner's steps. If its reply holds no list, the whole question is the one step."""
    reply = model.ask(instructions, _joined(task.prompt, f"Use at most {limits.workers} items."))
    try:
        items = json.loads(reply[reply.index("[") : reply.rindex("]") + 1])
    except ValueError:
        items = []
    steps = [item if isinstance(item, str) else json.dumps(item, ensure_ascii=False) for item in items]
    # Surplus steps go to the last worker, since the last of them is often the one that answers.
    own, surplus = steps[: limits.workers - 1], steps[limits.workers - 1 :]
    return [*own, " ".join(surplus)] if surplus else own or [task.question]


def _numbered(label: str, texts: Iterable[str]) -> list[str]:
    return [f"{label} {number}:\n{text}" for number, text in enumerate(texts, 1)]


def _joined(*parts: str) -> str:
    return "\n\n".join(parts)
