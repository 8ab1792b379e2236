"""The sentences that the terminal and the pages share."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from agenttrace.analyzers.wording import counted
from agenttrace.model.findings import Finding, NotChecked
from agenttrace.model.mast import MODES
from agenttrace.model.results import FactPath, RunResult, Totals, WasteTotal
from agenttrace.reports.formatting import clip, compact, duration, moment, money

NAME_CHARS = 60
SENTENCE_CHARS = 600
DEMO_MODEL_SUFFIX = "-scripted"
_DAY_NS = 86_400 * 10**9

SHAPES = {
    "sequential": "in sequence",
    "parallel": "in parallel",
    "orchestrator": "under an orchestrator",
    "debate": "in a debate",
    "ensemble": "as an ensemble",
    "review loop": "in a review loop",
    "group chat": "in a group chat",
}


def short_id(run_id: str) -> str:
    return run_id[:12]


def run_title(result: RunResult) -> str:
    return clip(result.workflow, 80) or f"Run {short_id(result.id)}"


def sentence(text: str) -> str:
    """`text` with a full stop. Its first letter stays, since it may begin an agent's name."""
    line = clip(text, SENTENCE_CHARS)
    return line if line.endswith((".", "!", "?", "…", "。", ".”")) or not line else f"{line}."


def remark(text: str) -> str:
    """A reason or note, which never begins with a name, as a sentence."""
    return sentence(text[:1].upper() + text[1:])


def status(result: RunResult) -> tuple[str, str]:
    """A run's state in a word or two, and its tone."""
    if result.failed_by in ("score", "error"):
        return "failed", "error"
    if alarms := result.alarms:
        return "alarm", alarms[0].severity
    if result.score is not None:
        return "passed", "good"
    return "no alarm" if result.has_content and result.complete else "partly checked", "muted"


def what_happened(result: RunResult, fatal_error: str | None) -> str:
    """Two sentences: the work that was done, and how it turned out."""
    return f"{_work(result)} {_outcome(result, fatal_error)}"


def _work(result: RunResult) -> str:
    totals, agents = result.totals, result.agents
    team = "One agent" if len(agents) == 1 else counted(len(agents), "agent")
    if len(agents) > 1 and result.shape in SHAPES:
        team += f" working {SHAPES[result.shape]}"
    if result.start_ns is None:
        work = f"wrote {counted(totals.llm_calls, 'message')}"
    else:
        work = f"made {counted(totals.llm_calls, 'model call')}"
    if totals.tool_calls:
        work += f" and {counted(totals.tool_calls, 'tool call')}"
    took = f" in {duration(result.seconds)}" if result.seconds else ""
    at_least = "at least " if totals.unpriced_calls else ""
    cost = "" if totals.cost_usd is None else f", for {at_least}{money(totals.cost_usd)}"
    return f"{team} {work}{took}{cost}."


def _outcome(result: RunResult, fatal_error: str | None) -> str:
    ending = None
    if result.score is not None:
        ending = f"The run {'failed' if result.failed_by else 'passed'} with a score of {result.score:g}"
    elif fatal_error is not None:
        return sentence(f"The run ended in an error: {clip(fatal_error, 200) or 'no message was recorded'}")
    if alarms := result.alarms:
        which = "one alarm" if len(alarms) == 1 else f"{len(alarms):,} alarms, led by this one"
        subject = f"{ending} and raised" if ending else "It raised"
        return sentence(f"{subject} {which}: {_first_sentence(_leading(result).message)}")
    calm = f"{ending}, and no check raised an alarm" if ending else "No check raised an alarm"
    unchecked = len({item.rule for item in result.not_checked})
    return (
        f"{calm}, but {counted(unchecked, 'check')} could not be made in full." if unchecked else f"{calm}."
    )


def _leading(result: RunResult) -> Finding:
    """Of the gravest alarms, the one at the likeliest suspect, so that the opening agrees with that list."""
    gravest = [alarm for alarm in result.alarms if alarm.severity == result.alarms[0].severity]
    suspected = (alarm for suspect in result.suspects for alarm in gravest if alarm.step == suspect.step)
    return next(suspected, gravest[0])


def _first_sentence(text: str) -> str:
    line = clip(text, SENTENCE_CHARS)
    stops = (stop.start() for stop in re.finditer(r"\. (?=[A-Z])", line))
    return line[: next((at for at in stops if line.count('"', 0, at) % 2 == 0), None)]


def caveats(runs: Iterable[RunResult]) -> list[str]:
    """What a reader must know before trusting the figures, or the silence."""
    runs = list(runs)
    gaps = caveats_for(
        len(runs),
        incomplete=sum(not run.complete for run in runs),
        sampled=sum(run.sampled for run in runs),
        without_content=sum(not run.has_content for run in runs),
    )
    return [*_demo_among_others(runs), *_lone_calls(runs), *gaps]


def _demo_among_others(runs: Sequence[RunResult]) -> Iterator[str]:
    demo = [run for run in runs if run.calls and (run.calls[0].model or "").endswith(DEMO_MODEL_SUFFIX)]
    if 0 < len(demo) < len(runs):
        after = moment(max(run.start_ns or 0 for run in demo) + _DAY_NS)[:10]
        yield (
            f"These figures mix your runs with {len(demo):,} that the demo made up, all before {after}. "
            f"To delete everything before that day: agenttrace prune --older-than {after}"
        )


def _lone_calls(runs: Sequence[RunResult]) -> Iterator[str]:
    """Without this, a team that was recorded only at its model client would pass for healthy."""
    lone = sum(run.totals.spans == run.totals.llm_calls == 1 for run in runs)
    if lone > max(1, len(runs) / 2):
        yield (
            f"{lone:,} runs are each one model call with no span around it, so no handoff between them was "
            "checked. To see a team, switch on its framework's instrumentation, or name its agents in code."
        )


def caveats_for(runs: int, *, incomplete: int, sampled: int, without_content: int) -> list[str]:
    gaps = (
        (incomplete, "Spans are missing from {}, so totals are a lower bound and nothing is proved absent."),
        (sampled, "Sampling kept {} and discarded others, so totals cover only what was kept."),
        (without_content, "No message text was recorded for {}, so handoffs and reasoning were not checked."),
    )
    return [text.format("this run" if runs == 1 else counted(n, "run")) for n, text in gaps if n]


def notes(runs: Sequence[RunResult]) -> list[str]:
    """What reading the traces had to repair or assume, the commonest first."""
    counts = Counter(note for run in runs for note in dict.fromkeys(run.notes))
    return [
        remark(note) if len(runs) == 1 else f"In {counted(count, 'run')}: {remark(note)}"
        for note, count in counts.most_common()
    ]


def unpriced(totals: Totals) -> str:
    return f"{counted(totals.unpriced_calls, 'call')} unpriced" if totals.unpriced_calls else ""


def fate(path: FactPath) -> tuple[str, str]:
    """What became of a fact, and the tone to say it in."""
    if path.fate in ("lost", "changed"):
        return f"{path.fate} by {clip(path.agent or 'an unknown agent', NAME_CHARS)}", "error"
    tones = {"delivered": "good", "never found": "warning", "dropped at the end": "error", "unknown": "muted"}
    return path.fate, tones[path.fate]


def fate_explained(path: FactPath) -> str:
    agent = clip(path.agent or "the last agent", NAME_CHARS)
    return {
        "never found": "No agent ever had it. This is a search problem, not a handoff problem.",
        "lost": f"It reached {agent}, and was not in what the next agent received.",
        "changed": f"It reached {agent}, which passed on a different value.",
        "dropped at the end": f"It reached {agent}, which left it out of the answer.",
        "delivered": "It is in the answer.",
        "unknown": "The trace holds too little to say where it went.",
    }[path.fate]


def mode(finding: Finding) -> str:
    return f"MAST {finding.mast} {MODES.get(finding.mast, '')}".strip() if finding.mast else ""


def wasted(waste: WasteTotal) -> str:
    """Such as "$0.02, 3,100 tokens, 4.0 s", or nothing where none is known."""
    amounts = (
        waste.cost_usd and money(waste.cost_usd),
        waste.tokens and f"{compact(waste.tokens)} tokens",
        waste.seconds and duration(waste.seconds),
    )
    return ", ".join(str(amount) for amount in amounts if amount)


def rules_by_reason(items: Iterable[NotChecked]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for item in items:
        grouped.setdefault(item.reason, []).append(item.rule)
    return grouped
