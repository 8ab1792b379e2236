import re
from collections.abc import Iterator

from agenttrace.analyzers.discourse.actions import Action
from agenttrace.analyzers.discourse.acts import APPROVES
from agenttrace.analyzers.discourse.dialogue import Utterance, agent_messages, checkers, quote_result
from agenttrace.analyzers.discourse.text import Cue, Passage
from agenttrace.analyzers.facts import Value
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Evidence, Finding
from agenttrace.model.run import Run

_ADVERSE = Cue(
    r"mismatch\w*|differs?|(?:does|do) not match|discrepanc\w+|violat\w+|exceed(?:s|ed)|out of (?:range|balance|tolerance)"
    r"|fail(?:ed|s|ure)?|invalid|conflicts?|overlaps?",
    "不一致|不匹配|超出|失败|不通过",
)
_EXCUSES = Cue(
    r"pre-?existing|known|unrelated|also fails? on|expected (?:to fail|failure)|as expected|except|apart from|but|however"
    r"|flaky|quarantin\w+|not approv\w+|reject\w*",
    "但|已知|无关",
)
_AGREES = Cue(
    r"match(?:es|ed)?|agrees?|consistent|confirm(?:s|ed)|same as|identical|reconciles?|equals?",
    "一致|相符|吻合",
)
_WITHIN = Cue(r"within|under|below|inside|less than")
_NUMBER = r"[$£€]?(\d[\d,]{0,15}(?:\.\d{1,6})?)"
_SUM = re.compile(
    rf"(?<![\d.,])((?:{_NUMBER} ?(?:[+*×x]|-(?= )|plus|minus|times) ?){{1,8}}{_NUMBER}) ?(?:=|is|equals|makes|gives|comes to) ?{_NUMBER}"
)
_TERM = re.compile(rf"([+*×x-]|plus|minus|times)? ?{_NUMBER}")

Errors = Iterator[tuple[str, Evidence]]


@rule("mast", mast="3.3", needs=("content",))
def wrong_verification(run: Run) -> Outcomes:
    """A check was made, and its verdict contradicts what it found.

    Finds an approval that follows a failing test or a reported mismatch, one that says a figure matches a
    source which gives a different figure, one that calls an amount within a limit that it is over, and one that
    rests on a sum which does not add up.

    Stays silent when the failure was fixed and checked again, and when the approval names the failure and
    excuses it.

    Cannot see a check that uses the wrong method or the wrong source and reports it faithfully.
    """
    latest: Action | None = None
    own: dict[str, Action] = {}
    for said in agent_messages(run):
        is_checker = said.agent in checkers(run)
        has_failed = latest is not None and latest.outcome.kind == "failing"
        if (is_checker or has_failed) and (
            verdict := APPROVES.asserted(said) or (is_checker and _AGREES.asserted(said))
        ):
            check = latest if has_failed else own.get(said.agent) if own.get(said.agent) is latest else None
            errors = (
                *_against_result(said, check),
                *_against_source(said, check),
                *_against_arithmetic(said),
            )
            for how, shown in errors:
                yield Finding.at(
                    said.step,
                    f"{said.agent} passed the work although {how}.",
                    fix="Derive the verdict from the check's own output in code, not from the model's reading of it.",
                    evidence=[*dict.fromkeys([shown, said.quote(verdict)])],
                )
                return
        for action in said.work:
            latest = own[said.agent] = action


def _against_result(said: Utterance, check: Action | None) -> Errors:
    if check is None or _EXCUSES.search(said) or _ADVERSE.asserted(said):
        return
    if check.outcome.is_bad:
        yield f"{check.call.name} had reported a failure", quote_result(check)
    elif len(check.call.text) < 1000 and (line := _ADVERSE.asserted(check.result)):
        if not re.search(r"\b0 \w*|: ?(?:0|none|\[\]|false)", line.lower):
            yield f"{check.call.name} had reported a problem", quote_result(check, line)


def _against_source(said: Utterance, check: Action | None) -> Errors:
    """The checker vouches for a teammate's figure, and its own source has a different one in that place."""
    if check is None or len(check.call.text) > 1000 or _EXCUSES.search(said):
        return
    earlier = [m for m in said.earlier(4) if m.agent != said.agent]
    vouched = [v for s in said.sentences if _AGREES.search(s) or APPROVES.search(s) for v in s.values]
    claimed = (
        [v for m in earlier[:2] for v in m.values]
        if not vouched
        else [v for v in vouched if any(m.states(v) for m in earlier)]
    )
    rivals = [v for v in check.result.values if not any(m.states(v) for m in (*earlier, check.arguments))]
    for value in claimed:
        if value.is_specific and not check.result.states(value) and not check.arguments.states(value):
            for rival in rivals:
                if _could_be_mistaken(value, rival) and (
                    not said.states(rival) or any(v.text == rival.text for v in vouched)
                ):
                    yield (
                        f"its source gives {rival.text}, not {value.text}",
                        Evidence.of(check.call, check.call.text, f"result of {check.call.name}", rival.text),
                    )


def _could_be_mistaken(value: Value, rival: Value) -> bool:
    if value.kind == rival.kind == "date":
        return True
    if not value.amount or not rival.amount or (value.unit and rival.unit and value.unit != rival.unit):
        return False
    if sorted(f"{value.amount:g}".replace(".", "").strip("0")) == sorted(
        f"{rival.amount:g}".replace(".", "").strip("0")
    ):
        return True
    return (
        value.unit == rival.unit
        and value.is_year == rival.is_year
        and 0.75 < value.amount / rival.amount < 1.33
    )


def _against_arithmetic(said: Utterance) -> Errors:
    for sentence in said.sentences:
        for found in _SUM.finditer(sentence.raw):
            stated = float(found[4].replace(",", ""))
            true = _evaluate(found[1])
            is_whole = not re.search(
                r"[\d)%] ?[-+*/×x(] ?[$£€]?$|\($", sentence.raw[: found.start()]
            ) and not re.match(r" ?[-+*/×%]", sentence.raw[found.end() :])
            if is_whole and abs(true - stated) > max(0.51, abs(true) * 0.002):
                yield f"{found[1]} is {true:,.10g}, not {found[4].rstrip(',')}", said.quote(sentence)
        if (cue := _WITHIN.search(sentence)) and _WITHIN.asserted(sentence):
            amounts, limits = (
                Passage(sentence.prose[: cue.start()]).values[-1:],
                sentence.after(cue).values[:1],
            )
            for amount, limit in zip(amounts, limits, strict=False):
                if (
                    amount.unit
                    and amount.unit == limit.unit
                    and limit.start < 24
                    and (amount.amount or 0) > (limit.amount or 0)
                ):
                    yield f"{amount.text} is over the limit of {limit.text}", said.quote(sentence)


def _evaluate(expression: str) -> float:
    terms: list[float] = []
    for sign, digits in _TERM.findall(expression):
        amount = float(digits.replace(",", ""))
        if sign in ("*", "×", "x", "times"):
            terms[-1] *= amount
        else:
            terms.append(-amount if sign in ("-", "minus") else amount)
    return sum(terms)
