"""What every form of the comparison shows, and the sentences that they share."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple

from agenttrace.analyzers.compare.break_even import BreakEven, expected_score
from agenttrace.analyzers.compare.buckets import Habits
from agenttrace.analyzers.compare.spend import AXES, MATCHED_AXES, Ratio
from agenttrace.analyzers.compare.study import Comparison, Study
from agenttrace.analyzers.compare.verdict import signed
from agenttrace.analyzers.wording import counted
from agenttrace.reports.formatting import UNKNOWN, clip, compact, duration, money, number, percent

TONES = {"better": "good", "worse": "error", "inconclusive": "muted"}
_NAMED_TASKS = 8


@dataclass(frozen=True, slots=True)
class Report:
    studies: Mapping[str, Study]
    """By the condition that an experiment ran them under. The name is empty where there are no conditions."""
    notices: Sequence[str] = ()

    @property
    def rows(self) -> list[tuple[str, Comparison]]:
        return [
            (name, comparison) for name, study in self.studies.items() for comparison in study.comparisons
        ]

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for study in self.studies.values() for note in study.notes))

    @property
    def first(self) -> Study:
        """The baseline and the matched axis are the same in all."""
        return next(iter(self.studies.values()))


class SpendRow(NamedTuple):
    label: str
    variant: str
    baseline: str
    ratio: str
    matched: str
    tone: str


def to_json(report: Report) -> str:
    document = {
        "schema": 1,
        "match": report.first.match,
        "comparisons": [
            {**asdict(comparison), "condition": name or None} for name, comparison in report.rows
        ],
        "curves": [
            {**asdict(point), "condition": name or None}
            for name, study in report.studies.items()
            for point in study.curves
        ],
        "notes": [*report.notices, *report.notes],
    }
    return json.dumps(document, indent=2, allow_nan=False) + "\n"


def headline(report: Report) -> str:
    comparisons = [comparison for _, comparison in report.rows]
    if len(comparisons) == 1:
        return comparisons[0].summary
    baseline, axis = report.first.baseline, report.first.match
    wins: dict[bool, list[str]] = {True: [], False: []}
    for condition, comparison in report.rows:
        if comparison.verdict == "better":
            spend = comparison.spend[axis]
            where = f" under {condition}" if len(report.studies) > 1 else ""
            price = f" at {times(spend.ratio)}" if spend.ratio else ""
            figures = difference(comparison.score_diff) + price
            wins[_spent_no_more(spend)].append(f"{comparison.variant}{where} ({figures})")
    if not any(wins.values()):
        return f"No variant is shown to be better than {baseline}."
    if fair := ", ".join(wins[True]):
        fair = f"Better than {baseline} without using more {AXES[axis]}: {fair}."
    else:
        fair = f"No variant is shown to beat {baseline} without using more {AXES[axis]}."
    return (
        f"{fair} Better, but extra compute may explain it: {', '.join(wins[False])}." if wins[False] else fair
    )


def _spent_no_more(spend: Ratio) -> bool:
    return spend.matched is not None and (spend.matched or (spend.ratio is not None and spend.ratio < 1))


def times(ratio: float | None) -> str:
    return "–" if ratio is None else f"{ratio:,.2f}×"


def difference(value: float | None) -> str:
    return "–" if value is None else signed(value)


def interval(ci95: tuple[float, float] | None) -> str:
    return "–" if ci95 is None else " to ".join(map(signed, ci95))


def significant(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:#.3g}" if abs(value) < 100 else number(value)


def amount(axis: str, value: float | None) -> str:
    if axis == "tool_calls":
        return number(value, 1)
    return {"cost_usd": money, "time": duration}.get(axis, compact)(value)


def spend_rows(comparison: Comparison) -> list[SpendRow]:
    rows = [
        SpendRow(
            AXES[axis].capitalize()
            + (f" ({spend.pairs:,} pairs)" if 0 < spend.pairs < comparison.pairs else ""),
            amount(axis, spend.variant),
            amount(axis, spend.baseline),
            times(spend.ratio),
            *(matched(spend) if axis in MATCHED_AXES else ("", "")),
        )
        for axis, spend in comparison.spend.items()
    ]
    ours, theirs = comparison.score_per_1k_tokens.values()
    ratio = ours / theirs if ours is not None and theirs else None
    return [
        *rows,
        SpendRow("Score per 1,000 tokens", significant(ours), significant(theirs), times(ratio), "", ""),
    ]


def matched(spend: Ratio) -> tuple[str, str]:
    return {True: ("yes", "good"), False: ("no", "warning"), None: (UNKNOWN, "muted")}[spend.matched]


def bucket_names(comparison: Comparison) -> dict[str, str]:
    return {
        "only_variant": f"Only {clip(comparison.variant, 30)} right",
        "only_baseline": f"Only {clip(comparison.baseline, 30)} right",
        "both": "Both right",
        "neither": "Neither right",
    }


def habit_cells(habits: Habits) -> tuple[str, str, str]:
    """Gold dropped, entities, and overlap with the question."""
    return (
        f"{habits.gold_dropped:,} of {habits.gold_runs:,}" if habits.gold_runs else "–",
        "–" if habits.entities is None else number(habits.entities, 1),
        "–" if habits.question_overlap is None else percent(habits.question_overlap),
    )


def unpaired(comparison: Comparison) -> list[str]:
    sentences = []
    for name, tasks in zip(
        (comparison.variant, comparison.baseline), comparison.unpaired.values(), strict=True
    ):
        if tasks:
            named = ", ".join(clip(task, 40) for task in tasks[:_NAMED_TASKS])
            more = (
                f" and {len(tasks) - _NAMED_TASKS:,} more, which the JSON lists"
                if tasks[_NAMED_TASKS:]
                else ""
            )
            sentences.append(
                f"Left out {counted(len(tasks), 'task')} that only {name} has a score for: {named}{more}."
            )
    return sentences


def break_even(even: BreakEven) -> str:
    low, high = even.measured_loss_ci95
    measured = (
        f"{even.measured_loss:.1%} of {counted(even.facts, 'fact')} (95% interval {low:.1%} to {high:.1%})"
    )
    if even.break_even_loss is None:
        return f"The team's handoffs lose {measured}. The break-even rate needs gold answers on both sides."
    rates = f"One agent finds and keeps the needed fact in {percent(even.s1)} of runs"
    rates += f", and a worker in {percent(even.s2)}"
    if even.break_even_loss <= 0:
        return f"{rates}, so even perfect handoffs would not put the team ahead. They lose {measured}."
    limit = f"{even.break_even_loss:.1%}"
    return f"{rates}, so the team breaks even at a handoff loss of {limit}. It loses {measured}."


def three_facts(even: BreakEven) -> str:
    if even.s1 is None or even.s2 is None:
        return ""
    alone, together = expected_score(even.s1, 3), expected_score(even.s2, 3, even.measured_loss)
    return f"At these rates, one agent would score {alone:.2f} on three facts, and the team {together:.2f}."
