"""Everything that came into a run from outside its models, indexed to ask where a value came from."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from propcache.api import cached_property

from agenttrace.analyzers.facts.reading import Reading
from agenttrace.analyzers.facts.stages import question_of, read
from agenttrace.analyzers.facts.units import Unit
from agenttrace.analyzers.facts.values import Value, convert, same_value
from agenttrace.analyzers.facts.words import Terms
from agenttrace.model.run import Run, per_run
from agenttrace.model.steps import ModelCall, Step, ToolCall

Entry = tuple[Value, Reading]


class Record:
    def __init__(self, readings: list[Reading]) -> None:
        self.readings = sorted(readings, key=lambda reading: reading.step.index)

    def unknown_terms(self, wanted: Terms, before: Step) -> Terms:
        return wanted.difference(*(r.terms for r in self.readings if r.step.index <= before.index))

    def has_code(self, value: Value, before: Step) -> bool:
        """Whether an id or a URL had occurred, whatever its punctuation."""
        letters, ends = self._letters
        found = letters.find(_squeezed(value.key))
        return found >= 0 and self.readings[bisect_right(ends, found)].step.index <= before.index

    def matches(self, value: Value, before: Step) -> Iterator[Entry]:
        if value.amount is not None:
            entries = [*self._near_amount(value, abs(value.amount))]
            entries += self._by_kind["date" if value.is_year else "time" if value.kind == "duration" else ""]
        else:
            entries = self._by_kind[value.kind] + (self._by_kind["number"] if value.kind == "version" else [])
        return (e for e in entries if e[1].step.index <= before.index and same_value(value, e[0]))

    def _near_amount(self, value: Value, amount: float) -> Iterator[Entry]:
        for unit, entries in self._by_unit.items():
            if unit and value.unit and unit.dimension != value.dimension:
                continue
            centres = (
                {abs(convert(amount, value.unit, unit))}
                if unit and value.unit
                else {amount, amount / value.scale, amount / 100}
            )
            for centre in centres:
                low = bisect_left(entries, centre * 0.88, key=_size)
                yield from entries[low : bisect_right(entries, centre * 1.12, key=_size)]

    @cached_property
    def _letters(self) -> tuple[str, list[int]]:
        texts = [_squeezed(reading.text) + " " for reading in self.readings]
        return "".join(texts), list(accumulate(map(len, texts)))

    @cached_property
    def _by_kind(self) -> dict[str, list[Entry]]:
        index: dict[str, list[Entry]] = defaultdict(list)
        for reading in self.readings:
            for value in reading.values:
                index[value.kind].append((value, reading))
        return index

    @cached_property
    def _by_unit(self) -> dict[Unit | None, list[Entry]]:
        index: dict[Unit | None, list[Entry]] = defaultdict(list)
        for entries in self._by_kind.values():
            for entry in entries:
                if entry[0].amount is not None:
                    index[entry[0].unit].append(entry)
        return {unit: sorted(entries, key=_size) for unit, entries in index.items()}


def _size(entry: Entry) -> float:
    return abs(entry[0].amount or 0)


def _squeezed(text: str) -> str:
    return re.sub(r"[-_ /]", "", text.lower())


@per_run
def record(run: Run) -> Record:
    """The question, instructions, tool results, and whatever else the program put into a prompt."""
    readings = {run.question: question_of(run)}
    spoken: list[str] = []
    for step in run.steps:
        if isinstance(step, ModelCall):
            spoken = [source.text for source in step.sources if _is_spoken(source) and len(source.text) > 1]
            for message in step.new_inputs if not run.is_transcript else ():
                text = message.text if message.role != "assistant" or not step.sources else ""
                for words in spoken:
                    text = text.replace(words, "\n")
                if text and text not in readings:
                    readings[text] = read(run, text, step, f"prompt of {step.agent}")
        elif isinstance(step, ToolCall):
            if step.is_work and (text := step.text or step.error or ""):
                readings.setdefault(text, read(run, text, step, f"result of {step.name}"))
        else:
            readings.setdefault(step.text, read(run, step.text, step, "user"))
    for agent in run.agents.values():
        readings.setdefault(agent.instructions, read(run, agent.instructions, run.steps[0], "instructions"))
    return Record(list(readings.values()))


def _is_spoken(step: Step) -> bool:
    return isinstance(step, ModelCall) or (isinstance(step, ToolCall) and not step.is_work)
