from agenttrace.analyzers.facts.claims import Claim, faulty_claims
from agenttrace.analyzers.facts.stages import Stage
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Finding, NotChecked
from agenttrace.model.run import Run


@rule("handoff", needs=("content",))
def handoff_distortion(run: Run) -> Outcomes:
    """A value changed on its way through an agent, or came from the wrong row.

    The agent states a value that it never read, where its source gives another for the same thing: swapped
    digits, a tenfold slip, another unit or period. Or the value is in the source, but under another row or
    column than the one that the agent names.

    Stays silent on fair rounding, unit conversions, and sums, differences, ratios and dates that follow from
    what the agent read.

    Cannot see a wrong value that is also a plausible derivation, or a changed meaning with no value in it.
    """
    first: dict[Stage, Claim] = {}
    for claim in faulty_claims(run):
        if claim.original:
            first.setdefault(claim.stage, claim)
    for stage, claim in first.items():
        if stage.gap:
            yield NotChecked(stage.gap)
        elif original := claim.original:
            said, source = claim.said.value.text, original.value.text
            if claim.fault == "misplaced":
                message = (
                    f'{stage.agent} gave "{said}" from the wrong row or column; the source has "{source}".'
                )
                fix = f"Have the tool return only the matching row, or have {stage.agent} quote the row with its labels."
            else:
                how = (
                    f'changed "{source}" to "{said}"'
                    if said != source
                    else f'changed what "{said}" applies to'
                )
                message = f"{stage.agent} {how}."
                fix = (
                    f"Have {stage.agent} copy values with their units, or pass them on in structured fields."
                )
            yield Finding.at(
                stage.reply.step,
                message,
                fix=fix,
                evidence=[original.evidence(), claim.said.evidence()],
                fact=source,
                receiver=stage.receiver,
            )
