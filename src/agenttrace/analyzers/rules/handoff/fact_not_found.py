from agenttrace.analyzers.facts.losses import outcomes
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Finding
from agenttrace.model.run import Run


@rule("handoff", needs=("content",))
def fact_not_found(run: Run) -> Outcomes:
    """A worker was asked for a fact that its tools never returned.

    This is a search problem and not a loss: no handoff could have carried the fact. It is `info`.

    Stays silent on a fact that was found and not passed on, which is `handoff-loss`.

    Cannot see whether the fact exists, or an answer that the source gives in wholly different words.
    """
    for outcome in outcomes(run):
        stage, asked = outcome.stage, outcome.asked
        if outcome.state == "never found" and not (stage.is_final or stage.heard):
            yield Finding.at(
                stage.reply.step,
                f'{stage.agent} did not find "{asked}" in its tool results. This is a search problem, not '
                "a loss.",
                fix=f"Check the queries and the sources that {stage.agent} uses.",
                severity="info",
                evidence=[
                    stage.brief.evidence(asked if asked in stage.brief.text else ""),
                    stage.reply.evidence(),
                ],
                receiver=stage.receiver,
            )
