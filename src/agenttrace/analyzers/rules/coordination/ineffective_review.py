from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.coordination._reviews import review_loops
from agenttrace.analyzers.wording import counted
from agenttrace.model.findings import Finding, Waste
from agenttrace.model.run import Run


@rule("coordination", needs=("content",))
def ineffective_review(run: Run) -> Outcomes:
    """A reviewer objected, and the work came back the same.

    The review and the revision count as waste. It is `info`, since the author may have been right to keep
    its draft.

    Stays silent on an approval, on any change to the words, on a code executor's stock replies, and on an
    author that changed something with a tool and then reported in the same words.

    Cannot see a revision that changes the words and misses the point.
    """
    idle = [each for rounds in review_loops(run) for each in rounds if each.effect == "ineffective"]
    if idle:
        first = idle[0]
        yield Finding.at(
            first.revision.step,
            f"{counted(len(idle), 'review')} changed nothing: {first.revision.step.agent} answered the "
            f"objection of {first.review.step.agent} with the same draft.",
            fix="Check that the review reaches the author's prompt, and that it names a change.",
            severity="info",
            evidence=[text.evidence() for text in (first.draft, first.review, first.revision)],
            waste=[Waste.of(step) for each in idle for step in each.steps],
        )
