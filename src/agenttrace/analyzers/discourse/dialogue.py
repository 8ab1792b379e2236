"""A run as a conversation: who said what, and which tool calls went with it."""

import re
from collections import Counter
from collections.abc import Iterator

from propcache.api import cached_property

from agenttrace.analyzers.discourse.actions import Action, name_words
from agenttrace.analyzers.discourse.outcomes import outcomes
from agenttrace.analyzers.discourse.text import Cue, Passage, stems
from agenttrace.model.findings import Evidence, Waste
from agenttrace.model.run import Run, per_run
from agenttrace.model.steps import ModelCall, Step, ToolCall, UserMessage

# Rules look only this far from a message, which keeps their time linear in the length of the run.
REACH = 8

_CHECKING_NAMES = stems(
    "reviewer review checker verifier verification validator validation tester qa auditor critic inspector "
    "proofreader approver evaluator grader examiner"
)
_CHECKING_DUTY = Cue(
    r"(?<=\n)(?:you )?(?:\w+ly )?(?:check|verify|review|validate|test|audit|confirm|proofread|grade"
    r"|mark the|recompute|reconcile)",
    "\n.{0,4}(?:核对|审核|验证|校验|质检|测试|审查|复核|验收|核查)",
)
_ITEM = r"[\w./-]{1,30}"
_LIST = re.compile(rf"(?<![\w./-]){_ITEM}(?:, (?!and ){_ITEM}){{1,8}}(?:,? and {_ITEM}|, {_ITEM}(?=[).:]))")
_EXECUTION = re.compile(
    r"exit(?:ed with)?(?: \w+)? ?(?:code|status):? \d|no code (?:block|from|to)", re.IGNORECASE
)


class Utterance(Passage):
    """One message from an agent or a person."""

    def __init__(self, step: Step, scope: int, everything: list["Utterance"]) -> None:
        super().__init__(step.text)
        self.step = step
        self.agent = step.agent
        self.from_user = isinstance(step, UserMessage)
        self.position = len(everything)
        self.scope = scope
        """Messages with one scope belong to one conversation. Each delegated subtask has its own."""
        self.actions: list[Action] = []
        self._everything = everything

    def earlier(self, reach: int = REACH) -> list["Utterance"]:
        """The messages before this one, nearest first."""
        return self._everything[max(self.position - reach, 0) : self.position][::-1]

    def later(self, reach: int = REACH) -> list["Utterance"]:
        return self._everything[self.position + 1 : self.position + 1 + reach]

    def stretch(self) -> list["Utterance"]:
        """This message and those that its speaker went on to send before anybody else spoke."""
        own = [self]
        for other in self.later():
            if other.agent != self.agent or other.from_user:
                break
            own.append(other)
        return own

    def lead_up(self) -> Iterator[Action]:
        """The tool calls that the speaker made since anybody else spoke, latest first."""
        for other in self.earlier():
            if other.agent != self.agent or other.from_user:
                return
            yield from reversed(other.actions)

    @property
    def work(self) -> list[Action]:
        return [action for action in self.actions if action.call.is_work]

    @cached_property
    def all_terms(self) -> frozenset[str]:
        """The terms of its words and of its tool calls."""
        return self.terms.union(*(action.terms for action in self.actions))

    def addresses(self, agent: str) -> bool:
        return re.search(rf"(?<![A-Za-z]){re.escape(agent)}(?![A-Za-z'’])", self.prose) is not None

    def quote(self, part: Passage | None = None, label: str = "") -> Evidence:
        speaker = "user" if self.from_user else self.agent
        return Evidence.of(self.step, (part or self).raw, label or speaker)

    def waste(self) -> list[Waste]:
        own = [action.call for action in self.work if action.call.has_span]
        return [Waste.of(step) for step in (self.step, *own)]


@per_run
def dialogue(run: Run) -> list[Utterance]:
    """Every message in order. A tool call goes with the message that asked for it."""
    said: list[Utterance] = []
    by_step: dict[Step, Utterance] = {}
    for step in run.steps:
        if not isinstance(step, ToolCall):
            is_subtask = step.turn < len(run.turns) and run.turns[step.turn].parent is not None
            said.append(Utterance(step, step.turn + 1 if is_subtask else 0, said))
            by_step[step] = said[-1]
        elif asker := next((s for s in step.sources if isinstance(s, ModelCall) and s in by_step), None):
            by_step[asker].actions.append(Action(step, outcomes(run)[step]))
    return said


@per_run
def agent_messages(run: Run) -> list[Utterance]:
    return [said for said in dialogue(run) if not said.from_user]


@per_run
def work_done(run: Run) -> list[tuple[Utterance, Action]]:
    """Each tool call that reached outside the team, with the message that asked for it."""
    return [(said, action) for said in dialogue(run) for action in said.work]


@per_run
def task(run: Run) -> Passage:
    return Passage(run.question)


@per_run
def user_spoke(run: Run) -> bool:
    """Whether the user said more after the task, and so may have changed it."""
    return any(said.from_user for said in dialogue(run)[1:])


@per_run
def duties(run: Run) -> dict[str, Passage]:
    """Each agent's instructions."""
    return {name: Passage(agent.instructions) for name, agent in run.agents.items()}


@per_run
def checkers(run: Run) -> frozenset[str]:
    """The agents whose job is to check the work of others."""
    return frozenset(
        name
        for name, agent in run.agents.items()
        if agent.role == "reviewer"
        or not _CHECKING_NAMES.isdisjoint(name_words(name))
        or _CHECKING_DUTY.search(Passage(agent.instructions[:40]))
    )


@per_run
def executors(run: Run) -> frozenset[str]:
    """The speakers that are programs: they run the code in the message before, and report its output."""
    reports = Counter(
        said.agent
        for said in agent_messages(run)
        if "code" in said.raw[:100] and _EXECUTION.search(said.raw, 0, 100)
    )
    spoken = Counter(said.agent for said in agent_messages(run))
    return frozenset(agent for agent, count in reports.items() if 2 * count > spoken[agent])


@per_run
def closing(run: Run) -> Utterance | None:
    """The last message in which an agent says anything of substance."""
    spoken = (said for said in reversed(agent_messages(run)) if len(said.raw.strip()) > 12)
    return next((said for said in spoken if said.agent not in executors(run)), None)


def quote_task(run: Run, part: Passage | None = None, label: str = "task") -> Evidence:
    """The task has no span of its own, so it is cited where it was first read."""
    return Evidence.of(run.steps[0], (part or task(run)).raw, label)


def quote_result(action: Action, part: Passage | None = None) -> Evidence:
    text = part.raw if part else action.outcome.line or action.call.text
    return Evidence.of(action.call, text, f"result of {action.call.name}")


def quote_call(action: Action, mark: str = "") -> Evidence:
    call = action.call
    return Evidence.of(
        call, call.arguments if call.arguments.strip("{} ") else call.name, f"call of {call.name}", mark
    )


def heard(run: Run, listener: Utterance, speaker: Utterance) -> bool:
    """Whether the speaker's words had reached the listener. Agents in a trace may work side by side."""
    if run.is_transcript:
        return True
    sources = listener.step.sources
    return speaker.step in sources or any(
        speaker.step in s.sources for s in sources if isinstance(s, ToolCall)
    )


@per_run
def listed_items(run: Run) -> list[tuple[str, frozenset[str]]]:
    """The things in the task's first list of three or more, each with the terms that only it has."""
    listed = _LIST.search(run.question) if len(run.question) <= 600 else None
    items = [Passage(item) for item in re.split(r",? and |, ", listed[0])] if listed else []
    common = frozenset.intersection(*(item.terms for item in items)) if items else frozenset()
    return [(item.raw, item.terms - common) for item in items if item.terms - common]
