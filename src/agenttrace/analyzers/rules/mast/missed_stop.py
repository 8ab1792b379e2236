import re
from itertools import takewhile

from agenttrace.analyzers.discourse.acts import ADMITS_TROUBLE, APPROVES, DECLARES_DONE, NEGATES
from agenttrace.analyzers.discourse.dialogue import (
    REACH,
    Utterance,
    checkers,
    dialogue,
    executors,
    task,
)
from agenttrace.analyzers.discourse.text import Cue, Passage
from agenttrace.analyzers.facts import Value
from agenttrace.analyzers.facts.numerals import ENGLISH_NUMBER, number
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Finding
from agenttrace.model.run import Run, per_run

_FAREWELL = Cue(
    r"(?:good)?bye|that(?:'s| is| was| will be) (?:all|everything)|nothing else|you can close"
    r"|we(?: are|'re) done|(?:please|you can) stop",
    "再见|没有其他|就这些|可以结束",
)
_CONCLUDES = Cue(
    r"final (?:verdict|answer|ruling|decision|version|result)"
    r"|(?:meets?|met|reache[sd]|exceeds|above|beats|clears|hit|satisfie[sd]"
    r"|past) (?:\w+ ){0,2}(?:[\d.%]+ )?(?:target|threshold|goal|criteri\w+|bar|requirements?)"
    r"|(?:target|threshold|goal|criteri\w+|condition) (?:\w+ ){0,2}(?:met|reached|satisfied|achieved)"
    r"|consensus|all (?:\w+ ){0,2}(?:pass|agree|green)|no (?:further|more) (?:changes|comments|edits)"
    r"|nothing (?:left|more)|(?:inside|within|under|below) (?:our|the|your) (?:\S+ ){0,2}(?:goal|target"
    r"|threshold)|(?:gives us|that is|that makes|we have) the (?:\w+ ){1,3}(?:requested|required|needed)"
    r"|(?:is|are) green|what (?:was|we were) asked|what (?:we|the user) (?:need|want)\w*",
    "达标|达到(?:了)?(?:目标|要求)|最终(?:结论|裁决)",
)
_GOES_ON = Cue(
    r"another|one more|a further|an extra|(?:a few|some|a couple) (?:more|others)"
    r"|keep (?:\w+ ){0,2}\w+ing|(?:let's|let us|i will|i'll|we can"
    r"|we could) (?:still )?(?:continue|carry on)|continuing|carrying on"
    r"|even (?:better|higher|lower|further|more)|(?:push|improve|polish|refine"
    r"|tune)\w* (?:\w+ ){0,2}further|just in case|for good measure|anyway|on to round"
    r"|anything (?:more|further)|squeeze|still,? (?:let|i|we)",
    "再来一轮|继续(?:优化|讨论|尝试|调)|再(?:试|优化|检查|润色)",
)
_IDLES = Cue(
    r"nothing (?:\w+ ){0,2}(?:to add|further|more|else|outstanding)|no (?:further|more|other) \w+"
    r"|thank(?:s| you)|you(?: are|'re) (?:\w+ )?welcome|my pleasure|glad|appreciated|anything else|likewise"
    r"|stands|still here|standing by|great (?:work|job|team\w+)|(?:already|still|remains?) (?:approved|done"
    r"|complete|finished)|as before|agreed",
    "谢谢|感谢|辛苦|没有补充|不客气",
)
_STOP_RULE = Cue(
    r"stop|until|ends?|as soon as|once|at most|no more than|finish|enough|all (?:i|we) need|close the",
    "停止|为止|即可|结束",
)
_TARGET = Cue(r"at least|reach(?:es)?|above|exceeds|hits|over|(below|under|within|at most|less than)")
_FINISHED = Cue(r"(?<![%\d] )(?:complete[d]?|done|finished|succeeded|failed|cancell?ed)", "完成|成功")
_NEXT = Cue(r"next|now|please|but|remaining|so far|move on|still", "接下来|请|但|还")
_AWAITS_USER = Cue(r"(?:when|once|until|as soon as) i")
_STOPS_AT_GREEN = re.compile(
    r"(?:pass\w{0,3}|green),? (?:and|then) (?:stop|finish)|(?:stop|done) [^.]{0,60}(?:pass|green)"
)
_COUNT = rf"(\d{{1,3}}|{ENGLISH_NUMBER})"
_ROUND_LIMIT = Cue(
    rf"(?:at most|no more than|max(?:imum)?(?: of)?|up to|after|only|exactly|limit of|for) {_COUNT} (?:\w+ )?"
    r"(round|attempt|iteration|revision)s?"
)


@rule("mast", mast="1.5", needs=("content",))
def missed_stop(run: Run) -> Outcomes:
    """The team carried on after the work was over.

    Finds agents that keep talking after the user has left, trade thanks after the result is in, open
    further rounds after the task's own stopping condition was met, pass its limit on rounds, or go on
    polling a job that has finished. Everything after that point counts as waste.

    Stays silent on a closing message or two, and on anything that follows a new request or a new failure.

    Cannot see a stopping condition that is met without a tool's figure or anybody's words showing it.
    """
    for end, late in overrun(run):
        driver = next(filter(_GOES_ON.search, late), None) or _driver(end, late)
        yield Finding.at(
            driver.step,
            f"{driver.agent} kept the run going for {len(late)} more messages after it had reached its end.",
            fix="Test the stopping condition in code after every step, and cap the number of rounds.",
            evidence=[end.quote(label="the end"), driver.quote(_GOES_ON.first(driver))],
            waste=[waste for said in late for waste in said.waste()],
        )


@per_run
def overrun(run: Run) -> list[tuple[Utterance, list[Utterance]]]:
    """The message at which the run should have ended, with those after it. There is at most one."""
    said = dialogue(run)
    last_user = next((m.position for m in reversed(said) if m.from_user), 0)
    # A subagent that finishes ends only its own part.
    top = [m for m in said[last_user:] if not m.scope and m.agent not in executors(run)]
    if len(top) < 4:
        return []
    checks = (
        _past_farewell,
        _past_round_limit,
        _past_target,
        _past_green,
        _past_completion,
        _past_conclusion,
    )
    past = next(filter(None, (check(run, top) for check in checks)), None)
    return [(top[past - 1], top[past:])] if past else []


def _past_farewell(run: Run, top: list[Utterance]) -> int | None:
    has_left = top[0].from_user and not top[0].is_question and _FAREWELL.search(top[0])
    if has_left and sum(not said.actions for said in top[1:]) >= 3:
        return 1
    # The task ends at the user's word, and it is the agents who then ask for more.
    awaits_user = top[0].from_user and top[0].position and _AWAITS_USER.search(task(run))
    is_content = awaits_user and not any(cue.search(top[0]) for cue in (_GOES_ON, _NEXT, NEGATES))
    return 1 if is_content and sum(bool(_GOES_ON.search(said)) for said in top[1:REACH]) >= 2 else None


def _past_conclusion(run: Run, top: list[Utterance]) -> int | None:
    """Where somebody says that the work is over, if what follows is small talk or more of the same."""
    for index, end in enumerate(top[1:-3], 1):
        if len(end.raw) > 800 or end.work:
            continue
        late = top[index + 1 : index + 1 + REACH]
        is_final = _CONCLUDES.asserted(end) or (end.agent in _deciders(run) and APPROVES.asserted(end))
        is_over = (is_final or DECLARES_DONE.asserted(end)) and not ADMITS_TROUBLE.search(end)
        # Nobody need say that it is over, if all that follows a result is small talk.
        if (
            run.is_transcript
            and len(late) > 3
            and all(map(_is_idle_talk, late))
            and sum(bool(_IDLES.search(m)) for m in late) > 1
            and not _is_idle_talk(end)
        ):
            return index + 1
        if is_over and (
            _is_idle(late) or ((is_final or _ends_whole_task(run, end)) and _presses_on(run, end, late))
        ):
            return index + 1
    return None


def _is_idle(late: list[Utterance]) -> bool:
    return sum(map(_is_idle_talk, late)) >= max(3, 0.6 * len(late)) and not any(m.work for m in late[:3])


def _presses_on(run: Run, end: Utterance, late: list[Utterance]) -> bool:
    if any(map(ADMITS_TROUBLE.search, late[:2])):
        return False
    has_rule = _STOP_RULE.search(task(run))
    if has_rule and len(late) >= 3 and _resumes(end, late) and not _asks_more(end):
        return True
    urges = [bool(_GOES_ON.search(m)) for m in (end, *late)]
    return any(urges[:3]) and sum(urges) >= (1 if has_rule or _resumes(end, late) else 2)


def _ends_whole_task(run: Run, end: Utterance) -> bool:
    """False for "batch 2 is done", and for a "done" that leads on to the next step."""
    claim = DECLARES_DONE.first(end)
    is_whole = claim is not None and not any(map(str.isdigit, claim.raw)) and not _asks_more(end)
    return is_whole and bool(_STOP_RULE.search(task(run)) or "task" in end.terms)


def _asks_more(end: Utterance) -> bool:
    return _NEXT.search(end) is not None and not _GOES_ON.search(end)


@per_run
def _deciders(run: Run) -> frozenset[str]:
    """The checkers, and anybody whose word the task's stopping condition waits for."""
    rules = list(_STOP_RULE.sentences(task(run)))
    return checkers(run).union(name for name in run.agents if any(name in rule.raw for rule in rules))


def _is_idle_talk(said: Utterance) -> bool:
    is_small = len(said.raw) > 9 and len(said.terms) <= 6 and not said.values and "```" not in said.raw
    return not said.actions and len(said.raw) < 300 and bool(is_small or _IDLES.search(said))


def _past_round_limit(run: Run, top: list[Utterance]) -> int | None:
    if not (limit := _ROUND_LIMIT.search(task(run))):
        return None
    count = re.compile(rf"\b{limit[2]} {_COUNT}")
    for index, said in enumerate(top[1:], 1):
        if any(number(found) > number(limit[1]) for found in count.findall(said.lower)):
            return index
    return None


def _past_target(run: Run, top: list[Utterance]) -> int | None:
    """Where a tool first reports the figure that the task says to stop at, if the tuning then goes on."""
    if len(run.question) > 600 or not _STOP_RULE.search(task(run)) or not (goal := _TARGET.first(task(run))):
        return None
    bound = _TARGET.search(goal)
    if bound is None or not (targets := goal.after(bound).values):
        return None
    measure = Passage(goal.prose[: bound.start()]).terms
    for index, said in enumerate(top):
        for action in said.work:
            if not action.outcome.is_bad and _meets(
                action.result, measure, targets[0], is_ceiling=bound[1] is not None
            ):
                after = top[index + 1 : index + 1 + REACH]
                has_objection = any(map(ADMITS_TROUBLE.search, after[:2]))
                return index + 1 if _resumes(said, after) and not has_objection else None
    return None


def _resumes(end: Utterance, late: list[Utterance]) -> bool:
    """Whether the calls that led up to the end are made again, and not merely repeated as a check."""
    before = [action for said in (end, *end.earlier(4)) for action in said.work]
    names, same = {a.call.name for a in before}, {(a.call.name, a.call.arguments) for a in before}
    again = [action for said in late for action in said.work if action.call.name in names]
    return len(again) >= 2 and any((a.call.name, a.call.arguments) not in same for a in again)


def _meets(result: Passage, measure: frozenset[str], target: Value, *, is_ceiling: bool) -> bool:
    for value in result.values if len(result.raw) < 500 and target.amount else ():
        label = Passage(result.prose[max(value.start - 20, 0) : value.start])
        is_sole = target.unit and sum(other.unit == target.unit for other in result.values) == 1
        if (
            value.amount
            and target.amount
            and value.unit == target.unit
            and (is_sole or label.terms & measure)
        ):
            ratio = value.amount / target.amount
            if 0.2 < ratio <= 1 if is_ceiling else 1 <= ratio < 2:
                return True
    return False


def _past_green(run: Run, top: list[Utterance]) -> int | None:
    """Where the tests first pass after a change, if the task says to stop there and the edits go on."""
    if len(run.question) > 300 or not _STOPS_AT_GREEN.search(task(run).lower):
        return None
    calls = [(index, action) for index, said in enumerate(top) for action in said.work]
    edits = [index for index, action in calls if action.changes and "edit" in action.deeds]
    checks = [(index, action) for index, action in calls if action.checks and not action.changes]
    after = [(index, action) for index, action in checks if edits and index > edits[0]]
    # A later failure shows that the work was not over after all.
    green = [index for index, _ in takewhile(lambda pair: not pair[1].outcome.is_bad, reversed(after))]
    return green[-1] + 1 if green and sum(index > green[-1] for index in edits) >= 2 else None


def _past_completion(run: Run, top: list[Utterance]) -> int | None:
    """Where a poll first reports that its job is over, if the job is then polled twice more."""
    finished: dict[tuple[str, str], list[int]] = {}
    for index, said in enumerate(top):
        for action in said.work:
            if (
                action.polls
                and action.outcome.kind != "pending"
                and _FINISHED.search(Passage(action.call.text[:100]))
            ):
                polls = finished.setdefault((action.call.name, action.call.arguments), [])
                polls.append(index)
                if len(polls) == 3:
                    return polls[0] + 1
    return None


def _driver(end: Utterance, late: list[Utterance]) -> Utterance:
    """The first to speak after the end, leaving out the rest of the ender's own report."""
    return next((said for said in late if said.agent != end.agent or said.work), late[0])
