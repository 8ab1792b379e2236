"""Gives every span that the page cites a place to link to."""

from collections import defaultdict
from typing import NamedTuple

from agenttrace.model.run import Run
from agenttrace.model.steps import Step


class Target(NamedTuple):
    id: str
    text: str


class Anchors:
    """Ids are built from positions, since a span id is trace text and may be shared or hostile."""

    def __init__(self, run: Run, prefix: str) -> None:
        self.prefix = prefix
        self.cited: dict[Step, list[str]] = {}
        """The steps that links point to, each with the passages quoted from it."""
        self.other_spans: dict[str, Target] = {}
        """Cited spans that are not steps, such as an agent's own span."""
        self._steps: dict[str, list[Step]] = defaultdict(list)
        for step in run.steps:
            self._steps[step.span_id].append(step)

    def of(self, step: Step) -> Target:
        return Target(f"{self.prefix}step-{step.index}", f"step {step.number}")

    def find(self, span_id: str, number: int | None = None, quote: str = "") -> Step | None:
        """A tool call that has no span shares its model call's id. The number or quote tells them apart."""
        steps = self._steps.get(span_id, [])
        passage = quote.strip("…").partition("…")[0]
        fitting = (step for step in steps if step.number == number or (passage and passage in step.text))
        return next(fitting, steps[0] if steps else None)

    def cite(self, span_id: str, number: int | None = None, quote: str = "") -> Target:
        if step := self.find(span_id, number, quote):
            passages = (passage.strip() for passage in quote.split("…"))
            self.cited.setdefault(step, []).extend(filter(None, passages))
            return self.of(step)
        target = Target(f"{self.prefix}span-{len(self.other_spans)}", f"span {span_id[:8]}")
        return self.other_spans.setdefault(span_id, target)
