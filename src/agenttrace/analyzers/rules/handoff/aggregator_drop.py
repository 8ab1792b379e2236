from agenttrace.analyzers.facts.losses import outcomes, unread
from agenttrace.analyzers.facts.paths import nearest
from agenttrace.analyzers.facts.stages import stages
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Finding, NotChecked, excerpt
from agenttrace.model.run import Run


@rule("handoff", mast="2.5", needs=("content",))
def aggregator_drop(run: Run) -> Outcomes:
    """A needed fact reached the agent that wrote the answer, and is not in the answer.

    The fact stood in a reply that the aggregator or judge received, or in its own reasoning. It was needed if
    the question asks for it and the answer leaves that open, if it is a proviso on something that the answer
    states, or if it is the gold answer.

    Stays silent on the options that lost a comparison, on figures that went into a total, and on paraphrase.

    Cannot see a dropped warning that the question gives no cue for.
    """
    for stage in stages(run):
        if stage.is_final and (limit := unread(run, stage)):
            yield NotChecked(limit)
    for outcome in outcomes(run):
        stage, fact = outcome.stage, outcome.fact
        if stage.is_final and fact and outcome.state == "missing":
            why = (
                "It is the gold answer." if outcome.basis == "gold" else f'The user asked: "{outcome.asked}".'
            )
            yield Finding.at(
                stage.reply.step,
                f'{stage.agent} had "{excerpt(fact.text, limit=100)}" and left it out of the answer. {why}',
                fix=f"Have {stage.agent} answer each part of the question, with any conditions.",
                evidence=[fact.evidence(), nearest(stage.reply, fact.statement.terms)],
                fact=fact.text,
            )
            return
