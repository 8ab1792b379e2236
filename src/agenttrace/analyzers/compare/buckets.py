"""Sorts tasks by who got them right, and describes how each side thought about them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from agenttrace.analyzers.compare.pairing import Pair
from agenttrace.analyzers.compare.spend import known_mean
from agenttrace.analyzers.facts import extract_values
from agenttrace.model.results import RunResult
from agenttrace.model.run import Run

BUCKETS = {
    (True, False): "only_variant",
    (False, True): "only_baseline",
    (True, True): "both",
    (False, False): "neither",
}
MAX_RUNS_READ = 40
"""For each side of a bucket. Reading a run's text costs as much as ingesting it."""

_LOST = ("lost", "changed", "dropped at the end")
_HAN = "\u4e00-\u9fff"
# Short words are mostly grammar. Chinese has no spaces, so its words are approximated by pairs of characters.
_WORD = re.compile(rf"(?=([{_HAN}]{{2}}))|([^\W{_HAN}]{{4,}})")
_NAME = re.compile(r"(?<=[a-z,;:] )[A-Z][\w-]+(?: [A-Z][\w-]+)*")

Texture = tuple[int, float | None]
"""How many entities a run's agents wrote about, and the share of their words that the question also has."""


@dataclass(frozen=True, slots=True)
class Habits:
    """How one side went about a bucket's tasks."""

    gold_dropped: int
    """Runs in which an agent thought or wrote the gold answer, and the final answer lacks it."""
    gold_runs: int
    """Runs whose gold answer could be followed."""
    entities: float | None
    question_overlap: float | None
    runs_read: int
    """How many runs the two figures above are means of."""


@dataclass(frozen=True, slots=True)
class TaskScores:
    task_id: str
    variant_score: float
    baseline_score: float
    variant_runs: list[str]
    baseline_runs: list[str]


@dataclass(frozen=True, slots=True)
class Bucket:
    tasks: list[TaskScores]
    variant: Habits
    baseline: Habits


class Sorter:
    """Reads each run at most once, however many comparisons it is in."""

    def __init__(self, load: Callable[[str], Run], pass_score: float) -> None:
        self._texture = cache(lambda run_id: texture(load(run_id)))
        self._pass_score = pass_score

    def buckets(self, pairs: Sequence[Pair]) -> dict[str, Bucket]:
        groups: dict[str, list[Pair]] = {name: [] for name in BUCKETS.values()}
        for pair in pairs:
            right = pair.variant.score >= self._pass_score, pair.baseline.score >= self._pass_score
            groups[BUCKETS[right]].append(pair)
        return {
            name: Bucket(
                [_scores(pair) for pair in group],
                self._habits([run for pair in group for run in pair.variant.runs]),
                self._habits([run for pair in group for run in pair.baseline.runs]),
            )
            for name, group in groups.items()
        }

    def _habits(self, runs: Sequence[RunResult]) -> Habits:
        paths = [run.gold_path for run in runs if run.gold_path and run.gold_path.fate != "unknown"]
        dropped = [
            path
            for path in paths
            if path.fate in _LOST
            and any(hop.state == "held" and hop.place in ("reasoning", "reply") for hop in path.hops)
        ]
        # Trace ids are random, so the first by id are a fair sample.
        sample = sorted(run.id for run in runs if run.has_content)[:MAX_RUNS_READ]
        textures = [self._texture(run_id) for run_id in sample]
        return Habits(
            gold_dropped=len(dropped),
            gold_runs=len(paths),
            entities=known_mean(entities for entities, _ in textures),
            question_overlap=known_mean(overlap for _, overlap in textures),
            runs_read=len(sample),
        )


def texture(run: Run) -> Texture:
    written = "\n".join(text for call in run.model_calls for text in (call.reasoning, call.text))
    values = {value.text for value in extract_values(written) if value.is_specific}
    words, asked = _words(written), _words(run.question)
    overlap = len(words & asked) / len(words) if words and asked else None
    return len(values | set(_NAME.findall(written))), overlap


def _words(text: str) -> set[str]:
    return {pair or word for pair, word in _WORD.findall(text.casefold())}


def _scores(pair: Pair) -> TaskScores:
    ours, theirs = ([run.id for run in side.runs] for side in (pair.variant, pair.baseline))
    return TaskScores(pair.task_id, pair.variant.score, pair.baseline.score, ours, theirs)
