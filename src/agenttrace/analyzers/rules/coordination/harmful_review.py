from agenttrace.analyzers.discourse.text import Cue, Passage
from agenttrace.analyzers.facts.derive import is_derived
from agenttrace.analyzers.facts.reading import Reading
from agenttrace.analyzers.facts.values import same_value
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.coordination._reviews import Swap, review_loops
from agenttrace.model.findings import Finding, Waste
from agenttrace.model.run import Run

_CALCULATES = Cue(
    r"plus|minus|add(?:ed|ing)?|subtract\w*|multipl\w+|divid\w+|sum|convert\w*|includ\w+|exclud\w+|deduct\w*"
    r"|forg[eo]t\w*|utc|time ?zone|[+×*/=]",
    "加上|减去|扣除|乘|除以|换算|时区",
)


@rule("coordination", needs=("content",))
def harmful_review(run: Run) -> Outcomes:
    """A review replaced a supported value with an unsupported one, or changed a value and changed it back.

    In the first case a tool or the user gave the draft's value, and nothing in the run gave the one that
    took its place. In the second, the work went from A to B and back to A. The round counts as waste. It is
    `info` where the new value may be a calculation, or may come from a span that was not recorded.

    Stays silent on a correction that a tool result backs, on a rounding or conversion, and on a value that
    had no support in the first place.

    Cannot see harm to prose or code, or a tool result that was itself wrong.
    """
    reported = set()
    for each in (each for rounds in review_loops(run) for each in rounds):
        review, author = each.review, each.draft.step.agent
        if (swap := each.harm) is None or review.step.agent in reported:
            continue
        reported.add(review.step.agent)
        old, new = swap.old.value.text, swap.new.value.text
        if each.undone_in:
            outcome, proof, certain = "a later round changed it back", each.undone_in, True
        else:
            outcome, proof = f"only {old} has a source in the run", swap.source or swap.old
            certain = run.complete and not _is_worked_out(swap, review)
        yield Finding.at(
            review.step,
            f"After the review by {review.step.agent}, {author} changed {old} to {new}, and {outcome}.",
            fix="Give the reviewer the sources, and require it to cite one before a value is changed.",
            severity="warning" if certain else "info",
            fact=old,
            receiver=author,
            evidence=[swap.old.evidence(), review.evidence(new), swap.new.evidence(), proof.evidence()],
            waste=[Waste.of(step) for step in each.steps],
        )


def _is_worked_out(swap: Swap, review: Reading) -> bool:
    new = swap.new.value
    given = [value for value in (*review.values, *swap.old.reading.values) if not same_value(value, new)]
    found = swap.source.reading.mentions if swap.source else []
    return bool(_CALCULATES.search(Passage(review.text))) or is_derived(new, given, found)
