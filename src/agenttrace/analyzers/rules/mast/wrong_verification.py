import re
from collections.abc import Iterator
from itertools import product

from agenttrace.analyzers.discourse.actions import Action
from agenttrace.analyzers.discourse.acts import APPROVES, verdict
from agenttrace.analyzers.discourse.bounds import bounds
from agenttrace.analyzers.discourse.dialogue import Utterance, agent_messages, checkers, quote_result, task
from agenttrace.analyzers.discourse.text import Cue, Passage
from agenttrace.analyzers.facts import Value, same_value
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Evidence, Finding
from agenttrace.model.run import Run
from agenttrace.patterns import Phrase

LONGEST_RESULT = 1000

_ADVERSE = Cue(
    r"mismatch\w*|differs?|(?:does|do) not match|discrepanc\w+|violat\w+|exceed(?:s|ed)"
    r"|out of (?:range|balance|tolerance)|fail(?:ed|s|ure)?|invalid|[1-9]\d* errors?|conflicts?|overlaps?",
    "不一致|不匹配|超出|失败|不通过",
)
_EXCUSES = Cue(
    r"pre-?existing|known|unrelated|also fails? on|expected (?:to fail|failure)|as expected|except"
    r"|apart from|but|however|flaky|quarantin\w+|not approv\w+|reject\w*",
    "但|已知|无关",
)
_AGREES = Cue(
    r"match(?:es|ed)?|agrees?|consistent|confirm(?:s|ed)|same as|identical|reconciles?|equals?",
    "一致|相符|吻合",
)
_EXPECTED = Phrase(
    r"\b(?:expected|want(?:ed)?|required)[:= ]+([^\s,;]{1,40})[,;| ]+(?:but )?(?:got|actual|received"
    r"|found)[:= ]+([^\s,;]{1,40})",
    re.IGNORECASE,
)
_BOTH = Cue(r"both|they (?:match|agree)|the two", "两[者边份]")
_ZEROS = re.compile(r"\.0+$")
_COMPARES = Cue(r"expected|actual|source|target|before|after|original|ledger|vs|versus")
_LIMIT = Cue(r"limit|maximum|max|cap(?:ped)?|at most|not exceed|up to", "上限|不得超过")
_WITHIN = Cue(r"(?P<all>(?:all|both) )?(?:within|under|below|inside|less than)")
_NUMBER = r"[$£€]?(\d[\d,]{0,15}(?:\.\d{1,6})?)"
_SUM = re.compile(
    rf"(?<![\d.,])((?:{_NUMBER} ?(?:[+*×x]|-(?= )|plus|minus|times) ?){{1,8}}{_NUMBER}) ?(?:=|is|equals"
    rf"|makes|gives|comes to) ?{_NUMBER}"
)
# A sum that is only part of a longer expression is not checked.
_MORE_BEFORE = re.compile(r"[\d)%] ?[-+*/×x(] ?[$£€]?$|\($")
_MORE_AFTER = re.compile(r" ?[-+*/×%]")
_NONE_FOUND = re.compile(r"\b0 |: ?(?:0|none|\[\]|false)")
_TERM = re.compile(rf"([+*×x-]|plus|minus|times)? ?{_NUMBER}")

Errors = Iterator[tuple[str, Evidence]]


@rule("mast", mast="3.3", needs=("content",))
def wrong_verification(run: Run) -> Outcomes:
    """A check was made, and its verdict contradicts what it found.

    Finds an approval that follows a failing test or a reported mismatch, one that says a figure matches a
    source which gives a different one, one that calls an amount within a limit that it is over, and one
    that rests on a sum which does not add up.

    Stays silent when the failure was fixed and checked again, and when the approval names the failure and
    excuses it.

    Cannot see a check that uses the wrong method or the wrong source and reports it faithfully.
    """
    latest: Action | None = None
    for said in agent_messages(run):
        # Anybody who calls the work good straight after a failing test is acting as its checker.
        has_failed = latest is not None and latest.outcome.kind == "failing"
        passing = APPROVES.asserted(said) if has_failed else None
        if said.agent in checkers(run):
            passing = verdict(said) or _AGREES.asserted(said)
        is_about_latest = has_failed or any(latest in m.work for m in said.earlier(1))
        check = latest if latest and (is_about_latest or latest.call.agent == said.agent) else None
        if passing and (error := next(_errors(run, said, check), None)):
            yield Finding.at(
                said.step,
                f"{said.agent} passed the work although {error[0]}.",
                fix="Derive the verdict from the check's output in code, not from a model's reading of it.",
                evidence=dict.fromkeys([error[1], said.quote(passing)]),
            )
            return
        latest = said.work[-1] if said.work else latest


def _errors(run: Run, said: Utterance, check: Action | None) -> Errors:
    if not _EXCUSES.search(said) and not _ADVERSE.asserted(said) and len(run.question) <= LONGEST_RESULT:
        yield from _against_task(run, said)
    if check and not _EXCUSES.search(said) and not _ADVERSE.asserted(said):
        if check.outcome.is_bad:
            yield f"{check.call.name} had reported a failure", quote_result(check)
        if len(check.call.text) <= LONGEST_RESULT:
            for against in (
                _against_result,
                _against_source,
                _against_figures,
                _against_limit,
            ):
                yield from against(said, check)
    for sentence in said.sentences:
        for how in (*_false_sums(sentence), *_false_bounds(sentence)):
            yield how, said.quote(sentence)


def _against_result(said: Utterance, check: Action) -> Errors:
    if (line := _ADVERSE.asserted(check.result)) and not _NONE_FOUND.search(line.lower):
        yield f"{check.call.name} had reported a problem", quote_result(check, line)
    for pair in _EXPECTED.finditer(check.call.text):
        wanted, got = (text.rstrip(".").strip("'\"") for text in pair.groups())
        if _ZEROS.sub("", wanted) != _ZEROS.sub("", got):
            yield f"the check expected {wanted} and got {got}", quote_result(check, Passage(pair[0]))


def _against_source(said: Utterance, check: Action) -> Errors:
    """The checker vouches for a teammate's figure, and its own source has a different one in that place."""
    if _LIMIT.search(check.result):
        return
    earlier = [m for m in said.earlier(4) if m.agent != said.agent]
    vouched = [v for s in said.sentences if _AGREES.search(s) or APPROVES.search(s) for v in s.values]
    repeated = [value for value in vouched if any(m.states(value) for m in earlier)]
    claimed = repeated if vouched else [value for m in earlier[:2] for value in m.values]
    unfound = [
        v for v in claimed if v.is_specific and not (check.result.states(v) or check.arguments.states(v))
    ]
    rivals = [v for v in check.result.values if not any(m.states(v) for m in (*earlier, check.arguments))]
    for value, rival in product(unfound, rivals):
        is_explained = said.states(rival) and all(v.text != rival.text for v in vouched)
        is_sole = len(unfound) == len(check.result.values) == 1 and _AGREES.search(said) and not vouched
        is_same_size = 0.5 < (value.amount or 0) / (rival.amount or 1) < 2 and rival.unit in (
            None,
            value.unit,
        )
        if (_could_be_mistaken(value, rival) or (is_sole and is_same_size)) and not is_explained:
            shown = Evidence.of(check.call, check.call.text, f"result of {check.call.name}", rival.text)
            yield f"its source gives {rival.text}, not {value.text}", shown


def _against_figures(said: Utterance, check: Action) -> Errors:
    """The result sets two unequal figures side by side, or is one figure and not the approved one."""
    match [
        value
        for value in check.result.values
        if value.amount and value.is_specific and not value.is_year and not check.arguments.states(value)
    ]:
        case [a, b] if _AGREES.asserted(said) and (_COMPARES.search(check.result) or _BOTH.search(said)):
            if _could_be_mistaken(a, b) and not same_value(a, b):
                yield f"{a.text} and {b.text} are not the same", quote_result(check)
        case [own] if own.text == check.call.text.strip() and not said.states(own):
            for value in (value for sentence in APPROVES.sentences(said) for value in sentence.values):
                if 0.67 < (value.amount or 0) / (own.amount or 1) < 1.5 and not check.arguments.states(value):
                    yield f"its own calculation gave {own.text}, not {value.text}", quote_result(check)


def _against_limit(said: Utterance, check: Action) -> Errors:
    cue = _LIMIT.search(check.result)
    for limit in check.result.after(cue).values[:1] if cue else ():
        values = (value for m in (said, *said.earlier(3)) for value in m.values)
        amounts = [v for v in values if v.unit and v.unit == limit.unit and not same_value(v, limit)]
        if amounts and all((v.amount or 0) > (limit.amount or 0) for v in amounts):
            yield f"{amounts[0].text} is over the limit of {limit.text}", quote_result(check)


def _against_task(run: Run, said: Utterance) -> Errors:
    """The verdict cites amounts, and each is outside a limit that the task sets."""
    for bound in bounds(task(run)):
        amounts = bound.comparable(said)
        if amounts and not bound.is_rate and all(map(bound.excludes, amounts)) and APPROVES.asserted(said):
            yield bound.breach(amounts[0]), said.quote()


def _could_be_mistaken(value: Value, rival: Value) -> bool:
    """Whether they are near in size, or have the same digits in another order or place."""
    if value.kind == rival.kind == "date":
        return True
    if not value.amount or not rival.amount or (value.unit and rival.unit and value.unit != rival.unit):
        return False
    digits, rival_digits = (sorted(f"{v.amount:g}".replace(".", "").strip("0")) for v in (value, rival))
    is_near = 0.75 < value.amount / rival.amount < 1.33
    return digits == rival_digits or (is_near and value.unit == rival.unit and value.is_year == rival.is_year)


def _false_sums(sentence: Passage) -> Iterator[str]:
    text = sentence.raw
    for found in _SUM.finditer(text):
        before, after = text[max(found.start() - 5, 0) : found.start()], text[found.end() : found.end() + 2]
        if _MORE_BEFORE.search(before) or _MORE_AFTER.match(after):
            continue
        true, stated = _evaluate(found[1]), found[4].rstrip(",")
        if abs(true - float(stated.replace(",", ""))) > max(0.51, abs(true) * 0.002):
            yield f"{found[1]} is {true:,.10g}, not {stated}"


def _false_bounds(sentence: Passage) -> Iterator[str]:
    """As in "$340 is within the $250 limit", or "3.8, 7.4 and 4.6 are all below 5°C"."""
    if (cue := _WITHIN.search(sentence)) and _WITHIN.asserted(sentence):
        stated, is_all = sentence.before(cue).values, cue["all"] is not None
        for amount, limit in product(stated if is_all else stated[-1:], sentence.after(cue).values[:1]):
            is_over = (amount.amount or 0) > (limit.amount or 0)
            is_alike = amount.unit == limit.unit or (
                is_all and amount.kind == "number" and amount.is_specific
            )
            if is_over and limit.unit and is_alike and limit.start < 24:
                yield f"{amount.text} is over the limit of {limit.text}"


def _evaluate(expression: str) -> float:
    terms: list[float] = []
    for sign, digits in _TERM.findall(expression):
        amount = float(digits.replace(",", ""))
        if sign in ("*", "×", "x", "times"):
            terms[-1] *= amount
        else:
            terms.append(-amount if sign in ("-", "minus") else amount)
    return sum(terms)
