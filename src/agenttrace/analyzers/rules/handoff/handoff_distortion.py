from agenttrace.analyzers.facts.briefs import changed_briefs
from agenttrace.analyzers.facts.claims import Claim, faulty_claims, unread_claims
from agenttrace.analyzers.facts.reading import Mention
from agenttrace.analyzers.facts.stages import Stage
from agenttrace.analyzers.facts.values import same_value
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Finding, NotChecked
from agenttrace.model.run import Run


@rule("handoff", needs=("content",))
def handoff_distortion(run: Run) -> Outcomes:
    """A value changed on its way through an agent, or came from the wrong row.

    The agent states a value that it never read, where its source gives another for the same thing: swapped
    digits, a tenfold slip, another unit, period or weekday. Or the value is in the source, but under another
    row or column than the one that the agent names. A user's value that is miscopied into a brief counts too.

    Stays silent on fair rounding, unit conversions, and sums, differences, ratios and dates that follow from
    what the agent read.

    Cannot see a wrong value that is also a plausible derivation, or a changed meaning with no value in it.
    """
    for handoff, said, original in changed_briefs(run):
        yield _changed(said, original, handoff.receiver.agent)
    yield from map(NotChecked, unread_claims(run, for_changes=True))
    first: dict[Stage, Claim] = {}
    for claim in faulty_claims(run):
        if claim.original:
            first.setdefault(claim.stage, claim)
    for stage, claim in first.items():
        if stage.gap:
            yield NotChecked(stage.gap)
        elif claim.original:
            describe = _misplaced if claim.fault == "misplaced" else _changed
            yield describe(claim.said, claim.original, stage.receiver)


def _changed(said: Mention, original: Mention, receiver: str | None) -> Finding:
    ours, theirs = said.value.text, original.value.text
    how = f'changed "{theirs}" to "{ours}"'
    if same_value(said.value, original.value):
        how = f'kept "{theirs}" but changed its period, basis, direction or sign'
    fix = "copy values with their units, or pass them on in structured fields"
    return _finding(said, original, receiver, how, fix)


def _misplaced(said: Mention, original: Mention, receiver: str | None) -> Finding:
    how = f'gave "{said.value.text}" from the wrong row or column; the source has "{original.value.text}"'
    return _finding(said, original, receiver, how, "quote the row with its labels, or fetch only that row")


def _finding(said: Mention, original: Mention, receiver: str | None, how: str, fix: str) -> Finding:
    step = said.reading.step
    return Finding.at(
        step,
        f"{step.agent} {how}.",
        fix=f"Have {step.agent} {fix}.",
        evidence=[original.evidence(), said.evidence()],
        fact=original.value.text,
        receiver=receiver,
    )
