from collections import Counter

from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.coordination._reviews import review_loops
from agenttrace.analyzers.wording import listed
from agenttrace.model.findings import Finding, Waste
from agenttrace.model.run import Run


@rule("coordination", needs=("content",))
def review_churn(run: Run, *, max_rounds: int = 2) -> Outcomes:
    """A reviewer sent the same piece of work back more often than the limit.

    A round is an objection and the author's revision. Each is classed as harmful (see `harmful-review`),
    ineffective (the work came back the same) or effective (it changed, and not for the worse so far as the
    trace shows). The rounds past the limit count as waste. It is `info` where the reviewer ran checks of its
    own in every round and every round was effective, since that is testing and fixing.

    Stays silent on a reviewer that approves several pieces in turn: an approval starts the count again.

    Cannot see whether a changed draft got better. It knows a reviewer by its role, name or instructions.

    Options: `max_rounds` is the limit.
    """
    reported = set()
    for rounds in sorted(review_loops(run), key=len, reverse=True):
        first, extra = rounds[0], rounds[max(max_rounds, 0) :]
        reviewer, author = first.review.step.agent, first.draft.step.agent
        if not extra or (reviewer, author) in reported:
            continue
        reported.add((reviewer, author))
        effects = Counter(each.effect for each in rounds)
        tested = all(run.turns[each.review.step.turn].tool_calls for each in rounds)
        yield Finding.at(
            extra[0].review.step,
            f"{reviewer} sent the work of {author} back {len(rounds)} times "
            f"(the limit is {max_rounds}): "
            f"{listed(f'{count} {effect}' for effect, count in effects.items())}.",
            fix="Cap the rounds in code, and have the reviewer list all its objections at once.",
            severity="info" if tested and set(effects) == {"effective"} else "warning",
            receiver=author,
            evidence=[each.review.evidence() for each in dict.fromkeys((first, extra[0]))],
            waste=[Waste.of(step) for each in extra for step in each.steps],
        )
