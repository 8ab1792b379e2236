from agenttrace.analyzers.discourse.acts import ADMITS_TROUBLE
from agenttrace.analyzers.discourse.outcomes import outcomes
from agenttrace.analyzers.discourse.sourcing import unsourced_answer
from agenttrace.analyzers.discourse.text import Cue, Passage
from agenttrace.analyzers.facts.appeals import made_up_at
from agenttrace.analyzers.facts.stages import read
from agenttrace.analyzers.facts.words import terms
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.coordination._work import VALUES_COMPARED, changes_things, work_calls
from agenttrace.model.findings import Evidence, Finding
from agenttrace.model.run import Run, Turn
from agenttrace.model.steps import Step, ToolCall

_NAMES_TROUBLE = Cue(
    r"errors?|sorry|apolog\w+|(?<!no )(?:problems?|trouble)|(?:an|some|technical) issues?|denied"
    r"|declined|rejected|refused|invalid|missing|time[d ]{0,2}out|retry\w*|try again|insufficient"
    r"|expired|already|instead|is down|(?:is|are|does|do|could)(?: not|n't)|only be",
    "错误|抱歉|超时|异常|不能|不可|未",
)
_HEDGES = Cue(r"not|no|\w+n't|none|never|but|however|unknown|unclear", "没|不")
_CLAIMS_DONE = Cue(
    r"done|success\w*|complete|all set|(?:been|is|are|was|were|i|we|have|i've|we've) (?:now )?"
    r"(?:\w{2,20}ed|sent|paid|set|written|made)|(?<=\n)(?:\w{1,20} ){0,2}(?:\w{2,20}ed|sent)",
    "已|成功|完成",
)


@rule("coordination", needs=("content", "complete"))
def tool_error_ignored(run: Run) -> Outcomes:
    """A tool failed, and the agent replied as if it had not.

    Two cases are alarms. A tool that changes something failed and was never made to work, and the reply says
    that the work is done. Or every tool call of the turn failed, and the reply states a value that the agent
    was never given. Where the reply only keeps quiet about the failure, or `unsupported-claim` reports the
    value, the finding is `info`.

    Stays silent on a retry or another tool that worked, on a reply that admits to any trouble, and on a
    final answer that `missing-verification` reports as having no source.

    Cannot see whether an unmentioned failed read mattered, when other reads worked. It knows a tool that
    changes something only by the verb in its name, and reads replies in English and Chinese.
    """
    results = outcomes(run)
    last_success = {call.name: call.index for call, result in results.items() if not result.is_error}
    reported = set()
    for turn in run.turns:
        calls = work_calls(turn)
        failed = [c for c in calls if results[c].is_error and last_success.get(c.name, -1) < c.index]
        reply = turn.reply_step
        if not failed or not reply or reply.index < failed[-1].index or turn.agent in reported:
            continue
        said = Passage(turn.reply)
        if not said.raw.strip() or ADMITS_TROUBLE.search(said) or _NAMES_TROUBLE.search(said):
            continue
        if (gap := unsourced_answer(run)) and gap.said.step is reply:
            continue
        worked = [call for call in turn.tool_calls if not call.is_answer and not results[call].is_error]
        if case := _lost_write(failed, worked, said) or _blind_answer(run, turn, reply, failed, worked):
            call, consequence, mark, is_alarm = case
            if not is_alarm and (_HEDGES.search(said) or any(s.is_question for s in said.sentences)):
                continue
            reported.add(turn.agent)
            yield Finding.at(
                reply,
                f"{call.name} failed, and {turn.agent} {consequence} without mentioning it.",
                fix="Tell the agent to report a failed tool call, or raise the error in code.",
                severity="warning" if is_alarm and not (mark and reply in made_up_at(run)) else "info",
                evidence=[
                    Evidence.of(call, results[call].line or call.name, "tool result"),
                    Evidence.of(reply, turn.reply, "reply", mark),
                ],
            )


_Case = tuple[ToolCall, str, str, bool]
"""The failed call, what the agent then did, the words that show it, and whether that is an alarm."""


def _lost_write(failed: list[ToolCall], worked: list[ToolCall], said: Passage) -> _Case | None:
    call = next((call for call in reversed(failed) if changes_things(call)), None)
    if call is None:
        return None
    later = [other for other in worked if other.index > call.index]
    # Another way of making the same change, or an agent that was asked to make it.
    if any(o.delegate or (changes_things(o) and terms(o.name) & terms(call.name)) for o in later):
        return None
    if not _CLAIMS_DONE.asserted(said):
        return call, "replied", "", False
    # After other work, the reply may be speaking of that, unless it names what failed.
    return call, "reported the work as done", "", not later or bool(terms(call.name) & terms(said.prose))


def _blind_answer(
    run: Run, turn: Turn, reply: Step, failed: list[ToolCall], worked: list[ToolCall]
) -> _Case | None:
    if worked:
        return None
    stated = [v for v in read(run, turn.reply, reply, "reply").values[:VALUES_COMPARED] if v.is_specific]
    last = turn.model_calls[-1] if turn.model_calls else None
    if stated and last and not last.input_gap:
        prompt = [read(run, m.text, reply, "prompt") for m in last.inputs if m.role != "assistant"]
        new = next((value for value in stated if not any(text.holds(value) for text in prompt)), None)
        return (failed[-1], f"answered {new.text}, which nothing gave it,", new.text, True) if new else None
    return failed[-1], "answered", "", False
