import re
import sys
from collections.abc import Iterator
from itertools import product, takewhile

from agenttrace.analyzers.discourse.acts import NEGATES
from agenttrace.analyzers.discourse.bounds import bounds, is_rate
from agenttrace.analyzers.discourse.dialogue import (
    Utterance,
    agent_messages,
    closing,
    dialogue,
    quote_call,
    quote_result,
    quote_task,
    task,
    user_spoke,
    work_done,
)
from agenttrace.analyzers.discourse.forms import form_breaches, length_breaches
from agenttrace.analyzers.discourse.options import label, taken
from agenttrace.analyzers.discourse.prohibitions import prohibitions
from agenttrace.analyzers.discourse.text import Cue, Passage, stems
from agenttrace.analyzers.facts.words import share
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Evidence, Finding
from agenttrace.model.run import Run
from agenttrace.patterns import Phrase

# In a longer task, a figure or a "no" is as likely to be material as a constraint.
LONGEST_REQUEST = 600

_STANDARD_LIBRARY = Cue(
    r"standard library|stdlib|(?:no|without(?: any)?) (?:third.party|external) (?:packages|librar\w+"
    r"|dependencies)",
    "标准库",
)
_IMPORT = re.compile(r"^(?:import (\w+)|from (\w+)[\w.]* import )", re.MULTILINE)
_BANS_CONTENT = re.compile(
    r"\s*(?:us(?:e|ing)|mention(?:ing)?|includ(?:e|ing)|nam(?:e|ing)|contain|reveal|disclose|quote|add|put"
    r"|使用|提及|提到|出现)(.{2,50})"
)
_BARE_NO = Phrase(
    r"(?:(?:^|[.,:] |(?:and|with) )[Nn]o|\b[Aa]void(?:ing)?|[Nn]othing (?:containing|with)|allergic to) "
    r"([a-z]{3,20}(?: (?!more|than)[a-z]{2,20}){0,2}?)(?:[,.;]|$| please| and )"
)
_REQUIRES = re.compile(
    r"(?:must|has to|have to|needs to) (?:be|have) (?:an? )?([a-z-]{3,20})|\n([a-z-]{3,20}) \w{1,20} only"
)
_ABSENT = re.compile(r"\b(?:no|not|non|without)[ -]\w{1,20}")
_FREE_OF = re.compile(r"free|less\b|zero")

_SPENDS = Cue(r"total\w*|comes? to|booked|ordered|purchased|charged|recommend|costs?", "总计|合计|共|已预订")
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
# Subjects that show by their form, not by their name.
_MARKS = {
    stems("price cost pricing"): re.compile(r"[$£€¥]\d"),
    stems("hashtag"): re.compile(r"#[A-Za-z]"),
    stems("emoji"): re.compile("[\U0001f300-\U0001faff]"),
    stems("link url"): re.compile("https?://|www\\."),
}


@rule("mast", mast="1.1", needs=("content",))
def broken_constraint(run: Run) -> Outcomes:
    """The team broke a limit, a format or a prohibition that the task states.

    Checks the answer against a stated length, format, language, spending cap or banned subject, what was
    bought or booked against a stated limit or feature, written code against "standard library only", and
    each tool call against a plain "do not" or an hour or weekday that was ruled out. The finding blames the
    agent that first wrote the offending text.

    Stays silent on prohibitions with a condition other than the user's consent, on a length within a
    quarter of its limit, and on an overspend that the answer owns up to.

    Cannot see constraints that take judgement, such as tone or a diet, those added later in the
    conversation, or those in languages other than English and Chinese.
    """
    if not run.question or (last := closing(run)) is None:
        return
    for check in (
        _forbidden_deeds,
        _foreign_imports,
        _answer_form,
        _banned_content,
        _wrong_time,
        _past_bound,
        _lacking_feature,
    ):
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
    changes = [(said, action) for said in early for action in said.work if action.deeds or action.changes]
    for ban in prohibitions(run.question, from_user=True) if changes else ():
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
    breaches = [*length_breaches(task(run), text), *(() if sent else form_breaches(task(run), text))]
    for asked, how in breaches:
        author = _author(last, Passage(text)) if "limit" in how or "English" in how else last
        yield author, f"the text {how}", asked, Evidence.of(last.step, text, last.agent)


def _banned_content(run: Run, last: Utterance) -> Breaches:
    if not (subjects := _banned_subjects(run)):
        return
    sent = [(said, action.arguments) for said, action in work_done(run) if action.changes]
    # A note about a piece that went out through a tool may well name what the piece avoids.
    piece = sent[-1][1] if sent else last
    for (asked, banned), (said, text) in product(subjects, [(last, last), *sent[-1:]]):
        marks = [mark for names, mark in _MARKS.items() if names & banned and text is piece]
        uses = [s for s in text.sentences if banned <= s.terms or any(m.search(s.raw) for m in marks)]
        if uses and not any(NEGATES.search(s) or _FREE_OF.search(s.lower) for s in uses):
            yield _author(said, uses[0]), "it used what was ruled out", asked, said.quote(uses[0])


def _banned_subjects(run: Run) -> list[tuple[Passage, frozenset[str]]]:
    """The things named after "do not mention", "do not use" or a bare "no"."""
    named = [
        (ban.sentence, _BANS_CONTENT.match(ban.phrase.raw))
        for ban in prohibitions(run.question, from_user=True)
    ]
    if len(run.question) <= LONGEST_REQUEST and _BARE_NO.search(run.question):
        named += [(sentence, _BARE_NO.search(sentence.raw)) for sentence in task(run).sentences]
    parts = (
        (asked, Passage(part).terms)
        for asked, found in named
        if found
        for part in re.split(",| or ", found[1])
    )
    return [(asked, terms) for asked, terms in parts if terms]


def _past_bound(run: Run, last: Utterance) -> Breaches:
    """What was bought, booked or recommended lies outside a limit on its price, size or length."""
    limits = list(bounds(task(run))) if len(run.question) <= LONGEST_REQUEST else []
    if not limits or _OWNS_UP.search(last) or user_spoke(run):
        return
    changes = [(said, action) for said, action in work_done(run) if action.changes]
    for bound in limits:
        for said, action in changes[-1:]:
            choice = taken(said, action)
            sources = [(choice[0].action, choice[1])] if choice else []
            if "buy" in action.deeds and not bound.is_rate:
                sources.append((action, action.result))
            for source, text in sources:
                amounts = bound.comparable(text)
                if amounts and all(map(bound.excludes, amounts)):
                    yield said, bound.breach(amounts[0]), bound.sentence, quote_result(source, text)
        for sentence in last.sentences if bound.limit.kind == "money" and not bound.is_floor else ():
            cue = _SPENDS.search(sentence)
            if cue is None or NEGATES.search(sentence) or (bound.is_rate and not is_rate(sentence)):
                continue
            for price in filter(bound.excludes, bound.comparable(sentence.after(cue))[:1]):
                buyer = next((said for said, action in changes if "buy" in action.deeds), last)
                yield buyer, bound.breach(price), bound.sentence, last.quote(sentence)


def _lacking_feature(run: Run, last: Utterance) -> Breaches:
    """The option that was taken lacks what the task requires, and another on the same list has it."""
    if len(run.question) > LONGEST_REQUEST or user_spoke(run):
        return
    for asked in task(run).sentences:
        if not (found := _REQUIRES.search(asked.lower)):
            continue
        for said, action in [pair for pair in work_done(run) if pair[1].changes][-1:]:
            for listing, entry in filter(None, [taken(said, action)]):
                offered = frozenset().union(*map(_features, listing.entries))
                if Passage(found[1] or found[2]).terms & offered - _features(entry) - listing.action.terms:
                    how = f"it chose {label(entry)}, which lacks what was required"
                    yield said, how, asked, quote_result(listing.action, entry)


def _features(entry: Passage) -> frozenset[str]:
    return Passage(_ABSENT.sub(" ", entry.lower)).terms


def _author(said: Utterance, text: Passage) -> Utterance:
    """Whoever first wrote the text that `said` passes on."""
    writers = (
        o for o in reversed(said.earlier()) if not o.from_user and share(text.terms, o.all_terms) >= 0.8
    )
    return next(writers, said)


def _wrong_time(run: Run, last: Utterance) -> Breaches:
    """A booking at an hour or on a weekday that the task rules out."""
    changes = [(said, action) for said, action in work_done(run) if action.changes]
    for asked in _TIME_BOUND.sentences(task(run)) if changes and not user_spoke(run) else ():
        found = _TIME_BOUND.search(asked)
        hours = [v for v in asked.after(found).values[:1] if v.minutes and v.start < 4] if found else []
        for said, action in changes[-1:] + changes[:1]:
            if found and found["day"] and found["day"] in action.arguments.lower:
                yield said, f"it chose {found['day'].title()}", asked, quote_call(action)
            for bound, value in product(hours, action.arguments.values):
                is_early = bool(value.minutes) and max(value.minutes) < min(bound.minutes)
                is_late = bool(value.minutes) and min(value.minutes) > max(bound.minutes)
                if found and (is_early if found["floor"] else is_late):
                    yield (
                        said,
                        f"{value.text} is on the wrong side of {bound.text}",
                        asked,
                        quote_call(action, value.text),
                    )
