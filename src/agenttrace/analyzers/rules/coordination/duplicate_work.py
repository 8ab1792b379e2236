from collections import Counter, defaultdict

from agenttrace.analyzers.discourse.outcomes import outcomes
from agenttrace.analyzers.discourse.text import likeness
from agenttrace.analyzers.facts.words import terms
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.coordination._work import (
    REDUNDANT_SHAPES,
    changes_things,
    subtasks,
    work_calls,
)
from agenttrace.analyzers.rules.mast.step_repetition import repeated_calls
from agenttrace.analyzers.wording import counted
from agenttrace.model.findings import Evidence, Finding, Waste
from agenttrace.model.run import Run
from agenttrace.model.steps import ModelCall, ToolCall

MIN_LIKENESS = 0.7
TELLING_RESULT_CHARS = 40
"""A shorter result, such as "ok", is the same for many different requests."""


@rule("coordination", needs=("content",))
def duplicate_work(run: Run, *, warning_calls: int = 2) -> Outcomes:
    """Two workers made the same search or lookup, and got the same result.

    The calls use one tool with equal arguments, or with nearly the same words. Copies of one agent count as
    two workers if they ran side by side. The repeats count as waste. It is a warning where they make up most
    of the second worker's calls, and otherwise `info`.

    Stays silent on a reviewer that checks a result, on the members of an ensemble or debate, on a retry of
    a call that failed, and on a second look after something was changed.

    Cannot see the same fact found through different tools. An agent that repeats itself, or a call that it
    could read in a transcript, is left to `step-repetition`.

    Options: `warning_calls` is the least number of repeats that makes a warning.
    """
    if run.shape in REDUNDANT_SHAPES or len(subtasks(run)) < 2:
        return
    calls = sorted((call for turn in subtasks(run) for call in work_calls(turn)), key=lambda call: call.index)
    seen: dict[tuple[str, str], ToolCall] = {}
    repeats: dict[str, list[tuple[ToolCall, ToolCall]]] = defaultdict(list)
    for call in calls:
        if changes_things(call):
            seen.clear()
        elif call.text and call.arguments.strip("{} ") and outcomes(run)[call].kind in ("ok", "empty"):
            key = call.text if len(call.text) >= TELLING_RESULT_CHARS else call.text + call.arguments
            first = seen.setdefault((call.name, key), call)
            if (
                _by_two_workers(run, first, call)
                and _same_request(first, call)
                and call not in repeated_calls(run)
            ):
                repeats[call.agent].append((first, call))
    totals = Counter(call.agent for call in calls)
    for agent, pairs in repeats.items():
        first, repeat = pairs[0]
        other = first.agent if first.agent != agent else "another copy of it"
        is_alarm = len(pairs) >= warning_calls and len(pairs) > totals[agent] / 2
        yield Finding.at(
            repeat,
            f"{agent} repeated earlier work in {len(pairs)} of its {counted(totals[agent], 'tool call')}. "
            f"The first was a call to {repeat.name} that {other} had made.",
            fix="Say in each brief what the other workers cover, or share their results or a cache.",
            severity="warning" if is_alarm else "info",
            evidence=[Evidence.of(call, call.arguments, f"call by {call.agent}") for call in pairs[0]],
            waste=[Waste.of(step) for _, call in pairs for step in (call, *_only_asked_for(call))],
        )


def _by_two_workers(run: Run, first: ToolCall, second: ToolCall) -> bool:
    if first.agent != second.agent:
        return True
    return first.turn != second.turn and run.turns[second.turn].start_ns < run.turns[first.turn].end_ns


def _same_request(first: ToolCall, second: ToolCall) -> bool:
    if first.arguments == second.arguments:
        return True
    ours, theirs = terms(first.arguments), terms(second.arguments)
    return likeness(ours, theirs) >= MIN_LIKENESS


def _only_asked_for(call: ToolCall) -> list[ModelCall]:
    return [step for step in call.sources if isinstance(step, ModelCall) and len(step.tool_requests) == 1]
