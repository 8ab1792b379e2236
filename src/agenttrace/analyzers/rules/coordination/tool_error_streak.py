from collections import defaultdict
from itertools import groupby

from agenttrace.analyzers.discourse.outcomes import outcomes
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.mast.step_repetition import repeated_calls
from agenttrace.analyzers.wording import listed
from agenttrace.model.findings import Evidence, Finding, Waste
from agenttrace.model.run import Run
from agenttrace.model.steps import Step, ToolCall


@rule("coordination")
def tool_error_streak(run: Run, *, min_errors: int = 3, warning_errors: int = 5) -> Outcomes:
    """An agent's tool calls failed several times in a row.

    A failure is a span's error status, or a result that announces an error. Calls that were requested
    together count as one attempt. The streak is a warning if it is long, or if the agent never had a call
    succeed after it, and otherwise `info`. It is `info` too where `step-repetition` raises the alarm over the
    same calls. Every attempt after the first counts as waste.

    Stays silent on a retry or two, on searches that find nothing, and on tests that ran and failed.

    Cannot see an error that a tool words as an ordinary result.

    Options: `min_errors` attempts make a streak. From `warning_errors`, recovery does not excuse it.
    """
    results = outcomes(run)
    if sum(result.is_error for result in results.values()) < min_errors:
        return
    attempts: dict[str, dict[Step, list[ToolCall]]] = defaultdict(lambda: defaultdict(list))
    for call in run.tool_calls:
        if call.is_work:
            attempts[call.agent][call.sources[0] if call.sources else call].append(call)
    for agent, asked in attempts.items():
        failed = {asker: all(results[call].is_error for call in calls) for asker, calls in asked.items()}
        runs = [list(askers) for is_failure, askers in groupby(failed, failed.__getitem__) if is_failure]
        streaks = [streak for streak in runs if len(streak) >= min_errors]
        if not streaks:
            continue
        stuck = streaks[-1][-1] is next(reversed(asked)) and run.complete
        streak = streaks[-1] if stuck else max(streaks, key=len)
        calls = [call for asker in streak for call in asked[asker]]
        is_grave = (stuck or len(streak) >= warning_errors) and repeated_calls(run).isdisjoint(calls)
        ends = {"first error": calls[0], "last error": calls[-1]}
        spent = (step for each in streaks for asker in each[1:] for step in (asker, *asked[asker]))
        yield Finding.at(
            calls[0],
            f"{agent} failed {len(streak)} times in a row to call {listed(call.name for call in calls)}"
            f"{', and no tool worked for it afterwards' if stuck else ''}.",
            fix="Make the tool's description and its error say what a valid call looks like."
            if results[calls[0]].misuse
            else "Retry in code with a backoff, and tell the agent to change course after two failures.",
            severity="warning" if is_grave else "info",
            evidence=[Evidence.of(c, results[c].line, label) for label, c in ends.items() if results[c].line],
            waste=[Waste.of(step) for step in dict.fromkeys(spent)],
        )
