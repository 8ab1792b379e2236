"""A replay's outcome for a terminal."""

from rich.console import Console

from agenttrace.analyzers.wording import counted
from agenttrace.lab.replay.trial import Outcome
from agenttrace.reports.formatting import clip, money, percent
from agenttrace.reports.safe_text import terminal_text
from agenttrace.reports.terminal import parts

_STOPS_SHOWN = 3


def print_outcome(outcome: Outcome, console: Console) -> None:
    console.print(terminal_text(outcome.summary, "bold"))
    console.print(terminal_text(f"The change: {clip(outcome.patch, 400)}."))
    scope = f"{counted(outcome.calls, 'call')} a replay on {', '.join(outcome.models)}"
    console.print(
        terminal_text(
            f"Right means holding “{outcome.expect}” · {scope} · cost {money(outcome.cost_usd)}", "dim"
        )
    )
    console.print()
    arms = {"with the change": outcome.patched, "without": outcome.control}
    rows = [
        (
            name,
            f"{arm.recovered} of {arm.finished}",
            " to ".join(map(percent, arm.ci95)) if arm.ci95 else "–",
            str(sum(arm.stopped.values())),
            clip(arm.answers[0], 80) if arm.answers else "",
        )
        for name, arm in arms.items()
    ]
    parts.table(console, ["", "#right", "#95% interval", "#stopped", "first answer"], rows)
    for name, arm in arms.items():
        for reason, count in sorted(arm.stopped.items(), key=lambda item: -item[1])[:_STOPS_SHOWN]:
            console.print(
                terminal_text(f"Stopped {counted(count, 'replay')} {name}: {clip(reason, 400)}.", "yellow")
            )
    for note in outcome.notes:
        console.print(terminal_text(note, "yellow"))
