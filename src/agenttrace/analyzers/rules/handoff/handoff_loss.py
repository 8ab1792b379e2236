from agenttrace.analyzers.facts.losses import Outcome, outcomes, unread
from agenttrace.analyzers.facts.paths import nearest
from agenttrace.analyzers.facts.stages import stages
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Evidence, Finding, NotChecked, excerpt
from agenttrace.model.run import Run

_UNNAMED_AGENTS = NotChecked(
    "model calls with different instructions are under no agent's span, so they count as one agent; "
    "install the framework's instrumentor, or mark each agent with `@agenttrace.agent`"
)


@rule("handoff", mast="2.4", needs=("content",))
def handoff_loss(run: Run) -> Outcomes:
    """A worker had a fact that was needed, and the next agent never received it.

    The fact stood in the worker's tool results, and is in no spelling in the receiver's next prompt. It was
    needed if the brief or the question asks for it and the reply leaves that unanswered, if the code declares
    it, or if it is the gold answer. A fact that reached the answer by another route did no harm, and is
    `info`. One that the worker's tools never returned is `fact-not-found`.

    Stays silent on detail that nobody asked for, on values that were respelt, rounded or converted, on
    superseded values, and on an honest "not found".

    Cannot see a need that shares no word with the source, where several values could answer it.
    """
    final = next((stage for stage in stages(run) if stage.is_final), None)
    if any(agent.may_be_several for agent in run.agents.values()):
        yield _UNNAMED_AGENTS
    for handoff in run.handoffs:
        if handoff.kind == "reply" and handoff.gap:
            yield NotChecked(handoff.gap)
    for stage in stages(run):
        if not stage.is_final and (limit := unread(run, stage)):
            yield NotChecked(limit)
    reported: set[object] = set()
    for outcome in outcomes(run):
        stage, fact = outcome.stage, outcome.fact
        if stage.is_final or outcome.state == "carried":
            continue
        if outcome.gap:
            yield NotChecked(outcome.gap)
        elif fact and stage not in reported and (stage.agent, fact.text) not in reported:
            recovered = (
                outcome.basis != "declared" and final is not None and bool(fact.written_in(final.reply))
            )
            reported |= {(stage.agent, fact.text)} if recovered else {stage, (stage.agent, fact.text)}
            yield Finding.at(
                stage.reply.step,
                _message(outcome, excerpt(fact.text, limit=100), recovered),
                fix=_fix(outcome),
                severity="info" if recovered or outcome.basis == "asked again" else "warning",
                evidence=[fact.evidence(), _other_side(outcome)],
                fact=fact.text,
                receiver=stage.receiver,
            )


def _message(outcome: Outcome, fact: str, recovered: bool) -> str:
    stage = outcome.stage
    why = {
        "asked": f'It answers "{outcome.asked}".',
        "asked again": f"{stage.receiver} had to ask again.",
        "declared": "The code declares that it must be kept.",
        "gold": "It is the gold answer.",
    }[outcome.basis]
    if outcome.state == "cut in transit":
        what = f'{stage.agent} replied with "{fact}", but it is not in the prompt of {stage.receiver}.'
    else:
        what = f'{stage.agent} had "{fact}" and did not pass it to {stage.receiver}.'
    return f"{what} {why}" + (" It reached the answer later." if recovered else "")


def _fix(outcome: Outcome) -> str:
    stage = outcome.stage
    if outcome.state == "cut in transit":
        return f"Check the code that trims or filters replies before they go to {stage.receiver}."
    return (
        f"Have {stage.agent} answer each item of its brief with the source's exact value or wording, "
        "for instance in a reply schema with one field for each item."
    )


def _other_side(outcome: Outcome) -> Evidence:
    stage = outcome.stage
    handoff = stage.handoffs[0]
    if outcome.state == "cut in transit" and handoff.target and handoff.received:
        return Evidence.of(handoff.target, handoff.received, f"what {stage.receiver} received")
    return nearest(stage.reply, outcome.fact.statement.terms if outcome.fact else frozenset())
