from collections.abc import Iterator

from agenttrace.analyzers.discourse.corrections import disregarded
from agenttrace.analyzers.discourse.dialogue import Utterance, dialogue, quote_task, task
from agenttrace.analyzers.discourse.text import Cue, Passage, likeness
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.mast.conversation_reset import resets
from agenttrace.model.findings import Evidence, Finding
from agenttrace.model.run import Run

_REMINDS = Cue(
    r"(?:i|we|you)(?: have|'ve| had)? (?:already|just) (?:told|gave|given|said|answered|provided|sent|mentioned|asked"
    r"|agreed|decided|settled|ruled|chose|chosen|established|confirmed|rejected|covered|discussed|tried|went)"
    r"|i (?:told|gave) you|(?:as|like) i (?:said|told you|mentioned) (?:earlier|before|at the|already)"
    r"|(?:i|we|you) (?:\w+ed|said|told|gave|chose|found|wrote|made|set|sent|did) (?:\w+ ){0,6}(?:earlier|already"
    r"|at the (?:start|beginning)|(?:a few|two|three) \w+ ago|a (?:moment|minute) ago|yourself)"
    r"|(?:was|were) (?:already )?(?:settled|decided|agreed|ruled out|rejected) (?:earlier|already|at the)"
    r"|did you forget|have you forgotten",
    "(?:刚才|前面|之前|刚刚|一开始|开头)(?:不是)?(?:已经|就)?(?:说|告诉|提供|给|确认|定)|已经(?:说|告诉|提供|给)过",
)
_BLANKS = Cue(
    r"i (?:do not|don't) (?:have|see|recall|remember) (?:\w+ ){0,3}(?:earlier|previous|prior|record of (?:that|our|what))"
    r"|remind me|(?:we|you|nobody|no one) (?:have not|haven't|has not|never|has|have) (?:yet )?(?:decided|chosen|told|given"
    r"|specified|mentioned|discussed|picked|agreed)",
    "还没有?(?:告诉|提供|确定)",
)
_PUZZLED = Cue(
    r"unexpected|what happened|strange|odd|who (?:changed|\w+ed)|no idea|not sure (?:why|where|who)"
)
_YOU_DID = Cue(r"(?<=\n)you (?:\w+ed|made|wrote|set|did|chose)")
_ASKS_FOR = Cue(
    r"(?:(?:could|can|would) you (?:please )?|please )(?:tell me|give me|provide|share|send me|let me know)"
    r"(?: with)? (?:your|the)|what(?: is|'s) (?:your|the)|may i have (?:your|the)"
)
_AGAIN_ON_PURPOSE = Cue(
    r"confirm|double.check|verify|correct|again|another|other|new|different|second|else", "确认|其他"
)

Lapses = Iterator[tuple[Utterance, str, list[Evidence]]]


@rule("mast", mast="1.4", needs=("content",))
def history_loss(run: Run) -> Outcomes:
    """An agent lost track of something that the conversation had settled.

    Finds an agent that asks for a fact that it was given, asks its own answered question again, has to be
    reminded of what was said or done, or goes back to a value that it had agreed to replace.

    Stays silent on a request to confirm, and on a question asked again because the answer did not work.

    Cannot see a forgotten fact that nobody asks for or points out, or tell whether the context was cut or only
    overlooked.
    """
    blamed = {said.agent for said, _ in resets(run)}
    for said, how, evidence in (*_reverted(run), *_reminded(run), *_asked_again(run)):
        if said.agent not in blamed:
            blamed.add(said.agent)
            yield Finding.at(
                said.step,
                f"{said.agent} lost track of the conversation: {how}.",
                fix="Check that this agent's prompt still held the earlier turns; keep settled facts in a running summary.",
                evidence=evidence,
            )


def _reverted(run: Run) -> Lapses:
    for lapse in disregarded(run):
        if lapse.was_accepted:
            yield lapse.response, f"it went back to {lapse.rejected}, which had been replaced", lapse.evidence


def _reminded(run: Run) -> Lapses:
    for said in dialogue(run)[3:]:
        before = said.earlier(1)[0]
        if before.from_user or (before.agent == said.agent and not said.from_user) or len(said.raw) > 600:
            continue
        reminder = _REMINDS.first(said) or (
            _PUZZLED.search(before) and next(filter(_YOU_DID.search, said.sentences), None)
        )
        if reminder and not _failed_lately(before, said):
            lapse = next((s for s in before.sentences if s.is_question), None)
            if (
                lapse
                or said.from_user
                or _BLANKS.search(before)
                or said.addresses(before.agent)
                or _YOU_DID.search(reminder)
            ):
                yield (
                    before,
                    "it had to be reminded of what was settled",
                    [before.quote(lapse), said.quote(reminder)],
                )


def _failed_lately(asker: Utterance, reply: Utterance) -> bool:
    """Whether the user was asked again because what they gave did not work."""
    return reply.from_user and any(action.outcome.kind in ("error", "empty") for action in asker.lead_up())


def _asked_again(run: Run) -> Lapses:
    answered: dict[str, list[tuple[Utterance, Passage]]] = {}
    for said in dialogue(run):
        reply = next(iter(said.later(1)), None)
        if said.from_user or not ("?" in said.raw or "？" in said.raw) or (reply and not reply.from_user):
            continue
        if any(action.outcome.kind in ("error", "empty") for action in said.lead_up()):
            continue
        own = answered.setdefault(said.agent, [])
        questions = [s for s in said.sentences if s.is_question and not _AGAIN_ON_PURPOSE.search(s)]
        for question in questions:
            if given := _given_in_task(run, question):
                yield (
                    said,
                    "it asked for what the task states",
                    [quote_task(run, given), said.quote(question)],
                )
            for first, asked in own[-8:]:
                answer = first.later(1)[0]
                if (
                    len(question.terms) >= 2
                    and likeness(question.terms, asked.terms) >= 0.75
                    and _was_used(answer, said)
                ):
                    evidence = [first.quote(asked), answer.quote(), said.quote(question)]
                    yield said, "it asked a question that had been answered", evidence
        own.extend((said, question) for question in questions if reply)


def _given_in_task(run: Run, question: Passage) -> Passage | None:
    """The task's sentence that says "<the thing asked for> is <a value>"."""
    if not (found := _ASKS_FOR.search(question)):
        return None
    wanted = " ".join(question.after(found).lower.strip("\n ?").split()[:2]).strip(",")
    given = (s for s in task(run).sentences if f"{wanted} is " in s.lower and s.values)
    return next(given, None)


def _was_used(answer: Utterance, again: Utterance) -> bool:
    """Whether the answer held a value that the team took up, with no new request from the user since."""
    between = [said for said in answer.later() if said.position < again.position]
    if (
        not between
        or sum(said.from_user for said in between) > 1
        or any(a.changes for s in between for a in s.work)
    ):
        return False
    return any(between[0].states(value) for value in answer.values)
