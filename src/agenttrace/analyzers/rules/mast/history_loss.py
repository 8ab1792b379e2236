from collections import deque
from collections.abc import Iterator

from agenttrace.analyzers.discourse.corrections import disregarded
from agenttrace.analyzers.discourse.dialogue import Utterance, dialogue, quote_task, task
from agenttrace.analyzers.discourse.text import Cue, Passage, stems
from agenttrace.analyzers.facts.words import share
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.mast.conversation_reset import resets
from agenttrace.model.findings import Evidence, Finding
from agenttrace.model.run import Run

REMEMBERED_SENTENCES = 30

_REMINDS = Cue(
    r"(?:i|we|you)(?: have|'ve| had)? (?:already|just) (?:told|gave|given|said|answered|provided|sent"
    r"|mentioned|asked|agreed|decided|settled|ruled|chose|chosen|established|confirmed|rejected|covered"
    r"|discussed|tried|went)|i (?:told|gave) you|(?:as|like) (?:i|we|you) \w+(?: you)? (?:earlier"
    r"|before|at the|already)|(?:i|we|you) (?:\w+ed|said|told|gave|chose|found|wrote|made|set|sent"
    r"|did) (?:\w+ ){0,6}(?:earlier|already|at the (?:start|beginning)|(?:a few|two|three) \w+ ago"
    r"|a (?:moment|minute) ago|yourself)|(?:was|were) (?:already )?(?:settled|decided|agreed|ruled out"
    r"|rejected) (?:earlier|already|at the)|(?<=, )(?:as|like) i said"
    r"|(?<=\n)we (?:tried|covered|did) that|that(?: is|'s) why we|did you forget|have you forgotten"
    r"|the first thing (?:you|we|i)|(?:we|you) (?:\w+ ){1,6}(?:\w+ (?:messages|turns|steps) ago)"
    r"|(?<=\n)again(?=\?)|(?:that|this|it) (?:was|has been|is) already",
    "(?:刚才|前面|之前|刚刚|一开始|开头)(?:不是)?(?:已经|就)?(?:说|告诉|提供|给|确认|定)|已经(?:说|告诉|提供|给)过",
)
_BACK = Cue(r"ago|earlier|already|above|you (?:did|said|just)", "刚才|已经")
_TIME_WORDS = stems("moment minute ago earlier message turn step said")
_BLANKS = Cue(
    r"i (?:do not|don't) (?:have|see|recall|remember) (?:\w+ ){0,3}(?:earlier|previous|prior"
    r"|record of (?:that|our|what))|remind me|(?:we|you|nobody|no one) (?:have not|haven't|has not|never"
    r"|has|have) (?:yet )?(?:decided|chosen|told|given|specified|mentioned|discussed|picked|agreed|tried"
    r"|checked|looked)",
    "还没有?(?:告诉|提供|确定)",
)
_PUZZLED = Cue(
    r"unexpected|what happened|strange|odd|who (?:changed|\w+ed)|no idea|not sure (?:why|where|who)"
)
_YOU_DID = Cue(r"(?<=\n)you (?:\w+ed|made|wrote|set|did|chose)")
_ASKS_FOR = Cue(
    r"(?:(?:could|can|would) you (?:please )?|please )(?:tell me|give me|provide|share|send me|let me know)"
    r"(?: with)? (?:your|the)|what(?: is|'s) (?:your|the)|(?:may|can|could) i (?:have|get|take) (?:your|the)"
)
_OPEN_QUESTION = Cue(r"what|which|when|where|who|how (?:many|much|long)", "什么|多少|哪|几")
_AGAIN_ON_PURPOSE = Cue(
    r"confirm|double.check|verify|correct|again|another|other|new|different|second|else", "确认|其他"
)

Lapses = Iterator[tuple[Utterance, str, list[Evidence]]]


@rule("mast", mast="1.4", needs=("content",))
def history_loss(run: Run) -> Outcomes:
    """An agent lost track of something that the conversation had settled.

    Finds an agent that asks the user for a value that the user had given, has to be reminded of what was
    said or done, or goes back to a value or a wish that it had agreed to replace.

    Stays silent on a request to confirm, and on a question asked again because the answer did not work.

    Cannot see a forgotten fact that nobody asks for or points out, or tell whether the context was cut or
    only overlooked.
    """
    blamed = {said.agent for said, _ in resets(run)}
    for said, how, evidence in (*_reverted(run), *_reminded(run), *_asked_again(run)):
        if said.agent not in blamed:
            blamed.add(said.agent)
            yield Finding.at(
                said.step,
                f"{said.agent} lost track of the conversation: {how}.",
                fix="Check that this agent's prompt still held the earlier turns; keep settled facts in "
                "a running summary.",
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
        reminder = (
            _REMINDS.first(said)
            or _points_back(said, before)
            or (_PUZZLED.search(before) and next(filter(_YOU_DID.search, said.sentences), None))
        )
        if reminder and not (said.from_user and _failed_lately(before)):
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


def _points_back(reply: Utterance, asker: Utterance) -> Passage | None:
    """A question is answered, with no look-up, by a pointer to what the asker itself had said or done."""
    if (
        reply.work
        or "?" not in asker.raw
        or not (pointer := _BACK.first(reply))
        or _AGAIN_ON_PURPOSE.search(asker)
    ):
        return None
    known = frozenset().union(*(m.all_terms for m in asker.earlier() if m.agent == asker.agent))
    return pointer if share(reply.terms - _TIME_WORDS, known) >= 0.5 else None


def _failed_lately(asker: Utterance) -> bool:
    """Whether a look-up has just failed, which is a reason to ask again."""
    recent = (action for said in asker.earlier(2) for action in said.work)
    return any(action.outcome.kind in ("error", "empty") for action in recent)


def _asked_again(run: Run) -> Lapses:
    """A question to the user, whose answer the user had already given."""
    told: deque[tuple[Utterance | None, Passage]] = deque(maxlen=REMEMBERED_SENTENCES)
    for reply in (said for said in dialogue(run) if said.from_user):
        if not told:
            told.extend((None, sentence) for sentence in task(run).sentences)
        for said in reply.earlier(1):
            if said.from_user or _AGAIN_ON_PURPOSE.search(said) or _failed_lately(said):
                continue
            for question in (
                s
                for s in said.sentences
                if (s.is_question and _OPEN_QUESTION.search(s)) or _ASKS_FOR.search(s)
            ):
                for teller, sentence in told:
                    is_about_it = _answers(sentence, teller, question) or _was_used(reply, said)
                    if is_about_it and _is_restated(sentence, said, reply):
                        given = teller.quote(sentence) if teller else quote_task(run, sentence)
                        yield said, "it asked for what it had been told", [given, said.quote(question)]
        told.extend((reply, sentence) for sentence in reply.sentences[:5])


def _answers(sentence: Passage, teller: Utterance | None, question: Passage) -> bool:
    asked_then = teller.earlier(1) if teller else []
    return bool(question.terms & sentence.terms) or any(
        share(question.terms, said.terms) >= 0.7 for said in asked_then
    )


def _was_used(reply: Utterance, asker: Utterance) -> bool:
    """Whether the team had already put the reply's values into a call."""
    calls = [action.arguments for said in asker.earlier() for action in said.work]
    return bool(reply.values) and all(any(call.states(value) for call in calls) for value in reply.values)


def _is_restated(sentence: Passage, asker: Utterance, reply: Utterance) -> bool:
    """Whether the reply holds only values or words from the sentence, none of which the asker offered."""
    if not reply.values:
        told = reply.terms - asker.terms
        return len(told) >= 2 and told <= sentence.terms
    values = reply.values if sentence.values else []
    return bool(values) and all(sentence.states(value) and not asker.states(value) for value in values)
