from agenttrace.analyzers.facts.constraints import omitted_constraints
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Finding, NotChecked
from agenttrace.model.run import Run


@rule("handoff", mast="2.4", needs=("content",))
def brief_loss(run: Run) -> Outcomes:
    """A constraint of the user's never reached the worker that needed it.

    The question sets a limit or a requirement that is in no worker's prompt. The worker's tool results speak
    of it, and the option that the answer settles on breaks it or is not shown to meet it.

    Stays silent on briefs that hold only their own share of the task, on constraints that the lead applies
    itself, on choices that meet the constraint anyway, and on wishes about the answer's form.

    Cannot see a constraint that the tool results describe in wholly different words, or one in a question
    of more than 1,200 characters.
    """
    briefs = {handoff.receiver: handoff for handoff in reversed(run.handoffs) if handoff.kind == "brief"}
    for omission in omitted_constraints(run)[:1]:
        worker, constraint = omission.worker, omission.constraint
        handoff = briefs[worker.turn]
        if gap := handoff.gap or omission.gap:
            yield NotChecked(gap)
        elif step := handoff.source or handoff.sender.reply_step:
            yield Finding.at(
                step,
                f'{handoff.sender.agent} left "{constraint.text}" out of its brief, so {worker.agent} worked without it.',
                fix=f"Pass the user's constraints to {worker.agent} word for word, or attach the question to the brief.",
                evidence=[constraint.evidence(), worker.brief.evidence()],
                fact=constraint.text,
                receiver=worker.agent,
            )
