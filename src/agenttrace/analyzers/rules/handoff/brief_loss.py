from agenttrace.analyzers.facts.briefs import changed_briefs
from agenttrace.analyzers.facts.constraints import omitted_constraints, unread_question
from agenttrace.analyzers.facts.record import record
from agenttrace.analyzers.facts.search import locate, states
from agenttrace.analyzers.facts.stages import question_of
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Evidence, Finding, NotChecked
from agenttrace.model.run import Handoff, Run


@rule("handoff", mast="2.4", needs=("content",))
def brief_loss(run: Run) -> Outcomes:
    """A constraint of the user's never reached the worker that needed it.

    The question sets a limit or a requirement that is in no worker's prompt. The worker's tool results speak
    of it, and the option that the answer settles on breaks it or is not shown to meet it. A fact
    that the code declares with `keep` is reported whenever it is not in the prompt.

    Stays silent on briefs that hold only their own share of the task, on constraints that the lead applies
    itself, on choices that meet the constraint anyway, and on wishes about the answer's form.

    Cannot see a constraint that the tool results describe in wholly different words, or one in a question
    of more than 1,200 characters.
    """
    briefs = {handoff.receiver: handoff for handoff in reversed(run.handoffs) if handoff.kind == "brief"}
    for handoff in run.handoffs:
        if handoff.kind == "brief" and handoff.keep:
            yield from _declared(run, handoff)
    if limit := unread_question(run):
        yield NotChecked(limit)
    for omission in omitted_constraints(run)[:1]:
        worker, constraint = omission.worker, omission.constraint
        if any(original.value.text in constraint.text for _, _, original in changed_briefs(run)):
            continue  # It arrived with another value, which is a distortion.
        handoff = briefs[worker.turn]
        if gap := handoff.gap or omission.gap:
            yield NotChecked(gap)
        elif step := handoff.source or handoff.sender.reply_step:
            yield Finding.at(
                step,
                f'{handoff.sender.agent} left "{constraint.text}" out of its brief, so {worker.agent} '
                "worked without it.",
                fix=f"Pass the user's constraints to {worker.agent} word for word.",
                evidence=[constraint.evidence(), worker.brief.evidence()],
                fact=constraint.text,
                receiver=worker.agent,
            )


def _declared(run: Run, handoff: Handoff) -> Outcomes:
    """The facts that the code says this brief must keep."""
    target, step = handoff.target, handoff.source or handoff.sender.reply_step
    if gap := handoff.gap or (target.input_gap if target else "the receiver's prompt was not recorded"):
        yield NotChecked(gap)
    elif target and step:
        prompt = "\n".join(message.text for message in target.inputs)
        for text in [text for text in handoff.keep if not states(prompt, text)][:1]:
            source = locate(text, [question_of(run), *record(run).readings])
            yield Finding.at(
                step,
                f'The code declares that "{text}" must reach {target.agent}, and it is not in its prompt.',
                fix=f"Add it to the brief in code, so that {handoff.sender.agent} need not repeat it.",
                evidence=[
                    source.evidence()
                    if source
                    else Evidence.of(step, handoff.text, f"brief to {target.agent}"),
                    Evidence.of(target, handoff.received or prompt, f"what {target.agent} received"),
                ],
                fact=text,
                receiver=target.agent,
            )
