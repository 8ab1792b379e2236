from collections.abc import Iterator
from itertools import groupby, pairwise

from agenttrace.analyzers.facts.stages import question_of
from agenttrace.analyzers.facts.words import terms
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.coordination._work import asked_of, briefs, changes_things, subtasks
from agenttrace.analyzers.timing import Stretch, timeline
from agenttrace.analyzers.wording import listed
from agenttrace.model.findings import Finding, Waste
from agenttrace.model.run import Run, Turn
from agenttrace.model.steps import Step, ToolCall


@rule("coordination", needs=("clock",))
def serial_work(run: Run, *, min_seconds: float = 5.0, min_share: float = 0.2) -> Outcomes:
    """Subtasks that did not depend on each other were run one after another.

    Work is independent if one model call asked for all of it, or if a later worker saw nothing of the earlier
    ones and its brief uses no word that their replies brought in. All but the longest piece counts as wasted
    time. It is `info`.

    Stays silent on a pipeline that passes results on, on work that calls a tool that changes something, and
    on a worker that is called again.

    Cannot see a dependency through shared files or state, or a rate limit that forces the order.

    Options: running side by side must save at least `min_seconds`, and `min_share` of the run's time.
    """
    if (run.seconds or 0) < min_seconds:
        return
    workers = set(subtasks(run))
    chains = [
        chain
        for stretch in timeline(run).walk()
        if stretch.parts
        for chain in (*_tool_chains(stretch.parts), *_turn_chains(run, stretch.parts, workers))
        if len(chain) > 1
    ]
    spare = [part for chain in chains for part in sorted(chain, key=lambda part: part.seconds)[:-1]]
    saving = sum(part.seconds for part in spare)
    if spare and saving >= max(min_seconds, min_share * (run.seconds or 0)):
        chain = max(chains, key=lambda chain: sum(part.seconds for part in chain))
        second = chain[1]
        brief = briefs(run).get(second.owner) if isinstance(second.owner, Turn) else None
        yield Finding.at(
            (brief and brief.source) or second.steps()[0],
            f"{len(chain)} independent pieces of work ({listed(part.name for part in chain)}) ran one after "
            f"another. Side by side, they could save {saving:,.1f} s of the run's {run.seconds:,.1f} s.",
            fix="Start them together, and wait for all of them.",
            severity="info",
            waste=[Waste(step.span_id, seconds=step.seconds) for p in spare for step in p.critical_path()],
        )


def _tool_chains(parts: list[Stretch]) -> Iterator[list[Stretch]]:
    for asker, group in groupby(parts, key=_asker):
        if asker and len(chain := list(group)) > 1:
            in_series = all(later.follows(earlier) for earlier, later in pairwise(chain))
            if in_series and not any(map(_writes, chain)):
                yield chain


def _asker(part: Stretch) -> Step | None:
    return part.owner.sources[0] if isinstance(part.owner, ToolCall) and part.owner.sources else None


def _turn_chains(run: Run, parts: list[Stretch], workers: set[Turn]) -> Iterator[list[Stretch]]:
    turns = [(part, part.owner) for part in parts if isinstance(part.owner, Turn) and part.owner in workers]
    if len(turns) < 2:
        return
    chain = _Chain(run)
    for part, turn in turns:
        writes = _writes(part)
        if writes or not chain.accepts(part, turn):
            yield chain.parts
            chain = _Chain(run)
        if not writes:
            chain.add(part, turn)
    yield chain.parts


class _Chain:
    """Workers' turns that ran in series, none of which needed an earlier one."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.parts: list[Stretch] = []
        self._turns: set[int] = set()
        self._agents: set[str] = set()
        self._asker: Step | None = None
        self._unread: list[Turn] = []
        self._known: set[str] = set()
        self._learnt: set[str] = set()

    def add(self, part: Stretch, turn: Turn) -> None:
        self._asker = self._asker if self.parts else self._asker_of(turn)
        self.parts.append(part)
        self._turns.add(turn.index)
        self._agents.add(turn.agent)
        self._unread.append(turn)

    def accepts(self, part: Stretch, turn: Turn) -> bool:
        if not self.parts or not part.follows(self.parts[-1]):
            return False
        if any(source.turn in self._turns for step in turn.steps for source in step.sources):
            return False
        if self._asker and self._asker is self._asker_of(turn):
            return True
        self._read_replies()
        asked = terms(asked_of(self._run, turn))
        return bool(asked and self._learnt) and turn.agent not in self._agents and not asked & self._learnt

    def _read_replies(self) -> None:
        """Note the words that the replies brought in. This is slow, so it waits until they are needed."""
        for turn in self._unread:
            self._known |= question_of(self._run).terms | terms(asked_of(self._run, turn))
            self._learnt |= terms(turn.reply) - self._known
        self._unread.clear()

    def _asker_of(self, turn: Turn) -> Step | None:
        brief = briefs(self._run).get(turn)
        source = brief.source if brief else None
        return source.sources[0] if isinstance(source, ToolCall) and source.sources else source


def _writes(part: Stretch) -> bool:
    return any(isinstance(step, ToolCall) and changes_things(step) for step in part.steps())
