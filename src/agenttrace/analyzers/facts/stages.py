"""A run as a series of stages: an agent is asked something, reads its sources, and says something."""

from collections import defaultdict
from dataclasses import dataclass, field

from propcache.api import cached_property

from agenttrace.analyzers.facts.asks import Ask, asks_in
from agenttrace.analyzers.facts.reading import Reading
from agenttrace.model.run import Handoff, Run, Turn, per_run
from agenttrace.model.steps import ModelCall, Step

_INCOMPLETE = "the root or a parent span is missing; export every service's spans, and flush before exit"


@dataclass(eq=False)
class Stage:
    turn: Turn
    brief: Reading
    reply: Reading
    handoffs: list[Handoff]
    """Where the reply went."""
    is_final: bool
    found: list[Reading]
    """Its own tool results."""
    heard: list["Stage"] = field(default_factory=list)
    """The stages whose replies reached it."""
    gap: str | None = None
    """Why the trace cannot show all that it read."""

    @property
    def agent(self) -> str:
        return self.turn.agent

    @property
    def receiver(self) -> str | None:
        return self.handoffs[0].receiver.agent if self.handoffs else None

    @property
    def sources(self) -> list[Reading]:
        return [*self.found, *(stage.reply for stage in self.heard)]

    @cached_property
    def asks(self) -> list[Ask]:
        return asks_in(self.brief)


def read(run: Run, text: str, step: Step, label: str) -> Reading:
    """The run's one reading of this text at this step."""
    known = _readings(run)
    return known.get((step, text)) or known.setdefault((step, text), Reading(text, step, label))


@per_run
def _readings(run: Run) -> dict[tuple[Step, str], Reading]:
    return {}


def question_of(run: Run) -> Reading:
    return read(run, run.question, run.steps[0], "question")


def prompts(run: Run, call: ModelCall) -> list[Reading]:
    """What was new to the agent in this call's prompt."""
    return [read(run, m.text, call, f"prompt of {call.agent}") for m in call.new_inputs if m.text]


@per_run
def stages(run: Run) -> list[Stage]:
    """Each turn that passed results on or gave the answer, in the order that they spoke."""
    sent: dict[Turn, list[Handoff]] = defaultdict(list)
    briefed: dict[Turn, Handoff] = {}
    for handoff in run.handoffs:
        if handoff.kind == "reply":
            sent[handoff.sender].append(handoff)
        else:
            briefed.setdefault(handoff.receiver, handoff)
    by_turn = {
        turn: stage for turn in run.turns if (stage := _stage(run, turn, sent[turn], briefed.get(turn)))
    }
    for stage in by_turn.values():
        for listener in {by_turn.get(handoff.receiver) for handoff in stage.handoffs}:
            if listener and listener is not stage:
                listener.heard.append(stage)
    ordered = sorted(by_turn.values(), key=lambda stage: stage.reply.step.index)
    for final in (stage for stage in ordered if stage.is_final):
        # A lead that takes a new turn after each reply has still heard them all.
        final.heard = [
            stage
            for stage in ordered
            if stage.agent != final.agent and any(h.receiver.agent == final.agent for h in stage.handoffs)
        ]
    return ordered


def _stage(run: Run, turn: Turn, handoffs: list[Handoff], briefing: Handoff | None) -> Stage | None:
    is_final = run.answer_step is not None and run.answer_step.turn == turn.index and bool(run.answer)
    if is_final and run.answer_step:
        reply = read(run, run.answer, run.answer_step, "answer")
    elif (
        handoffs
        and (step := handoffs[0].source or turn.reply_step)
        and (text := handoffs[0].text or turn.reply)
    ):
        reply = read(run, text, step, f"reply to {handoffs[0].receiver.agent}")
    else:
        return None
    gaps = [call.input_gap for call in turn.model_calls if call.input_gap]
    gap = next(iter(gaps), None if run.complete else _INCOMPLETE)
    brief = question_of(run) if is_final else _brief(run, turn, briefing)
    return Stage(turn, brief, reply, [] if is_final else handoffs, is_final, tool_results(run, turn), gap=gap)


def _brief(run: Run, turn: Turn, briefing: Handoff | None) -> Reading:
    # The sender's words may be a plan for everyone, and the prompt may wrap them in a template.
    texts = [text for text in (briefing.text if briefing else "", turn.brief) if text.strip()]
    if briefing is None or not texts or not turn.steps:
        return question_of(run)
    text = min(texts, key=len)
    step = briefing.source if briefing.source and text is briefing.text else turn.steps[0]
    return read(run, text, step, f"brief to {turn.agent}")


def tool_results(run: Run, turn: Turn) -> list[Reading]:
    calls = turn.tool_calls
    results = [
        read(run, c.text, c, f"result of {c.name}") for c in calls if c.is_work and c.text and not c.error
    ]
    if calls or run.is_transcript:
        return results
    # An agent that acts by writing code has no tool calls: what its code printed comes back as a message.
    return [
        read(run, message.text, call, "observation")
        for call in turn.model_calls[1:]
        for message in call.new_inputs
        if message.role in ("user", "tool") and message.text and not _is_reply(turn, call, message.text)
    ]


def _is_reply(turn: Turn, call: ModelCall, text: str) -> bool:
    return any(source.turn != turn.index and source.text in text for source in call.sources)
