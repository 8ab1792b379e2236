"""Replays a run with a patch and without, and says whether the patch brought the answer back."""

import math
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

from agenttrace import llm
from agenttrace.analyzers.edges import share_interval
from agenttrace.analyzers.facts import states
from agenttrace.lab.live import Account
from agenttrace.lab.model import ChatMessage, Reply
from agenttrace.lab.replay.attempt import Attempt, Route, Stopped
from agenttrace.lab.replay.prompt import parameters
from agenttrace.model.errors import AgentTraceError
from agenttrace.model.run import Run
from agenttrace.model.steps import ModelCall

CONCURRENCY = 4
# The GenAI conventions' names for providers, where litellm's differ.
_PROVIDERS = {
    "aws.bedrock": "bedrock",
    "azure.ai.inference": "azure_ai",
    "azure.ai.openai": "azure",
    "gcp.gemini": "gemini",
    "gcp.gen_ai": "gemini",
    "gcp.vertex_ai": "vertex_ai",
    "google": "gemini",
    "mistral_ai": "mistral",
    "x_ai": "xai",
}

Verdict = Literal["confirmed", "not confirmed", "inconclusive"]


@dataclass(frozen=True, slots=True)
class Arm:
    """The replays with the patch, or those without it."""

    finished: int
    recovered: int
    ci95: tuple[float, float] | None
    """Of the share of finished replays that recovered."""
    answers: list[str]
    stopped: dict[str, int]
    """How many replays gave no answer, for each reason."""


@dataclass(frozen=True, slots=True)
class Outcome:
    run: str
    patch: str
    expect: str
    calls: int
    models: list[str]
    patched: Arm
    control: Arm
    difference_ci95: tuple[float, float] | None
    verdict: Verdict
    summary: str
    cost_usd: float | None
    notes: list[str]


def check_recorded(run: Run) -> None:
    if run.is_transcript:
        raise AgentTraceError(
            "a transcript does not record the prompts that were sent, so it cannot be replayed"
        )
    if not any(call.inputs for call in run.model_calls):
        raise AgentTraceError(
            "this run's prompts were not recorded, so it cannot be replayed. "
            "Record it again with content, as `agenttrace run` does by default."
        )


def replay(
    route: Route,
    expect: str,
    times: int,
    account: Account,
    model: str | None = None,
    on_attempt: Callable[[], None] = lambda: None,
) -> Outcome:
    models = {call: model or _litellm_name(call) for call in route.calls}
    for name in set(models.values()):
        account.check(name)

    has_worked = threading.Event()

    def send(call: ModelCall, messages: Sequence[ChatMessage]) -> Reply:
        return account.call(models[call], messages, **parameters(route.run, call))

    def attempt(patched: bool) -> str | Exception:
        try:
            answer = Attempt(route, send, patched).answer()
        except (Stopped, llm.CapReached, llm.PromptTooLong) as error:
            return error
        except llm.ModelError as error:
            # Before any replay has worked, the setup is at fault. After, keep what was paid for.
            if not has_worked.is_set():
                raise
            return error
        finally:
            on_attempt()
        has_worked.set()
        return answer

    # The arms take turns, so that a limit on spend or a drifting model treats both alike.
    with ThreadPoolExecutor(CONCURRENCY) as pool:
        try:
            ends = list(pool.map(attempt, [True, False] * times))
        finally:
            account.halted.set()
    patched, control = _arm(ends[::2], expect), _arm(ends[1::2], expect)
    interval = difference_interval(patched, control)
    verdict, summary = _verdict(patched, control, interval)
    return Outcome(
        run=route.run.id,
        patch=route.patch.description,
        expect=expect,
        calls=len(route.calls),
        models=sorted(set(models.values())),
        patched=patched,
        control=control,
        difference_ci95=interval,
        verdict=verdict,
        summary=summary,
        cost_usd=account.spent_usd,
        notes=_notes(route, expect),
    )


def difference_interval(patched: Arm, control: Arm) -> tuple[float, float] | None:
    """Newcombe's 95% interval for a difference of two shares, which SciPy lacks."""
    if patched.ci95 is None or control.ci95 is None:
        return None
    ours, theirs = patched.recovered / patched.finished, control.recovered / control.finished
    below = math.hypot(ours - patched.ci95[0], control.ci95[1] - theirs)
    above = math.hypot(patched.ci95[1] - ours, theirs - control.ci95[0])
    return ours - theirs - below, ours - theirs + above


def _arm(ends: Sequence[str | Exception], expect: str) -> Arm:
    answers = [end for end in ends if isinstance(end, str)]
    recovered = sum(states(answer, expect) for answer in answers)
    reasons = Counter(
        "--max-cost was reached" if isinstance(end, llm.CapReached) else str(end)
        for end in ends
        if not isinstance(end, str)
    )
    interval = share_interval(recovered, len(answers)) if answers else None
    return Arm(len(answers), recovered, interval, answers, dict(reasons))


def _verdict(patched: Arm, control: Arm, interval: tuple[float, float] | None) -> tuple[Verdict, str]:
    if interval is None:
        side = "with" if not patched.finished else "without"
        return "inconclusive", f"Inconclusive: no replay {side} the change reached an answer."
    counts = (
        f"the answer was right in {patched.recovered} of {patched.finished} replays with the change, "
        f"and in {control.recovered} of {control.finished} without"
    )
    if interval[0] > 0:
        return "confirmed", f"Confirmed: {counts}."
    if interval[1] >= 0.5:
        return "inconclusive", f"Inconclusive: {counts}. More replays (-n) would tell."
    why = (
        "The failure seldom recurs"
        if 2 * control.recovered > control.finished
        else "The change alone does not fix it"
    )
    return "not confirmed", f"Not confirmed: {counts}. {why}."


def _notes(route: Route, expect: str) -> list[str]:
    notes = []
    if all(call.request.temperature == 0 for call in route.calls):
        notes.append(
            "The calls ran at temperature 0, so replays are near copies and the intervals are too narrow."
        )
    if any(call.tool_requests and not call.request.tools for call in route.calls):
        notes.append("The tools' definitions were not recorded, so they were rebuilt from the calls to them.")
    if states(route.run.answer, expect):
        notes.append("The recorded answer already holds the expected value.")
    return notes


def _litellm_name(call: ModelCall) -> str:
    name = (call.request.model or call.model or "").removeprefix("models/")
    if not name:
        raise AgentTraceError(
            f"the trace does not name the model of step {call.number}; give one with --model"
        )
    provider = _PROVIDERS.get(call.provider or "", call.provider)
    known = llm.load_litellm().provider_list
    is_bare = provider in known and not name.startswith(f"{provider}/")
    return f"{provider}/{name}" if is_bare else name
