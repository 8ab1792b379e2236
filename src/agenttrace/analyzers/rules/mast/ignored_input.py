from agenttrace.analyzers.discourse.corrections import disregarded
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.mast.conversation_reset import resets
from agenttrace.model.findings import Finding
from agenttrace.model.run import Run


@rule("mast", mast="2.5", needs=("content",))
def ignored_input(run: Run) -> Outcomes:
    """An agent was warned or corrected, and went on as if it had not been.

    Finds an agent that uses a value which a teammate or the user has just ruled out, and one whose next
    messages and tool calls neither answer a teammate's warning nor take up anything that it said.

    Stays silent when the agent answers the point, even to disagree, and when the trace does not show that
    the warning reached it.

    Cannot see advice that is acknowledged and then not followed, or that is followed wholly in other words.
    """
    blamed = {said.agent for said, _ in resets(run)}
    for lapse in disregarded(run):
        agent = lapse.response.agent
        if lapse.was_accepted or agent in blamed:
            continue
        blamed.add(agent)
        source = "the user" if lapse.correction.from_user else lapse.correction.agent
        yield Finding.at(
            lapse.response.step,
            f"{agent} used {lapse.rejected} after {source} had ruled it out."
            if lapse.rejected
            else f"{agent} went on without answering or acting on a warning from {source}.",
            fix="Have the agent accept or rebut each objection before it may go on.",
            evidence=lapse.evidence,
            fact=lapse.rejected or None,
        )
