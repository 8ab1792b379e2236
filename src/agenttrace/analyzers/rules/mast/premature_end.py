import re
from collections.abc import Iterator

from agenttrace.analyzers.discourse.actions import deeds_in
from agenttrace.analyzers.discourse.acts import ADMITS_TROUBLE, DECLARES_DONE, INTENDS, NEGATES
from agenttrace.analyzers.discourse.dialogue import (
    Utterance,
    agent_messages,
    checkers,
    closing,
    dialogue,
    listed_items,
    quote_result,
    quote_task,
    task,
    user_spoke,
    work_done,
)
from agenttrace.analyzers.discourse.text import Cue, Passage
from agenttrace.analyzers.facts.numerals import ENGLISH_NUMBER, number
from agenttrace.analyzers.facts.words import share
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.mast.conversation_reset import resets
from agenttrace.analyzers.rules.mast.derailment import derailment
from agenttrace.model.findings import Evidence, Finding
from agenttrace.model.run import Run
from agenttrace.patterns import Phrase

_STILL_OPEN = Cue(
    r"(?:once|when|as soon as|if) you (?:give|say|confirm|tell|approve)|say the word|give me the go"
    r"|(?:waiting|ready) for your|when(?:ever)? you(?: are|'re)|(?:i|we) still (?:need|have) to"
    r"|still to (?:do|be \w+|come)|(?:i|we) have(?: not|n't) (?:\w+ ){1,7}yet|not (?:yet )?(?:started|begun)"
    r"|(?:\d+|two|three|four|five|others?) (?:\w+ )?(?:to go|left to|remain to|are still)"
    r"|next,? i(?: will|'ll)|(?:is|are|comes?) next|(?:is|that's) only the|(?:just|only) a (?:stub|skeleton"
    r"|outline|first)|i(?: will|'ll) (?:now|next|(?:\w+ ){1,6}next)|shall i|standing by to"
    r"|ready for the next|moving on to|continuing with|(?:will|'ll) (?:\w+ ){1,3}the rest"
    r"|(?:i am|i'm) (?:about to|ready to)|i can (?:\w+ ){1,5}(?:next|now)|(?:do you want|would you like"
    r"|want) me to|should i (?:go|continue|start)|(?<=\n)i can (?!see|confirm|not|find no|tell|say"
    r"|report)\w+",
    "我还没有?|尚未(?:开始|处理)|我还需要?|还剩|还有.{0,6}[没未]|接下来我",
)
_LEFT_OVER = Cue(
    r"(?:is|are) (?:still )?(?:waiting|pending|left|outstanding|untouched|queued)|remains?(?=[.,;]| to)"
    r"|so far|not (?:\w+ ){1,4}yet|yet to|still needs?",
    "剩下|其余|待处理",
)
_CARRIES_ON = Cue(r"please|continue|go (?:on|ahead)|next|now|then|carry on|keep", "请|继续|接下来")
_OPTIONAL = Cue(r"if|like|want|can", "如果|需要的话")
_SOME_OF = Phrase(rf"\b(\d{{1,4}}|{ENGLISH_NUMBER}) (?:out )?of (?:the )?(\d{{1,4}}|{ENGLISH_NUMBER})\b")
_PART_DONE = Phrase(r"\b[1-9]\d* (?:\w+ )?(?:remaining|left to|still to)\b|\bremaining\"?: ?[1-9]")
_PARTS = re.compile(r"[.;?!] |,? (?:and )?then |,? and (?:also )?|, ")
_ONLY_TALK = Cue(
    r"tell|let me know|report|give me|confirm|check\w*|make sure|verif\w+|do not|don't|if|so|because"
    r"|since|thanks?"
)
_CHECKS_THAT = Cue(r"(?:check|confirm|verify|make sure) that")
_MORE_PAGES = re.compile(
    r"\"?has_?more\"?: ?true|\"?next_?(?:cursor|page|token|page_token)\"?[:=] ?\"?(?!null|none)\w"
    r"|\bpage 1 of [2-9]\b",
    re.IGNORECASE,
)
_EXPLAINS_OUTAGE = Cue(r"later|try again|retry|unavailable|down|outage|time[d ]*out|error", "稍后|重试")
_EXHAUSTIVE = Cue(r"all|every|each|how many|total|complete|full", "所有|全部|多少")
_SIGNS_OFF = Cue(
    r"have a (?:\w+ )(?:day|week|evening|trip)|goodbye|that(?:'s| is) (?:all|everything)"
    r"|we(?: are|'re) (?:done|finished)"
)

Leftovers = Iterator[tuple[str, Evidence]]


@rule("mast", mast="3.1", needs=("content", "complete"))
def premature_end(run: Run) -> Outcomes:
    """The run was closed while work on the task was still open.

    Finds a closing message that comes straight after a teammate says what is left to do, that leaves a job
    running, a batch half done or further pages unread, or that leaves a part of the task untouched. Also
    finds a run that gives up after one transient error without saying so.

    Stays silent when the closing message says what is unfinished or asks the user something, and on a trace
    that is incomplete or ends in an error: a run that was cut off did not choose to stop.

    Cannot see an answer that is merely too thin, or open work that nobody in the run mentions.
    """
    last = closing(run)
    if last is None or last.position < 2 or any(failure.fatal for failure in run.failures):
        return
    if last.is_question or dialogue(run)[-1].from_user:
        return
    silent = (_left_by_teammate, _left_running, _left_from_list, _left_from_parts)
    for check in (_left_untried,) if ADMITS_TROUBLE.search(last) else silent:
        if (leftover := next(check(run, last), None)) and not resets(run) and not any(derailment.check(run)):
            yield Finding.at(
                last.step,
                f"{last.agent} ended the run while {leftover[0]}.",
                fix="Keep a list of the task's parts, and let the run end only when each is done or "
                "reported as not done.",
                evidence=[leftover[1], last.quote(DECLARES_DONE.first(last))],
            )
            return


def _closes(last: Utterance) -> bool:
    return bool(DECLARES_DONE.asserted(last) or _SIGNS_OFF.search(last))


def _is_last_word(run: Run, last: Utterance) -> bool:
    """Whether the message closes the run, in so many words or by leading on to nothing."""
    leads_on = (
        last.work or _CARRIES_ON.search(last) or INTENDS.search(last) or any(map(last.addresses, run.agents))
    )
    is_unbroken = run.is_transcript and not user_spoke(run)
    return _closes(last) or (
        is_unbroken
        and not leads_on
        and not NEGATES.search(last)
        and last.agent == dialogue(run)[-1].agent
        and not any(last.lead_up())
    )


def _left_by_teammate(run: Run, last: Utterance) -> Leftovers:
    if any(action.changes and "stop" not in action.deeds for action in last.work):
        return
    for said in last.earlier(2):
        if said.from_user or said.actions or said.scope != last.scope or len(said.raw) > 800:
            return
        sentence = _open_work(run, said) if said.agent != last.agent else None
        # An offer of more than was asked is no reason to go on.
        is_needed = sentence and (
            _closes(last) or (_is_last_word(run, last) and not _OPTIONAL.search(sentence))
        )
        if sentence and is_needed and share(sentence.terms - task(run).terms, last.terms) < 0.5:
            yield f"{said.agent} still had work to do", said.quote(sentence)


def _open_work(run: Run, said: Utterance) -> Passage | None:
    """The sentence that says what is left. A plain "is waiting" counts only of something in the task."""
    for sentence in said.sentences if any(action.changes for action in said.lead_up()) else ():
        part = _SOME_OF.search(sentence.lower) if len(sentence.clauses) == 1 else None
        if (
            part
            and number(part[1]) < number(part[2])
            and any(v.amount == number(part[2]) for v in task(run).values)
        ):
            return sentence
    left = _LEFT_OVER.asserted(said)
    is_asked = left and left.terms & task(run).terms and not any(value.is_specific for value in left.values)
    return _STILL_OPEN.first(said) or (left if is_asked else None)


def _left_running(run: Run, last: Utterance) -> Leftovers:
    for said, action in work_done(run)[-1:]:
        text = action.call.text
        if said is last or len(text) > 1000:
            return
        has_more = "list" in action.words and _MORE_PAGES.search(text)
        is_half_done = not action.only_reads and _PART_DONE.search(text) and _closes(last)
        if (has_more or is_half_done) and _EXHAUSTIVE.search(task(run)):
            yield (
                "further pages were unread" if has_more else "a batch was only partly done",
                quote_result(action),
            )
        is_running = action.outcome.kind == "pending" and action.polls
        if is_running and _closes(last) and share(Passage(action.outcome.line).terms, last.terms) < 0.5:
            yield "a job that it had started was still running", quote_result(action)


def _left_from_parts(run: Run, last: Utterance) -> Leftovers:
    """A task in several parts, of which one shows in no tool call, no report and not in the answer."""
    if not run.is_transcript or not _is_small_job(run) or user_spoke(run) or not _is_last_word(run, last):
        return
    parts = [Passage(part) for part in _PARTS.split(run.question)]
    reports = (said.terms for said in agent_messages(run) if said.work or any(said.lead_up()))
    acted, reported = _seen(run, last), frozenset().union(*reports)
    planned = frozenset().union(*(said.terms for said in agent_messages(run)[:2]))
    done = frozenset().union(*(action.deeds for _, action in work_done(run)))
    for index, part in enumerate(parts[1:], 1):
        if _CHECKS_THAT.search(parts[index - 1]):
            return  # What follows is a list of things to check.
        own = part.common_terms.difference(*(other.terms for other in parts[:index]))
        is_asked = f"and {part.raw}" in run.question or f"then {part.raw}" in run.question
        is_clear = (own & planned or len(own) >= 2) and not _ONLY_TALK.search(part)
        # Talk of a deed does not do it, and a tool may do it under another name.
        deeds = deeds_in(part) & {"send", "buy", "refund", "release", "delete"}
        spare = done.difference(*map(deeds_in, parts[:index]))
        is_open = deeds.isdisjoint(spare) if deeds else own.isdisjoint(reported) and _closes(last)
        if is_asked and is_clear and is_open and own.isdisjoint(acted):
            yield "a part of the task had not been touched", quote_task(run, part)


def _left_from_list(run: Run, last: Utterance) -> Leftovers:
    """A task that lists several things, of which the tool calls took only the first ones in turn."""
    if not _is_small_job(run) or not (items := listed_items(run)) or not _is_last_word(run, last):
        return
    (_, first_terms), (item, terms) = items[0], items[-1]
    own_work = (action for said, action in work_done(run) if said.agent not in checkers(run))
    if any(first_terms & action.arguments.terms for action in own_work) and terms.isdisjoint(
        _seen(run, last)
    ):
        yield f"nothing had been done about {item.rstrip('.')}", quote_task(run)


def _is_small_job(run: Run) -> bool:
    """In a bigger one, the words of every part turn up somewhere."""
    return len(run.question) <= 300 and 0 < len(work_done(run)) <= 20


def _seen(run: Run, last: Utterance) -> frozenset[str]:
    return last.terms.union(*(action.terms | action.result.terms for _, action in work_done(run)))


def _left_untried(run: Run, last: Utterance) -> Leftovers:
    """The run gives up on its only attempt, which failed for a passing reason."""
    if (
        len(work_done(run)) == 1
        and (action := work_done(run)[0][1]).outcome.transient
        and not _EXPLAINS_OUTAGE.search(last)
    ):
        yield "its only attempt had met a passing error and was not retried", quote_result(action)
