"""Ways to make the tasks harder. Every variant gets the same damaged text."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Self

from agenttrace.lab.experiment.tasks import Problem
from agenttrace.lab.search import WORD, passages
from agenttrace.model.errors import AgentTraceError

DEGRADATIONS = ("delete", "mask", "substitute", "distract")
MAX_DISTRACTION = 100
MASK = "[MASK]"

Reword = Callable[[Sequence[str]], Sequence[str]]


@dataclass(frozen=True, slots=True)
class Condition:
    kind: str = "intact"
    share: float = 0

    @classmethod
    def parse(cls, text: str) -> Self:
        """From such as `mask:0.3` or `mask:30%`."""
        kind, _, amount = text.partition(":")
        try:
            share = float(amount.removesuffix("%")) / (100 if amount.endswith("%") else 1)
        except ValueError:
            share = math.nan
        most = MAX_DISTRACTION if kind == "distract" else 1
        if kind not in DEGRADATIONS or not 0 < share <= most:
            raise AgentTraceError(
                f"--degrade takes KIND:SHARE, such as mask:0.3, not {text!r}. "
                f"KIND is one of {', '.join(DEGRADATIONS)}, and SHARE is above 0 and at most {most}."
            )
        return cls(kind, share)

    @property
    def name(self) -> str:
        return f"{self.kind}:{self.share:g}" if self.share else self.kind

    def apply(self, problems: Sequence[Problem], seed: int, reword: Reword) -> list[Problem]:
        if self.kind == "paraphrase":
            questions = reword([problem.question for problem in problems])
            return [replace(problem, question=new) for problem, new in zip(problems, questions, strict=True)]
        if self.kind == "intact":
            return list(problems)
        if not any(problem.context for problem in problems):
            raise AgentTraceError("--degrade changes the tasks' context, and no task has one")
        pool = sorted({text for problem in problems for text in passages(problem.context)})
        changed = []
        for problem in problems:
            random = Random(f"{seed} {self.kind} {problem.id}")
            context = (
                self._distracted(problem, pool, random)
                if self.kind == "distract"
                else self._damaged(problem.context, random)
            )
            changed.append(replace(problem, context=context))
        return changed

    def _damaged(self, context: str, random: Random) -> str:
        """A larger share damages the same words and more, so that two levels differ in nothing else."""
        words = list(WORD.finditer(context))
        order = random.sample(range(len(words)), len(words))
        # Each word gives way to the next in the shuffled order.
        stand_ins = {
            words[index].start(): {"delete": "", "mask": MASK}.get(self.kind, words[order[place - 1]][0])
            for place, index in enumerate(order[: round(self.share * len(words))])
        }
        return WORD.sub(lambda word: stand_ins.get(word.start(), word[0]), context)

    def _distracted(self, problem: Problem, pool: Sequence[str], random: Random) -> str:
        mixed = passages(problem.context)
        own = set(mixed)
        others = [text for text in pool if text not in own]
        wanted = math.ceil(self.share * len(mixed))
        if wanted > len(others):
            raise AgentTraceError(
                f"{self.name} needs {wanted:,} of the other tasks' passages for task {problem.id}, "
                f"and they have {len(others):,}"
            )
        for text in random.sample(others, wanted):
            mixed.insert(random.randint(0, len(mixed)), text)
        return "\n".join(mixed)
