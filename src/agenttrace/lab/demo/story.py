"""Which runs happen when. In the second week a release moves the support desk to a dearer model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from random import Random

from agenttrace.lab import teams
from agenttrace.lab.demo import cases
from agenttrace.lab.demo.script import Fault
from agenttrace.reports.wording import DEMO_MODEL_SUFFIX

DAYS = 14
RELEASE_DAY = 8
VERSIONS = ("2.3.1", "2.4.0")
BASELINE = "single"

# The suffix keeps anyone from taking these for the real models, whose list prices still apply.
SMALL, MEDIUM, LARGE = (f"claude-{size}-4-5{DEMO_MODEL_SUFFIX}" for size in ("haiku", "sonnet", "opus"))
OTHER = f"gemini-2.5-pro{DEMO_MODEL_SUFFIX}"


@dataclass(frozen=True, slots=True)
class Scene:
    workflow: str
    team: teams.Team
    model: str
    thinking: int
    start: datetime
    version: str
    case: cases.Case
    fault: Fault | None
    scored: bool = False
    task_id: str | None = None
    variant: str | None = None


@dataclass(frozen=True, slots=True)
class Workflow:
    name: str
    team: teams.Team
    questions: Sequence[cases.MakeCase]
    runs_a_day: int
    setups: tuple[tuple[str, int], tuple[str, int]]
    """The model and the thinking budget, before and after the release."""
    faults: Mapping[int, Sequence[Fault]]
    """By day."""
    scored: bool = False


WORKFLOWS = (
    Workflow(
        "support-desk",
        teams.orchestrator,
        (cases.store_pickup, cases.late_order, cases.return_request),
        9,
        ((MEDIUM, 6000), (LARGE, 8000)),
        {
            1: ["omits"],
            3: ["misreads"],
            8: ["omits", "omits"],
            9: ["omits", "omits"],
            10: ["omits", "misreads"],
            11: ["omits", "omits"],
        },
    ),
    Workflow(
        "alert-triage",
        teams.parallel,
        (cases.latency_alert,),
        4,
        ((OTHER, 9000), (OTHER, 9000)),
        {2: ["loops"], 4: ["drops"], 7: ["loops"], 9: ["invents", "loops"], 11: ["drops", "loops"]},
    ),
    Workflow(
        "invoice-check",
        teams.review,
        (cases.invoice,),
        4,
        ((SMALL, 8000), (SMALL, 8000)),
        {0: ["overthinks"], 10: ["misreads"]},
        scored=True,
    ),
)

EVAL_TASKS = 24
EVAL_QUESTIONS = (cases.lead_time, cases.late_order, cases.lead_time, cases.invoice)
EVAL_BUDGETS = (4000, 12000)
EVAL_VARIANTS: dict[str, tuple[tuple[float, float], Sequence[Fault]]] = {
    BASELINE: ((0.58, 0.78), ("gives up", "gives up", "gives up", "omits")),
    "sequential": ((0.85, 0.97), ("omits", "cut off", "gives up")),
    "debate": ((0.62, 0.8), ("gives up", "gives up", "drops")),
}
"""The hardest task that each variant solves at each budget, and the ways in which it fails."""


def first_day(today: date) -> date:
    """The Monday on which the last two full ISO weeks begin."""
    return today - timedelta(today.weekday() + DAYS)


def scenes(today: date) -> list[Scene]:
    monday = datetime.combine(first_day(today), time(), UTC)
    return sorted([*_production(monday), *_evaluation(monday)], key=lambda scene: scene.start)


def _production(monday: datetime) -> Iterator[Scene]:
    random = Random(1)
    for day in range(DAYS):
        released = day >= RELEASE_DAY
        for workflow in WORKFLOWS:
            count = workflow.runs_a_day // 3 if day % 7 >= 5 else workflow.runs_a_day + random.randint(-1, 1)
            faults = workflow.faults.get(day, ())
            for index in range(count):
                start = monday + timedelta(day, hours=random.uniform(7, 19))
                case = random.choice(workflow.questions)(random, start.date())
                fault = faults[index] if index < len(faults) else None
                model, thinking = workflow.setups[released]
                yield Scene(
                    workflow.name,
                    workflow.team,
                    model,
                    thinking,
                    start,
                    VERSIONS[released],
                    case,
                    fault,
                    workflow.scored,
                )


def _evaluation(monday: datetime) -> Iterator[Scene]:
    """One or two tasks a night, through every variant at every budget."""
    random = Random(2)
    difficulties = random.sample(range(EVAL_TASKS), EVAL_TASKS)
    for index, difficulty in enumerate(difficulties):
        day = index * DAYS // EVAL_TASKS
        case = EVAL_QUESTIONS[index % len(EVAL_QUESTIONS)](random, monday.date())
        for variant, (skills, faults) in EVAL_VARIANTS.items():
            luck = random.gauss(0, 0.12)
            for budget, skill in zip(EVAL_BUDGETS, skills, strict=True):
                yield Scene(
                    "nightly-eval",
                    teams.TEAMS[variant],
                    SMALL,
                    budget,
                    monday + timedelta(day, hours=random.uniform(2, 3)),
                    VERSIONS[day >= RELEASE_DAY],
                    case,
                    None if difficulty / EVAL_TASKS + luck < skill else random.choice(faults),
                    scored=True,
                    task_id=f"task-{index + 1:02}",
                    variant=variant,
                )
