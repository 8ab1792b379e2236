import re

from agenttrace.analyzers.facts.words import size, terms
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.coordination._work import briefs, subtasks
from agenttrace.analyzers.wording import listed
from agenttrace.model.findings import Evidence, Finding
from agenttrace.model.run import Run
from agenttrace.patterns import Phrase

LONGEST_CHARS = 300
_OPEN_ENDED = Phrase(
    r"\b(?:research|investigate|explore|study|analy[sz]e|look (?:into|at)|dig into|handle|deal with|work on"
    r"|take care of|take a look|help (?:out|with)|see what|find (?:out about|some|info|stuff)|gather info"
    r"|do (?:the|some|your) \w)|研究|调研|调查|了解|看看|看一下|处理|分析"
)
_CUES = {
    "goal": re.compile(
        r"[?？]|\b(?:what(?! you)|which|when|where|who|why|how|whether|if|so that|to (?:find|decide"
        r"|determine|see)|identify|determine|compute|calculate|extract|compare)\b"
        r"|是否|多少|哪|什么|为何|找出|确定"
    ),
    "boundary": re.compile(
        r"\d|\b(?:only|not|don't|exclud\w+|except|focus|limit\w*|between|since|within|from|scope)\b"
        r"|只|仅|不要|范围"
    ),
    "output format": re.compile(
        r"\b(?:return|reply|respond|report back|format|json|table|bullets?|list|sentences?|paragraphs?|words"
        r"|summar\w+|cite)\b|返回|格式|列出|表格|总结"
    ),
    "stop condition": re.compile(
        r"\b(?:stop|until|at most|up to|no more than|top \w+|once)\b|最多|为止|停止"
    ),
}
_STANDING = ("output format", "stop condition")
"""What a worker's own instructions can settle for every brief."""


@rule("coordination", needs=("content",))
def vague_brief(run: Run, *, max_words: int = 8) -> Outcomes:
    """A worker was given a topic, and no goal, boundary, output format or stop condition.

    A worker that is told only to "research the chip shortage" has to guess what is wanted, and two such
    workers tend to do the same thing. The rule looks at short briefs with an open-ended verb, and fires on
    those with no goal that lack at least two of the other three. It is `info`.

    Stays silent on a short, exact question, and on a worker that sees the user's request for itself. A
    format or stop condition in the worker's own instructions counts.

    Cannot see vagueness in a long brief, or in languages other than English and Chinese.

    Options: a brief with more than `max_words` meaningful words is taken to say enough.
    """
    vague = []
    for turn in subtasks(run):
        brief = briefs(run).get(turn)
        if not brief or len(brief.text) > LONGEST_CHARS or not _OPEN_ENDED.search(text := brief.text.lower()):
            continue
        standing = run.agents[turn.agent].instructions.lower()
        missing = [
            name
            for name, cue in _CUES.items()
            if not cue.search(text) and not (name in _STANDING and cue.search(standing))
        ]
        prompt = brief.target.inputs if brief.target else ()
        sees_request = bool(run.question) and any(run.question in message.text for message in prompt)
        if "goal" in missing and len(missing) >= 3 and size(terms(text)) <= max_words and not sees_request:
            vague.append((brief, missing))
    if vague:
        brief, missing = vague[0]
        step = brief.source or brief.receiver.steps[0]
        others = f" {len(vague)} briefs were like this." if len(vague) > 1 else ""
        yield Finding.at(
            step,
            f"The brief to {brief.receiver.agent} leaves out the {listed(missing)}.{others}",
            fix="Say what to find, what to leave out, what to send back and when to stop.",
            severity="info",
            receiver=brief.receiver.agent,
            evidence=[Evidence.of(step, brief.text, f"brief to {brief.receiver.agent}")],
        )
