"""What each agent says. An agent knows only what is in its prompt, so a fault spreads as a real one would."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from agenttrace.lab import prompts
from agenttrace.lab.demo.cases import Case, Lookup
from agenttrace.lab.model import ChatMessage

Fault = Literal["omits", "misreads", "drops", "loops", "invents", "cut off", "overthinks", "gives up"]

_PLANNERS = (prompts.SEQUENCE_PLANNER, prompts.PARALLEL_PLANNER)
_SELECTORS = (prompts.AGGREGATOR, prompts.LEAD, prompts.JUDGE, prompts.CITER)
_SPECIALISTS = (prompts.WORKER, prompts.RESEARCHER)
_LOOP_CALLS = 5


@dataclass(frozen=True, slots=True)
class Line:
    text: str = ""
    reasoning: str = ""
    lookup: Lookup | None = None
    """The tool call that it asks for."""
    cut_off: bool = False
    overthinks: bool = False


def next_line(case: Case, fault: Fault | None, messages: Sequence[ChatMessage]) -> Line:
    instructions, prompt = messages[0]["content"], messages[1]["content"]
    if instructions in _PLANNERS:
        return Line(json.dumps([lookup.brief for lookup in case.lookups]))
    if instructions in _SELECTORS:
        return Line(_selected(case, prompt, fault == "drops", cite=instructions == prompts.CITER))
    if instructions == prompts.REBUTTAL:
        return Line(f"My opponent's reading agrees with mine, so I keep it.\n{_selected(case, prompt)}")
    calls = sum(message["role"] == "tool" for message in messages)
    if instructions == prompts.REVIEWER:
        return _review(case, fault, prompt, calls)
    if instructions in _SPECIALISTS:
        return _research(case, fault, [lookup for lookup in case.lookups if lookup.brief in prompt], calls)
    line = _research(case, fault, case.lookups, calls)
    return (
        line
        if line.lookup
        else Line(f"Answer: {line.text}", line.reasoning, None, line.cut_off, line.overthinks)
    )


def _research(case: Case, fault: Fault | None, lookups: Sequence[Lookup], calls: int) -> Line:
    *others, last = lookups
    fault = fault if last is case.lookups[-1] else None
    needed = [*others, *[last] * {"loops": _LOOP_CALLS, "invents": 3}.get(fault or "", 1)]
    if calls < len(needed):
        return Line(lookup=needed[calls])
    finding = last.finding.format(last.value)
    said = {
        "omits": last.vague,
        "misreads": last.finding.format(last.wrong),
        "invents": last.finding.format(last.wrong),
        "cut off": f"{last.vague} {last.finding.partition('{}')[0]}".strip(),
        "gives up": "I could not find the rest: the search returned no results.",
    }.get(fault or "", finding)
    return Line(
        " ".join([*(lookup.finding.format(lookup.value) for lookup in others), said]),
        reasoning="" if fault in ("misreads", "invents", "gives up") else f"The record covers it. {finding}",
        cut_off=fault == "cut off",
        overthinks=fault == "overthinks",
    )


def _review(case: Case, fault: Fault | None, work: str, calls: int) -> Line:
    """A reviewer who checks the record would catch the planted fault, so then it only skims."""
    if fault in ("misreads", "invents"):
        return Line("APPROVED. The work answers both parts of the question.")
    if not calls:
        return Line(lookup=case.lookups[-1])
    if case.gold in work:
        return Line(f"APPROVED. The ledger also shows {case.gold}.")
    return Line(f"The amount is missing. The ledger shows {case.gold}; add it.")


def _selected(case: Case, prompt: str, drops: bool = False, cite: bool = False) -> str:
    sentences = []
    for lookup in case.lookups[:-1] if drops else case.lookups:
        known = (lookup.finding.format(lookup.value), lookup.finding.format(lookup.wrong), lookup.vague)
        sentence = next((text for text in known if text in prompt), "The rest could not be found.")
        sentences.append(f"{sentence} [{lookup.tool}]" if cite and sentence in known else sentence)
    return f"Answer: {' '.join(sentences)}"
