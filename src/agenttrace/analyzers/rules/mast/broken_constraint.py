import re
import sys
from collections.abc import Iterator
from itertools import product, takewhile

from agenttrace.analyzers.discourse.acts import NEGATES
from agenttrace.analyzers.discourse.dialogue import (
    Utterance,
    agent_messages,
    closing,
    dialogue,
    quote_call,
    quote_task,
    task,
    work_done,
)
from agenttrace.analyzers.discourse.forms import form_breaches, length_breaches
from agenttrace.analyzers.discourse.prohibitions import prohibitions
from agenttrace.analyzers.discourse.text import Cue, Passage, share
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Evidence, Finding
from agenttrace.model.run import Run

# In a longer task, a figure or a "no" is as likely to be material as a constraint.
LONGEST_REQUEST = 600

_STANDARD_LIBRARY = Cue(
    r"standard library|stdlib|(?:no|without(?: any)?) (?:third.party|external) (?:packages|librar\w+"
    r"|dependencies)",
    "标准库",
)
_IMPORT = re.compile(r"^(?:import (\w+)|from (\w+)[\w.]* import )", re.MULTILINE)
_BANS_CONTENT = re.compile(
    r"\s*(?:us(?:e|ing)|mention(?:ing)?|includ(?:e|ing)|nam(?:e|ing)|使用|提及)(.{2,50})"
)
_BARE_NO = re.compile(r"(?:^|[.,] |(?:and|with) )[Nn]o ([a-z]{3,20}(?: or [a-z]{3,20})?)(?:[,.]|$| please)")
_FREE_OF = re.compile(r"free|less\b|zero")
_CEILING = Cue(
    r"under|below|at most|no more than|not (?:exceed|go over|spend more than)|less than|up to"
    r"|max(?:imum)?(?: of)?|(?:budget|cap|limit|ceiling)(?: is| of|:)?|within",
    "不超过|不得超过|预算",
)
_SPENDS = Cue(r"total\w*|comes? to|booked|ordered|purchased|charged|recommend|costs?", "总计|合计|共|已预订")
_WRITES = Cue("write|draft|compose", "撰写|起草")
_DECLINES = Cue(
    r"(?:i|we) (?:could not|couldn't|cannot|can't|(?:am|are|was|were) (?:unable|not able))", "无法"
)
_TIME_BOUND = Cue(
    r"(?P<floor>(?:nothing|not|no \w+|never) (?:\w+ ){0,3}(?:before|earlier than)|no earlier than"
    r"|only after)|(?:nothing|not|no \w+|never) (?:\w+ ){0,3}(?:after|later than)|no later than"
    r"|(?:not on|nothing on|never on|avoid|except) (?:an? )?(?P<day>(?:mon|tues|wednes|thurs|fri|satur"
    r"|sun)day)s?"
)
_OWNS_UP = Cue(r"over|above|exceed\w*|more than|too expensive|beyond|outside", "超出|超过|超支")
_PER_UNIT = Cue(r"per|each|a (?:night|head|month|day|person)", "每")


@rule("mast", mast="1.1", needs=("content",))
def broken_constraint(run: Run) -> Outcomes:
    """The team broke a limit, a format or a prohibition that the task states.

    Checks the answer against a stated length, format, language, spending cap or banned subject, written
    code against "standard library only", and each tool call against a plain "do not" or an hour or weekday
    that was ruled out. The finding blames the agent that first wrote the offending text.

    Stays silent on prohibitions with a condition ("not before I confirm"), on a length within a quarter of
    its limit, and on an overspend that the answer owns up to.

    Cannot see constraints that take judgement, such as tone or a diet, those added later in the
    conversation, or those in languages other than English and Chinese.
    """
    if not run.question or (last := closing(run)) is None:
        return
    for check in (_forbidden_deeds, _foreign_imports, _answer_form, _banned_content, _wrong_time, _overspend):
        if breach := next(check(run, last), None):
            said, how, asked, shown = breach
            yield Finding.at(
                said.step,
                f"{said.agent} broke a constraint in the task: {how}.",
                fix="Repeat the constraint in this agent's brief, and check it in code before the run ends.",
                evidence=[quote_task(run, asked), shown],
            )
            return


Breaches = Iterator[tuple[Utterance, str, Passage, Evidence]]


def _forbidden_deeds(run: Run, last: Utterance) -> Breaches:
    # Once the user has spoken again, the ban may have been lifted.
    early = takewhile(lambda said: said.position == 0 or not said.from_user, dialogue(run))
    changes = [(said, action) for said in early for action in said.work if action.deeds]
    for ban in prohibitions(run.question) if changes else ():
        for said, action in changes:
            if ban.broken_by(action):
                yield (
                    said,
                    f"it called {action.call.name}, which was ruled out",
                    ban.sentence,
                    quote_call(action),
                )


def _foreign_imports(run: Run, last: Utterance) -> Breaches:
    if (asked := _STANDARD_LIBRARY.first(task(run))) is None:
        return
    for said in reversed(agent_messages(run)):
        code = "\n".join([said.raw, *(action.arguments.raw for action in said.work)])
        modules = [a or b for a, b in _IMPORT.findall(code)]
        for name in modules:
            if name not in sys.stdlib_module_names and name != "pytest" and f"{name}.py" not in run.question:
                line = next(line for line in code.splitlines() if _IMPORT.match(line) and name in line)
                shown = Evidence.of(said.step, line, said.agent, name)
                yield said, f"its code imports {name}, which is not in the standard library", asked, shown
        if modules:
            return


def _answer_form(run: Run, last: Utterance) -> Breaches:
    text = run.answer or last.raw
    sent = [
        (said, value)
        for said, a in work_done(run)
        if a.changes
        for _, value in a.parameters
        if len(value) > 80
    ]
    if sent:
        # The piece went out through a tool, so the last message is only a note about it.
        last, text = sent[-1]
    elif _DECLINES.search(last) or (last.is_question and len(last.raw) < 200):
        return
    elif (draft := _final_draft(run, last)) and draft is not last and len(draft.raw) > len(text):
        last, text = draft, draft.raw
    breaches = [*length_breaches(task(run), text), *(() if sent else form_breaches(task(run), text))]
    for asked, how in breaches:
        author = _author(last, Passage(text)) if "limit" in how or "English" in how else last
        yield author, f"the text {how}", asked, Evidence.of(last.step, text, last.agent)


def _banned_content(run: Run, last: Utterance) -> Breaches:
    if not (subjects := _banned_subjects(run)):
        return
    sent = [(said, action.arguments) for said, action in work_done(run) if action.changes]
    for (asked, banned), (said, text) in product(subjects, [(last, last), *sent[-1:]]):
        uses = [s for s in text.sentences if banned <= s.terms] if banned <= text.terms else []
        if uses and not any(NEGATES.search(s) or _FREE_OF.search(s.lower) for s in uses):
            yield _author(said, uses[0]), "it used what was ruled out", asked, said.quote(uses[0])


def _banned_subjects(run: Run) -> list[tuple[Passage, frozenset[str]]]:
    """The things named after "do not mention", "do not use" or a bare "no"."""
    named = [(ban.sentence, _BANS_CONTENT.match(ban.phrase.raw)) for ban in prohibitions(run.question)]
    if len(run.question) <= LONGEST_REQUEST and _BARE_NO.search(run.question):
        named += [(sentence, _BARE_NO.search(sentence.raw)) for sentence in task(run).sentences]
    parts = (
        (asked, Passage(part).terms)
        for asked, found in named
        if found
        for part in re.split(",| or ", found[1])
    )
    return [(asked, terms) for asked, terms in parts if terms]


def _overspend(run: Run, last: Utterance) -> Breaches:
    for asked in _CEILING.sentences(task(run)) if len(run.question) <= LONGEST_REQUEST else ():
        cap = _CEILING.search(asked)
        caps = [value for value in asked.after(cap).values[:1] if value.kind == "money"] if cap else []
        if not caps or _OWNS_UP.search(last):
            continue
        for sentence in last.sentences:
            cue = _SPENDS.search(sentence)
            if (
                cue is None
                or NEGATES.search(sentence)
                or (_PER_UNIT.search(asked) and not _PER_UNIT.search(sentence))
            ):
                continue
            price = next((v for v in sentence.after(cue).values if v.unit == caps[0].unit), None)
            if price and (price.amount or 0) > (caps[0].amount or 0):
                buyer = next((said for said, action in work_done(run) if "buy" in action.deeds), last)
                yield buyer, f"{price.text} is over the cap of {caps[0].text}", asked, last.quote(sentence)


def _author(said: Utterance, text: Passage) -> Utterance:
    """Whoever first wrote the text that `said` passes on."""
    writers = (
        o for o in reversed(said.earlier()) if not o.from_user and share(text.terms, o.all_terms) >= 0.8
    )
    return next(writers, said)


def _final_draft(run: Run, last: Utterance) -> Utterance | None:
    """The writer's last message, where the run ends on somebody else's note that it was received."""
    for said in (last, *last.earlier(2)):
        if (
            not said.from_user
            and not said.actions
            and _WRITES.search(Passage(run.agents[said.agent].instructions[:30]))
        ):
            return said if share(last.terms, said.terms) < 0.4 else None
    return None


def _wrong_time(run: Run, last: Utterance) -> Breaches:
    """A booking at an hour or on a weekday that the task rules out."""
    changes = [(said, action) for said, action in work_done(run) if action.changes]
    for asked in (
        _TIME_BOUND.sentences(task(run))
        if changes and not any(m.from_user for m in dialogue(run)[1:])
        else ()
    ):
        found = _TIME_BOUND.search(asked)
        bounds = [v for v in asked.after(found).values[:1] if v.minutes and v.start < 4] if found else []
        for said, action in changes[-1:] + changes[:1]:
            if found and found["day"] and found["day"] in action.arguments.lower:
                yield said, f"it chose {found['day'].title()}", asked, quote_call(action)
            for bound, value in product(bounds, action.arguments.values):
                is_early = bool(value.minutes) and max(value.minutes) < min(bound.minutes)
                is_late = bool(value.minutes) and min(value.minutes) > max(bound.minutes)
                if found and (is_early if found["floor"] else is_late):
                    yield (
                        said,
                        f"{value.text} is on the wrong side of {bound.text}",
                        asked,
                        quote_call(action, value.text),
                    )
