from agenttrace.analyzers.budget import estimate_tokens
from agenttrace.analyzers.facts.stages import read
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.coordination._work import REDUNDANT_SHAPES, subtasks
from agenttrace.analyzers.wording import counted, listed
from agenttrace.model.findings import Evidence, Finding, Waste
from agenttrace.model.results import known_sum
from agenttrace.model.run import Run, Turn
from agenttrace.model.steps import Step, UserMessage

SHORT_TOKENS = 40


@rule("coordination", needs=("content", "complete"))
def outsized_effort(run: Run, *, max_subtasks: int = 4, max_tool_calls: int = 15) -> Outcomes:
    """A one-line question with a one-line answer took a large team or a long search.

    A simple lookup needs one agent and a few tool calls. The rule fires where the question and the answer
    are each about a sentence long, and the run used more subtasks or tool calls than the options allow. If
    one of the first subtasks had already returned every value in the answer, those that began after it count
    as waste. It is `info`, since a short question can be a hard one.

    Stays silent on a longer question or answer, on an ensemble or debate, and on a conversation with a user.

    Cannot see how hard the question was. For a fixed ceiling, use `limit-exceeded`.

    Options: `max_subtasks` and `max_tool_calls` are what a one-line question may take.
    """
    turns = subtasks(run)
    tools = sum(call.is_work for call in run.tool_calls)
    # In a conversation a turn is only a remark, so the measure is how many agents took part.
    conversation = run.is_transcript or run.shape in ("group chat", "review loop")
    size = len({turn.agent for turn in turns}) if conversation else len(turns)
    if (size <= max_subtasks and tools <= max_tool_calls) or run.shape in REDUNDANT_SHAPES:
        return
    short = all(0 < estimate_tokens(text) <= SHORT_TOKENS for text in (run.question, run.answer))
    if not short or not run.answer_step or sum(isinstance(step, UserMessage) for step in run.steps) > 1:
        return
    found = _first_to_answer(run, run.answer_step, turns[:max_subtasks])
    later = [turn for turn in turns if found and turn.steps[0].index > found.steps[-1].index]
    tokens = known_sum(call.usage.total_tokens for call in run.model_calls)
    spent = [
        counted(n, noun)
        for n, noun in (
            (size, "worker" if conversation else "subtask"),
            (tools, "tool call"),
            (tokens, "token"),
        )
        if n
    ]
    known = (
        f" {found.agent} had returned the answer before the last {len(later)} began."
        if found and later
        else ""
    )
    yield Finding.at(
        run.model_calls[0],
        f"A one-line question with a one-line answer took {listed(spent)}.{known}",
        fix="Tell the lead to match effort to the task: one agent and a few tool calls for a simple lookup.",
        severity="info",
        evidence=[
            Evidence.of(run.steps[0], run.question, "question"),
            Evidence.of(run.answer_step, run.answer, "answer"),
        ],
        waste=[Waste.of(step) for turn in later for step in turn.steps],
    )


def _first_to_answer(run: Run, answer_step: Step, turns: list[Turn]) -> Turn | None:
    answer = read(run, run.answer, answer_step, "answer")
    values = [value for value in answer.values if value.is_specific and value.text not in run.question]
    for turn in turns if values else ():
        reply = turn.reply_step and read(run, turn.reply, turn.reply_step, turn.agent)
        # A long list of figures may hold the answer without anyone knowing that it does.
        if reply and len(reply.values) <= 3 * len(values) and all(map(reply.holds, values)):
            return turn
    return None
