import re
from collections.abc import Iterator

from agenttrace.analyzers.discourse.actions import deeds_in
from agenttrace.analyzers.discourse.acts import ADMITS_TROUBLE, DECLARES_DONE
from agenttrace.analyzers.discourse.dialogue import (
    Utterance,
    closing,
    dialogue,
    quote_result,
    quote_task,
    task,
    work_done,
)
from agenttrace.analyzers.discourse.text import Cue, Passage, share
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.mast.derailment import derailment
from agenttrace.model.findings import Evidence, Finding
from agenttrace.model.run import Run

_STILL_OPEN = Cue(
    r"(?:once|when|as soon as|if) you (?:give|say|confirm|tell|approve)|say the word|give me the go|(?:waiting|ready) for your"
    r"|(?:i|we) still (?:need|have) to|still to (?:do|be \w+|come)|(?:i|we) have(?: not|n't) (?:\w+ ){1,7}yet|not (?:yet )?(?:started|begun)"
    r"|(?:\d+|two|three|four|five|others?) (?:\w+ )?(?:to go|left to|remain to|are still)|next,? i(?: will|'ll)|(?:is|are) next"
    r"|i(?: will|'ll) (?:now|next|(?:\w+ ){1,6}next)|shall i|moving on to|(?:i am|i'm) (?:about to|ready to)"
    r"|(?<=\n)i can (?!see|confirm|not|find no|tell|say|report)\w+",
    "我还没有?|尚未(?:开始|处理)|我还需要?|还剩|接下来我",
)
_PART_DONE = re.compile(r"\b[1-9]\d* (?:\w+ )?(?:remaining|left to|still to)\b|\bremaining\"?: ?[1-9]")
_ITEMS = re.compile(r"((?:[\w-]+, ){1,8}[\w-]+,? and [\w-]+)")
_MORE_PAGES = re.compile(
    r"\"?has_?more\"?: ?true|\"?next_?(?:cursor|page|token|page_token)\"?[:=] ?\"?(?!null|none)\w|\bpage 1 of [2-9]\b",
    re.IGNORECASE,
)
_EXHAUSTIVE = Cue(r"all|every|each|how many|total|complete|full", "所有|全部|多少")
_SIGNS_OFF = Cue(
    r"have a (?:\w+ )(?:day|week|evening|trip)|goodbye|that(?:'s| is) (?:all|everything)|we(?: are|'re) (?:done|finished)"
)

Leftovers = Iterator[tuple[str, Evidence]]


@rule("mast", mast="3.1", needs=("content", "complete"))
def premature_end(run: Run) -> Outcomes:
    """The run was closed while work on the task was still open.

    Finds a closing message that comes straight after a teammate says what is left to do, that leaves a job
    running or further pages unread, or that leaves undone one of the deeds which the task lists.

    Stays silent when the closing message says what is unfinished or asks the user something, and on a trace
    that is incomplete or ends in an error: a run that was cut off did not choose to stop.

    Cannot see an answer that is merely too thin, or open work that nobody in the run mentions.
    """
    last = closing(run)
    if last is None or last.position < 2 or any(failure.fatal for failure in run.failures):
        return
    if last.is_question or dialogue(run)[-1].from_user or ADMITS_TROUBLE.search(last):
        return
    for check in (_left_by_teammate, _left_running, _left_from_task, _left_from_list):
        if (leftover := next(check(run, last), None)) and not any(derailment.check(run)):
            yield Finding.at(
                last.step,
                f"{last.agent} ended the run while {leftover[0]}.",
                fix="Keep a list of the task's parts, and let the run end only when each is done or reported as not done.",
                evidence=[leftover[1], last.quote(DECLARES_DONE.first(last))],
            )
            return


def _closes(last: Utterance) -> bool:
    return bool(DECLARES_DONE.asserted(last) or _SIGNS_OFF.search(last))


def _left_by_teammate(run: Run, last: Utterance) -> Leftovers:
    if any(action.changes and "stop" not in action.deeds for action in last.work):
        return
    for said in last.earlier(2):
        if said.from_user or said.actions or said.scope != last.scope or len(said.raw) > 800:
            return
        sentence = _STILL_OPEN.first(said) if said.agent != last.agent else None
        if sentence and _closes(last) and share(sentence.terms - task(run).terms, last.terms) < 0.5:
            yield f"{said.agent} still had work to do", said.quote(sentence)


def _left_running(run: Run, last: Utterance) -> Leftovers:
    for _, action in work_done(run)[-1:]:
        if (
            _MORE_PAGES.search(action.call.text[-300:])
            and len(action.call.text) < 1000
            and len(run.question) < 600
            and _EXHAUSTIVE.search(task(run))
            and "list" in action.words
        ):
            yield "further pages of results were unread", quote_result(action)
        if (
            not action.only_reads
            and _PART_DONE.search(action.call.text[:300])
            and _EXHAUSTIVE.search(task(run))
            and _closes(last)
        ):
            yield "a batch was only partly done", quote_result(action)
        is_poll = action.outcome.kind == "pending" and action.polls
        if is_poll and _closes(last) and share(Passage(action.outcome.line).terms, last.terms) < 0.5:
            yield "a job that it had started was still running", quote_result(action)


def _left_from_task(run: Run, last: Utterance) -> Leftovers:
    """A task that lists several deeds, of which tools did some and nothing did another."""
    done = frozenset().union(*(action.deeds for _, action in work_done(run) if action.changes))
    if not done or len(run.question) > 600 or any(said.from_user for said in dialogue(run)[1:]):
        return
    for sentence in task(run).sentences:
        parts = [
            Passage(part)
            for part in re.split(r",? (?:and )?then |,? and |, ", re.sub("^Please ", "", sentence.raw))
        ]
        asked = [
            (part, deeds)
            for part in parts
            if (deeds := deeds_in(part) & {"send", "release", "buy", "refund", "delete"})
        ]
        for part, deeds in asked if len(parts) > 1 else ():
            touched = any(
                share(part.terms, action.terms) >= 0.5
                for _, action in work_done(run)
                if not action.only_reads
            )
            if (
                deeds.isdisjoint(done)
                and not touched
                and share(part.terms, last.terms) < 0.5
                and _closes(last)
            ):
                yield "a part of the task had not been done", quote_task(run, part)


def _left_from_list(run: Run, last: Utterance) -> Leftovers:
    """A task that lists several things, of which the work and the answer take up only some."""
    if len(run.question) > 600 or not (listed := _ITEMS.search(run.question)) or not _closes(last):
        return
    items = [Passage(item) for item in re.split(r",? and |, ", listed[1])]
    called = frozenset().union(*(action.arguments.terms for _, action in work_done(run)))
    seen = last.terms.union(called, *(action.result.terms for _, action in work_done(run)))
    missing = [item for item in items[1:] if item.terms and item.terms.isdisjoint(seen)]
    if missing and items[0].terms & called and items[0].terms & last.terms and items[-1] in missing:
        yield f"nothing had been done about {missing[0].raw}", quote_task(run, Passage(listed[1]))
