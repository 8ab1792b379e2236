"""Where to look first in a run that failed: a few leads, each with its reasons."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from agenttrace.analyzers.discourse.dialogue import Utterance, agent_messages, closing, executors, task
from agenttrace.analyzers.discourse.outcomes import OK, Outcome, read_result
from agenttrace.analyzers.discourse.text import Cue, Passage
from agenttrace.analyzers.facts.words import share
from agenttrace.model.findings import Finding, Suspect, excerpt
from agenttrace.model.run import Run
from agenttrace.model.steps import Step, ToolCall, UserMessage

MOST_SUSPECTS = 5
MOST_BY_POSITION = 3
# A mistake spoils what comes after it, so the weak signs are sought only among the first contributions.
EARLY_CONTRIBUTIONS = 6
LONGEST_TRACE_BACK = 60

# What each kind of clue weighs.
CRASH = 10.0
FAULT = 3.0
OFF_TASK = 1.6
FIRST_WORK = 1.0
MADE_UP = 0.6
SYMPTOM = 0.4
ORIGIN = 1.5
FAILED_RUN = 0.4
UNSOURCED = 0.3
OPENING = 0.2
DECAY = 0.75
PROVEN = 2.0
# Going round in circles wastes effort, but is seldom why an answer is wrong.
SYMPTOMS = ("1.3", "1.5")
OMISSIONS = ("handoff-loss", "aggregator-drop", "brief-loss")

_STATED_ANSWER = re.compile(r"answer(?: is)?\W{0,4}:\s*(.{1,200})", re.IGNORECASE)
_NAME = re.compile(r"(?:(?<=[a-z,:] )|(?<=\*))[A-Z][a-z]{2,}(?: [A-Z][a-z]+){0,3}")
_NUMBER = re.compile(r"[$£€]\d|\d[.,]\d|\d{3}")
_PLANS = Cue(
    r"(?:i|we)(?: will|'ll| need to| should| can)|let's|let us|let me|please|to (?:begin|start|proceed)",
    "我来|我先|请",
)
_MAKES_UP = Cue(
    r"hypothetical\w*|simulated (?:data\w*|results?|values)|placeholder"
    r"|for (?:the sake of )?(?:demonstration|illustration)"
    r"|(?:let's|let us|i will|we will|i'll|we'll) assume|(?:sample|mock|dummy|synthetic) data\w*",
    "假设|模拟数据",
)


class Clue(NamedTuple):
    step: Step
    weight: float
    why: str
    is_filler: bool = False
    """True for a reason that rests on the step's position alone. It is given only when there is no other."""


def rank_suspects(run: Run, findings: Sequence[Finding]) -> list[Suspect]:
    """The steps most likely to have caused a failure, likeliest first."""
    clues: dict[Step, list[Clue]] = defaultdict(list)
    for source in (_from_findings(run, findings), _from_crash(run), _from_answer(run), _from_early_work(run)):
        for clue in source:
            clues[clue.step].append(clue)
    proven = {step for step in clues if any(clue.weight > PROVEN for clue in clues[step])}
    ranked = sorted(
        clues, key=lambda step: (step not in proven, -sum(c.weight for c in clues[step]), step.index)
    )
    # A step's mere position is no lead beside a fault that the trace proves, nor far down the list.
    room = 0 if proven else MOST_BY_POSITION
    ranked[room:] = [step for step in ranked[room:] if not all(clue.is_filler for clue in clues[step])]
    return [
        Suspect(step.agent, step.span_id, step.number, _why(clues[step])) for step in ranked[:MOST_SUSPECTS]
    ]


def _why(clues: list[Clue]) -> str:
    return max(clues, key=lambda clue: (not clue.is_filler, clue.weight)).why


def _from_findings(run: Run, findings: Sequence[Finding]) -> Iterator[Clue]:
    steps = {step.number: step for step in run.steps} if findings else {}
    for finding in findings:
        step = steps.get(finding.step) if finding.step is not None else None
        if step is None or not finding.is_alarm or step.agent in executors(run):
            continue
        is_cause = bool(finding.fact or finding.mast or finding.severity == "error")
        # In a transcript everybody can read everything, so what one message leaves out is not lost.
        is_cause &= finding.mast not in SYMPTOMS and not (run.is_transcript and finding.rule in OMISSIONS)
        # Of two faults, the earlier may have caused the later.
        weight = (FAULT if is_cause else SYMPTOM) * (1 - step.index / len(run.steps) / 4)
        yield Clue(step, weight, f"{finding.message.removesuffix('.')} ({finding.rule}).")


def _from_crash(run: Run) -> Iterator[Clue]:
    fatal = {failure.span_id: failure for failure in run.failures if failure.fatal}
    for step in run.steps if fatal else ():
        if failure := fatal.pop(step.span_id, None):
            yield Clue(
                step, CRASH, f"The error that ended the run began here: {excerpt(failure.message, limit=120)}"
            )


def _from_answer(run: Run) -> Iterator[Clue]:
    last = closing(run)
    keys = _answer_keys(run, last) if last else []
    if last is None or not keys:
        return
    origin = _origin(last.step, keys)
    what = excerpt(max((key for key in keys if key in origin.text), key=len, default=""), limit=80)
    if not what:
        return
    # A transcript's flow graph only says that everybody could have read everything.
    weight = ORIGIN / 3 if run.is_transcript else ORIGIN
    if isinstance(origin, ToolCall) or origin.agent in executors(run):
        asker = (
            origin.sources[0]
            if isinstance(origin, ToolCall) and origin.sources
            else run.steps[origin.index - 1]
        )
        yield Clue(asker, weight, f'The answer says "{what}", which came from what this step ran.')
    else:
        # The last message may only have worked out, or respelt, what it was given.
        weight /= 2 if origin is last.step else 1
        yield Clue(origin, weight, f'The answer says "{what}", which first appears here.')


def _origin(answer: Step, keys: list[str]) -> Step:
    """Follow the flow graph back to the earliest step that holds most of what the answer states."""
    origin, seen, queue = answer, {answer}, deque([answer])
    for _ in range(LONGEST_TRACE_BACK):
        if not queue:
            break
        step = queue.popleft()
        holds = bool(step.text) and 2 * sum(map(step.text.__contains__, keys)) >= len(keys)
        # A delegation starts before the work that it returns.
        is_relay = isinstance(step, UserMessage) or (isinstance(step, ToolCall) and not step.is_work)
        if holds and not is_relay and step.index < origin.index:
            origin = step
        fresh = [source for source in step.sources[-LONGEST_TRACE_BACK:] if source not in seen]
        seen.update(fresh)
        (queue.extendleft if holds else queue.extend)(fresh)
    return origin


def _answer_keys(run: Run, last: Utterance) -> list[str]:
    """The figures and names that the answer adds to the task."""
    text = last.raw or run.answer
    stated = _STATED_ANSWER.findall(text[-1000:])
    answer = Passage(stated[-1] if stated else text[-400:])
    keys = [value.text for value in answer.values if value.is_specific] + _NAME.findall(
        f": {answer.prose}" if stated else answer.prose
    )
    if stated and len(stated[-1]) <= 40 and not answer.values:
        keys = [stated[-1].strip(" *.")]
    new = (
        key
        for key in dict.fromkeys(keys)
        if len(key) > 1 and key not in run.question and key not in run.agents and Passage(key).terms
    )
    return list(islice(new, 8))


def _from_early_work(run: Run) -> Iterator[Clue]:
    said = [m for m in agent_messages(run)[:LONGEST_TRACE_BACK] if m.agent not in executors(run)]
    workers = [m for m in said if run.agents[m.agent].role != "planner"] or said
    has_looked, has_failed, rank = False, False, 0
    for message in workers:
        ran = _outcome(run, message)
        if ran is None and message.position == 0 and len(said) > 1:
            yield from _from_opening(run, message)
        elif ran or _states_facts(run, message):
            yield Clue(
                message.step,
                FIRST_WORK * DECAY**rank,
                f"It is {'an early' if rank else 'the first'} result, so a mistake here would spread.",
                is_filler=True,
            )
            if guess := _MAKES_UP.first(message):
                yield Clue(
                    message.step,
                    MADE_UP * DECAY ** (rank / 2),
                    f'It may work from made-up material: "{excerpt(guess.raw, limit=120)}"',
                )
            if ran and ran.kind in ("error", "failing", "empty") and not has_failed:
                has_failed = True
                yield Clue(
                    message.step,
                    FAILED_RUN,
                    "Its call is the first to find nothing."
                    if ran.kind == "empty"
                    else f'Its call is the first to fail: "{excerpt(ran.line, limit=120)}"',
                )
            elif not ran and not has_looked and (figure := _new_figure(run, message)):
                yield Clue(
                    message.step, UNSOURCED, f'It gives "{figure}" before any tool had returned a result.'
                )
            has_looked |= ran is not None and ran.kind == "ok"
            rank += 1
            if rank == EARLY_CONTRIBUTIONS:
                return


def _new_figure(run: Run, said: Utterance) -> str | None:
    """A figure that the speaker was not given."""
    given = "\n".join(
        [run.question, run.turns[said.step.turn].brief, *(other.raw for other in said.earlier())]
    )
    figures = (
        value.text
        for value in said.values
        if _NUMBER.search(value.text) and value.amount and not value.is_year
    )
    return next((figure for figure in figures if figure not in given), None)


def _from_opening(run: Run, opening: Utterance) -> Iterator[Clue]:
    asked = task(run).terms
    if (
        len(opening.raw) > 400
        and len(asked) >= 5
        and run.question[:40] not in opening.raw
        and share(asked, opening.terms) < 0.3
    ):
        yield Clue(opening.step, OFF_TASK, "It sets the team going, yet has little in common with the task.")
    else:
        yield Clue(
            opening.step,
            OPENING,
            "It puts the task to the others, so a misreading here would spread.",
            is_filler=True,
        )


def _outcome(run: Run, said: Utterance) -> Outcome | None:
    """How the message's tool calls, or its code, turned out. None if it ran nothing."""
    if said.work:
        return next((action.outcome for action in said.work if action.outcome.kind != "ok"), OK)
    reply = next(iter(said.later(1)), None)
    if "```" not in said.raw or reply is None or reply.agent not in executors(run):
        return None
    output = reply.raw.partition("\n")[2].rpartition(":")[2] if len(reply.raw) < 100 else reply.raw
    outcome = read_result(reply.raw)
    return Outcome("empty") if outcome.kind == "ok" and not output.strip(" \n[]{}") else outcome


def _states_facts(run: Run, said: Utterance) -> bool:
    """False for a message that only plans, asks or agrees."""
    if len(said.raw) > 100 and any(said.lead_up()):
        return True
    news: set[str] = set()
    for sentence in said.sentences[:40]:
        if len(sentence.raw) > 12 and not sentence.is_question and not _PLANS.search(sentence):
            news |= sentence.terms - task(run).terms
            if len(news) >= 6 or any(term[0].isdigit() for term in news):
                return True
    return False
