from agenttrace.analyzers.facts.conflicts import conflicts
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Finding, excerpt
from agenttrace.model.run import Run


@rule("handoff", needs=("content",))
def conflicting_results(run: Run) -> Outcomes:
    """Two workers disagree on a value or a definition, and nobody reconciles them.

    Each worker used its own tools and described the same thing in much the same words. The agent that heard
    both went on with one value, or combined figures that are defined differently, without a word on it.

    Stays silent on workers that looked at different things, on rival options, on a value that a third worker
    confirms, and where the receiver gives both values or mentions the difference.

    Cannot see a disagreement in different words, or one between debaters that use no tools.
    """
    for conflict in conflicts(run):
        (a, ours), (b, theirs) = conflict.sides
        receiver = conflict.receiver
        yield Finding.at(
            receiver.reply.step,
            f'{a.agent} reported "{excerpt(ours.text, limit=80)}" and {b.agent} reported '
            f'"{excerpt(theirs.text, limit=80)}"; {receiver.agent} did not reconcile them.',
            fix=f"Have {receiver.agent} compare the replies, and settle or state each difference.",
            evidence=[ours.evidence(), theirs.evidence()],
            fact=ours.text,
            receiver=receiver.receiver,
        )
