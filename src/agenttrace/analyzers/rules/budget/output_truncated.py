from collections import defaultdict

from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import (
    QUOTE_CHARS,
    SEVERITY_RANK,
    Evidence,
    Finding,
    NotChecked,
    Severity,
    Waste,
)
from agenttrace.model.run import Run
from agenttrace.model.steps import ModelCall, Step

LABEL_TOKENS = 16
"""A limit this low asks for one word, such as a label, and cutting the rest is the point of it."""


@rule("budget")
def output_truncated(run: Run) -> Outcomes:
    """A model's output was cut off by its token limit.

    The span still says OK. It is an error where the cut text was handed to another agent or became the
    answer, a warning where the agent's work ended there, and `info` where the agent tried again or carried
    on. A call whose thinking used up the limit and left no text counts as waste. Without a finish reason, a
    call that produced exactly as many tokens as its limit counts as cut.

    Stays silent on a limit of a few tokens, which is a way of asking for a label.

    Cannot see text that the program cut after the model wrote it, which is `handoff-loss`.
    """
    calls = run.model_calls
    if calls and not any(call.finish_reason or call.request.max_tokens for call in calls):
        yield NotChecked("no finish reasons were recorded; record gen_ai.response.finish_reasons")
    cut = {call: None for call in calls if _is_cut(call)}
    if not cut:
        return
    receivers: dict[Step | None, str] = {h.source: h.receiver.agent for h in run.handoffs}
    last_whole = {call.turn: call.index for call in calls if call not in cut and not call.error}
    found: dict[str, list[tuple[ModelCall, Severity, str]]] = defaultdict(list)
    for call in cut:
        recovered = last_whole.get(call.turn, -1) > call.index
        found[call.agent].append((call, *_outcome(run, call, receivers.get(call), recovered)))
    for agent, cases in found.items():
        call, severity, outcome = max(cases, key=lambda case: SEVERITY_RANK[case[1]])
        limit = call.request.max_tokens
        where = f"its limit of {limit:,} tokens" if limit else "its token limit"
        others = f" {len(cases)} of its calls were cut off." if len(cases) > 1 else ""
        yield Finding.at(
            call,
            f"The output of {agent} was cut off at {where}, {outcome}.{others}",
            fix="Raise the output limit, which thinking counts against too, and check the finish reason "
            "before using a reply.",
            severity=severity,
            receiver=receivers.get(call),
            evidence=_last_words(call),
            waste=[Waste.of(call) for call, *_ in cases if run.has_content and not _wrote(call)],
        )


def _is_cut(call: ModelCall) -> bool:
    limit, output = call.request.max_tokens, call.usage.output_tokens
    if limit and limit <= LABEL_TOKENS and (_wrote(call) or not call.inputs):
        return False
    return call.finish_reason == "length" if call.finish_reason else bool(limit) and output == limit


def _wrote(call: ModelCall) -> bool:
    return bool(call.text.strip() or call.tool_requests)


def _outcome(run: Run, call: ModelCall, receiver: str | None, recovered: bool) -> tuple[Severity, str]:
    what = "the cut text" if _wrote(call) or not run.has_content else "an empty reply"
    if receiver:
        return "error", f"and {what} was handed to {receiver}"
    if call is run.answer_step:
        return "error", f"and {what} became the answer"
    return ("info", "and it carried on") if recovered else ("warning", "and its work ended there")


def _last_words(call: ModelCall) -> list[Evidence]:
    request = call.tool_requests[-1].arguments if call.tool_requests else ""
    text = (request or call.text).strip() or call.reasoning.strip()
    quote = text if len(text) <= QUOTE_CHARS else "…" + text[-QUOTE_CHARS:]
    return [Evidence(call.span_id, quote, "where the output stops")] if text else []
