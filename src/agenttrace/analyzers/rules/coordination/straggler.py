from collections.abc import Iterator
from statistics import median

from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.timing import Stretch, timeline, timing
from agenttrace.model.findings import Finding, Waste
from agenttrace.model.run import Run

MIN_BATCH = 3


@rule("coordination", needs=("clock",))
def straggler(run: Run, *, factor: float = 3.0, min_seconds: float = 5.0) -> Outcomes:
    """One of several parallel subtasks held up the whole batch.

    At least three agents or tool calls ran side by side, and the run went on waiting for one of them long
    after the others had finished. That wait counts as waste. It is `info`, since the slow subtask may simply
    have been the largest.

    Stays silent on a batch whose members are all slow, and on slow work that is off the critical path.

    Cannot see why it was slow. The finding points at its longest step.

    Options: the straggler must take `factor` times the others' median, and end `min_seconds` after them.
    """
    if (run.seconds or 0) < min_seconds:
        return
    critical = set(timing(run).critical_path)
    waits = []
    for batch in (batch for stretch in timeline(run).walk() for batch in _batches(stretch.parts)):
        *others, last = sorted(batch, key=lambda part: part.end_ns)
        wait = (last.end_ns - others[-1].end_ns) / 1e9
        usual = median(part.seconds for part in others)
        steps = last.steps()
        slowest = max(steps, key=lambda step: step.seconds)
        # An agent that was idle for most of its turn was waiting for the others, not holding them up.
        busy = sum(step.seconds for step in steps) >= last.seconds / 2
        late = wait >= max(min_seconds, usual) and last.seconds >= factor * usual
        if late and busy and slowest.span_id in critical:
            waits.append((wait, slowest, last, usual, len(others)))
    if waits:
        wait, slowest, last, usual, count = max(waits, key=lambda entry: entry[0])
        yield Finding.at(
            slowest,
            f"{last.name} took {last.seconds:,.1f} s where the other {count} in its batch took about "
            f"{usual:,.1f} s, and the run waited {wait:,.1f} s for it alone.",
            fix="Give it a timeout or split its subtask, or go on with the results that are in.",
            severity="info",
            waste=[Waste(step.span_id, seconds=wait) for wait, step, *_ in waits],
        )


def _batches(parts: list[Stretch]) -> Iterator[list[Stretch]]:
    """Siblings that overlap with no break, and so were started together or from one pool."""
    batch: list[Stretch] = []
    reached = None
    for part in parts:
        if reached and part.follows(reached):
            yield from [batch] if len(batch) >= MIN_BATCH else []
            batch = []
        batch.append(part)
        reached = part if not reached or part.end_ns > reached.end_ns else reached
    yield from [batch] if len(batch) >= MIN_BATCH else []
