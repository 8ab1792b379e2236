"""The trials that an experiment consists of."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from agenttrace.lab.experiment.conditions import Condition, Reword
from agenttrace.lab.experiment.tasks import Problem
from agenttrace.lab.experiment.variants import Variant
from agenttrace.lab.model import Limits, Task


@dataclass(frozen=True, slots=True)
class Trial:
    key: str
    """The same whenever the same work is asked for, which is how a finished trial is recognised."""
    condition: str
    problem: Problem
    variant: Variant
    limits: Limits

    @property
    def task(self) -> Task:
        """What the variant is shown, which is not the gold answer."""
        return Task(self.problem.question, self.problem.context)


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    problems: Sequence[Problem]
    model: str
    variants: Sequence[Variant]
    """The baseline comes first."""
    limits: Sequence[Limits]
    conditions: Sequence[Condition]
    repeats: int
    judge: str | None
    rubric: str
    seed: int

    @property
    def smallest_share(self) -> int:
        """The least thinking that any agent is given, where it is given some."""
        shares = (
            limits.thinking // variant.shares(limits) for limits in self.limits for variant in self.variants
        )
        return min(filter(None, shares), default=0)

    def trials(self, reword: Reword) -> list[Trial]:
        """Task by task, so that an experiment that stops early has whole pairs."""
        versions = [condition.apply(self.problems, self.seed, reword) for condition in self.conditions]
        return [
            Trial(
                # A rewording can be lost with the cache, and must not take the finished trials with it.
                self._key(
                    condition,
                    original if condition.kind == "paraphrase" else problem,
                    variant,
                    limits,
                    repeat,
                ),
                condition.name,
                problem,
                variant,
                limits,
            )
            for repeat in range(self.repeats)
            for original, *problems in zip(self.problems, *versions, strict=True)
            for condition, problem in zip(self.conditions, problems, strict=True)
            for limits in self.limits
            for variant in self.variants
        ]

    def _key(
        self, condition: Condition, problem: Problem, variant: Variant, limits: Limits, repeat: int
    ) -> str:
        return digest(
            (problem.id, problem.question, problem.golds, problem.context),
            (self.model, condition.name, variant.name, limits.thinking, repeat),
            (limits.workers, limits.rounds) if variant.shares(limits) > 1 else None,
            self.judge and (self.judge, self.rubric),
        )


def digest(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:20]
