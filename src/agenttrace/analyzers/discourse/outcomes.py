"""How a tool call turned out. Most tools report trouble in their text and leave the span's status OK."""

import re
from dataclasses import dataclass
from typing import Literal

from agenttrace.model.run import Run, per_run
from agenttrace.model.steps import ToolCall
from agenttrace.patterns import Phrase

# A result announces its own trouble at its start or its end. In between it only mentions other people's.
EDGE_CHARS = 300


@dataclass(frozen=True, slots=True)
class Outcome:
    kind: Literal["ok", "error", "failing", "empty", "pending"] = "ok"
    """`error`: the call did not work. `failing`: it worked, and the tests or checks that it ran failed."""
    line: str = ""
    """The line of the result that says so, verbatim."""
    transient: bool = False
    """Whether the same call may work later: a timeout, a rate limit, a busy server."""
    misuse: bool = False
    """Whether the tool refused the form of the call: its name, its arguments or their syntax."""

    @property
    def is_error(self) -> bool:
        return self.kind == "error"

    @property
    def is_bad(self) -> bool:
        return self.kind in ("error", "failing")


OK = Outcome()

_ERROR_OPENING = re.compile(
    r"[\W_]{0,6}(?:(?:tool |http |api |runtime |execution |an? (?:unexpected )?)?(?:error|exception)\b"
    r"(?![ _-](?:rate|count|budget|log|handling|code:? 0)|\"?: ?(?:null|none|false|0\b|\"\"))"
    r"|fatal\b|(?:failed|unable) to\b|failed:|failure:|(?:could not|couldn't|cannot|can't) \w"
    r"|(?:http[/ \d.]{0,5}|status(?: code)?:? )?[45]\d\d:? (?:bad|unauth|forbid|not |conflict|too many"
    r"|unproc|internal|service|gateway|request|client|server|payment|method|gone)"
    r"|(?:permission|access) denied|unauthori[sz]ed|forbidden|invalid \w|rate limit(?:ed| exceeded| reached)"
    r"|timed out|timeout\b(?![\"=]|: ?\d)|connection (?:refused|reset|timed)|service unavailable"
    r"|(?:\w{1,20} ){1,2}(?:failed|timed out|declined|rejected|denied)(?:[:.]| with| at| because| after| due)"
    r"|错误|失败|异常|\w{1,6}(?:失败|超时))"
)
_ERROR_LINE = Phrase(
    r"traceback \(most recent call last\)|^[\w.]{1,60}(?:error|exception): |: command not found"
    r"|no such file or directory|exit(?:ed with)?[ _]?(?:code|status)\"?[:= ]{1,3}-?[1-9]"
    r"|\"(?:status|state)\": ?(?:\"(?:error|failed|declined|rejected)\"|[45]\d\d\b)"
    r"|\"(?:ok|success)\": ?false",
    re.MULTILINE,
)
_FAILING = Phrase(
    r"(?<![\d.])[1-9]\d{0,5} (?:(?:tests?|checks?|cases?|specs?|assertions?) )?(?:fail(?:ed|ing"
    r"|ures?)\b)(?! (?:log|attempt|pay|request|deliver|sign|job|order|trans))"
    r"|\b(?:failed|failures)\"?[:=] ?[1-9]|^(?:--- )?fail(?:ed)?\b"
    r"|\b(?:tests?|checks?|build|validation) failed|\b(?:result|status|verdict): fail"
    r"|[1-9]\d{0,5} ?[个项条]?(?:测试|用例)?(?:失败|未通过)",
    re.MULTILINE,
)
_EMPTY = re.compile(
    r"\W{0,3}(?:(?:no|0|zero) (?:\w{1,20} )?(?:results?|match(?:es)?|rows|records|hits|documents|items"
    r"|data)\b|nothing (?:was )?found|not found|未找到|没有找到|无结果)|(?:\[\]|\{\})$"
)
_PENDING = Phrase(
    r"\b(?:pending|queued|running|in[ _]progress|processing|not (?:yet )?ready|not yet|waiting|provisioning"
    r"|starting|building|still \w+ing)\b|进行中|排队|处理中|运行中"
)
_TRANSIENT = Phrase(
    r"\b(?:408|429|50[0234]|529)\b|time[d ]{0,2}out|rate.?limit|too many requests|temporar|try again"
    r"|retry.(?:after|in|later)|unavailable|overloaded|\bbusy|connection ?(?:reset|refused|error|aborted)"
    r"|deadlock|throttl|超时|繁忙|稍后|重试"
)
_MISUSE = Phrase(
    r"unexpected (?:keyword )?(?:argument|parameter)|missing (?:\d+ )?required"
    r"|required (?:\w+ )?(?:argument|parameter|property|field)"
    r"|(?:invalid|unknown|unrecogni[sz]ed) (?:argument|parameter|option|tool|function)"
    r"|takes (?:no|\d+) (?:positional )?argument|validation ?error|field required|is not a valid tool"
    r"|no such tool|syntax ?error|(?:pars(?:e|ing)|decod(?:e|ing)) (?:failed|error)"
    r"|error (?:in|while) (?:\w+ )?pars|参数(?:错误|无效)|缺少参数"
)


@per_run
def outcomes(run: Run) -> dict[ToolCall, Outcome]:
    """The outcome of each of the run's tool calls."""
    return {call: outcome(call) for call in run.tool_calls}


def outcome(call: ToolCall) -> Outcome:
    if call.error is not None:
        said = call.error or call.text
        return _error(said, said[: 2 * EDGE_CHARS].strip().partition("\n")[0])
    # What a delegate or an answer tool returns is an agent's prose.
    return read_result(call.text) if call.is_work else OK


def read_result(text: str) -> Outcome:
    """The outcome that a tool's output, or a code executor's message, reports."""
    text = text.strip()
    edges = text if len(text) <= 2 * EDGE_CHARS else f"{text[:EDGE_CHARS]}\n{text[-EDGE_CHARS:]}"
    lower = edges.lower()
    if found := _FAILING.search(lower):
        return Outcome("failing", _line(edges, found.start()))
    if _ERROR_OPENING.match(lower):
        return _error(edges, _line(edges, 0))
    if lines := list(_ERROR_LINE.finditer(lower)):
        return _error(edges, _line(edges, lines[-1].start()))
    if _EMPTY.match(lower):
        return Outcome("empty", _line(edges, 0))
    if len(text) <= EDGE_CHARS and (found := _PENDING.search(lower)):
        return Outcome("pending", _line(edges, found.start()))
    return OK


def _error(text: str, line: str) -> Outcome:
    lower = text[: 2 * EDGE_CHARS + 1].lower()
    misuse = bool(_MISUSE.search(lower))
    return Outcome("error", line, transient=not misuse and bool(_TRANSIENT.search(lower)), misuse=misuse)


def _line(text: str, position: int) -> str:
    return text[text.rfind("\n", 0, position) + 1 :].partition("\n")[0].strip()
