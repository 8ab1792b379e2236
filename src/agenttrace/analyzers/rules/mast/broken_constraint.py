import re
import sys
from collections.abc import Iterator

from agenttrace.analyzers.discourse.acts import ADMITS_TROUBLE, NEGATES
from agenttrace.analyzers.discourse.dialogue import (
    Utterance,
    agent_messages,
    closing,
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

_STANDARD_LIBRARY = Cue(
    r"standard library|stdlib|(?:no|without(?: any)?) (?:third.party|external) (?:packages|librar\w+|dependencies)",
    "标准库",
)
_IMPORT = re.compile(r"^(?:import (\w+)|from (\w+)[\w.]* import )", re.MULTILINE)
_BANS_CONTENT = re.compile(
    r"\s*(?:us(?:e|ing)|mention(?:ing)?|includ(?:e|ing)|nam(?:e|ing)|使用|提及)(.{2,50})"
)
_CEILING = Cue(
    r"under|below|at most|no more than|not (?:exceed|go over|spend more than)|less than|up to|max(?:imum)?(?: of)?"
    r"|(?:budget|cap|limit|ceiling)(?: is| of|:)?|within",
    "不超过|不得超过|预算",
)
_SPENDS = Cue(r"total\w*|comes? to|booked|ordered|purchased|charged|recommend|costs?", "总计|合计|共|已预订")
_WRITES = Cue("write|draft|compose", "撰写|起草")
_OWNS_UP = Cue(r"over|above|exceed\w*|more than|too expensive|beyond|outside", "超出|超过|超支")
_PER_UNIT = Cue(r"per|each|a (?:night|head|month|day|person)", "每")


@rule("mast", mast="1.1", needs=("content",))
def broken_constraint(run: Run) -> Outcomes:
    """The team broke a limit, a format or a prohibition that the task states.

    Checks the answer against a stated length, format, language, spending cap or banned subject, written
    code against "standard library only", and each tool call against a plain "do not". The finding blames the
    agent that first wrote the offending text.

    Stays silent on prohibitions with a condition ("not before I confirm"), on a length within a quarter of
    its limit, and on an overspend that the answer owns up to.

    Cannot see constraints that take judgement, such as tone or a diet, those added later in the conversation,
    or those in languages other than English and Chinese.
    """
    if not run.question or (last := closing(run)) is None:
        return
    for check in (_forbidden_deeds, _foreign_imports, _answer_form, _banned_content, _overspend):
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
    changes = [(said, action) for said, action in work_done(run) if action.deeds]
    for ban in prohibitions(run.question) if changes else ():
        for said, action in changes:
            # The user may have lifted the ban since.
            if ban.broken_by(action) and not any(
                other.from_user for other in said.earlier(said.position - 1)
            ):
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
    elif ADMITS_TROUBLE.search(last) or last.is_question:
        return
    elif (draft := _final_draft(run, last)) and draft is not last and len(draft.raw) > len(text):
        last, text = draft, draft.raw
    breaches = [*length_breaches(task(run), text), *(() if sent else form_breaches(task(run), text))]
    for asked, how in breaches:
        author = _author(last, Passage(text)) if "limit" in how or "English" in how else last
        yield author, f"the text {how}", asked, Evidence.of(last.step, text, last.agent)


def _banned_content(run: Run, last: Utterance) -> Breaches:
    outputs = [(last, last), *((said, action.arguments) for said, action in work_done(run) if action.changes)]
    for ban in prohibitions(run.question):
        if not (found := _BANS_CONTENT.match(ban.phrase.raw)):
            continue
        for banned in (Passage(part).terms for part in re.split(",| or ", found[1])):
            for said, text in outputs[:1] + outputs[1:][-1:]:
                for sentence in text.sentences if banned and banned <= text.terms else ():
                    if banned <= sentence.terms and not NEGATES.search(sentence):
                        author = _author(said, sentence)
                        yield author, "it used what was ruled out", ban.sentence, said.quote(sentence)


def _overspend(run: Run, last: Utterance) -> Breaches:
    for asked in _CEILING.sentences(task(run)):
        caps = [value for value in asked.values if value.kind == "money"]
        if len(caps) != 1 or _OWNS_UP.search(last):
            continue
        for sentence in _SPENDS.sentences(last):
            prices = [value for value in sentence.values if value.unit == caps[0].unit and value.amount]
            if not prices or NEGATES.search(sentence):
                continue
            if _PER_UNIT.search(asked):
                price = (
                    min(prices, key=lambda value: value.amount or 0) if _PER_UNIT.search(sentence) else None
                )
            else:
                price = max(prices, key=lambda value: value.amount or 0)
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
