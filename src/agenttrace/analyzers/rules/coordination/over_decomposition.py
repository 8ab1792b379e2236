from agenttrace.analyzers.budget import estimate_tokens
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.coordination._work import REDUNDANT_SHAPES, asked_of, subtasks
from agenttrace.model.findings import Evidence, Finding
from agenttrace.model.results import known_sum
from agenttrace.model.run import Run, Turn


@rule("coordination", needs=("content", "complete"))
def over_decomposition(run: Run, *, min_subtasks: int = 5, reply_tokens: int = 60) -> Outcomes:
    """The task was cut into many pieces too small to need an agent.

    Each piece was one model call with no tool, and a reply of a line or two. Every one of them pays for its
    own prompt and adds a handoff at which something can be lost. The rule fires where such pieces make up at
    least three quarters of the subtasks. It is `info`.

    Stays silent on workers that use tools, think at length or read long material, on an ensemble or debate,
    and on a conversation in which agents take turns.

    Cannot see whether one agent would do as well. `agenttrace compare` measures that.

    Options: it takes `min_subtasks` small pieces, each with a reply of at most `reply_tokens`.
    """
    if run.shape in REDUNDANT_SHAPES | {"group chat", "review loop"} or len(subtasks(run)) < min_subtasks:
        return
    small = [turn for turn in subtasks(run) if _is_small(run, turn, reply_tokens)]
    distinct = {asked_of(run, turn) for turn in small}
    if len(distinct) < max(min_subtasks, 0.75 * len(subtasks(run))):
        return
    first = small[0].steps[0]
    tokens = known_sum(call.usage.total_tokens for turn in small for call in turn.model_calls)
    yield Finding.at(
        run.model_calls[0],
        f"{len(small)} of {len(subtasks(run))} subtasks were each one model call with no tool and a short "
        f"reply{f', and took {tokens:,} tokens in all' if tokens else ''}.",
        fix="Merge these steps into one call. Delegate only what needs its own tools or context.",
        severity="info",
        evidence=[
            Evidence.of(first, asked_of(run, small[0]), f"brief to {first.agent}"),
            Evidence.of(first, small[0].reply, "its whole reply"),
        ],
    )


def _is_small(run: Run, turn: Turn, reply_tokens: int) -> bool:
    if len(turn.model_calls) != 1 or any(not call.is_answer for call in turn.tool_calls) or not turn.reply:
        return False
    call = turn.model_calls[0]
    thought = call.usage.reasoning_tokens or estimate_tokens(call.reasoning)
    light = max(thought, estimate_tokens(asked_of(run, turn))) <= 5 * reply_tokens
    return light and estimate_tokens(turn.reply) <= reply_tokens
