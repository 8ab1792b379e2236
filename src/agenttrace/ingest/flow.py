"""The flow graph: whose words reached whose prompt, by parentage, tool calls, events, links and text."""

import re
from bisect import bisect_left
from collections import defaultdict
from itertools import chain
from typing import Literal

from agenttrace.ingest.conversation import spoken
from agenttrace.ingest.hearing import follow_text
from agenttrace.ingest.nodes import Node
from agenttrace.ingest.roles import role_in_name
from agenttrace.ingest.tool_names import transfer_target
from agenttrace.ingest.turns import Team
from agenttrace.ingest.values import listed, text, word
from agenttrace.model import attributes as ours
from agenttrace.model.run import Handoff, Run, Turn
from agenttrace.model.steps import Message, ModelCall, Step, ToolCall
from agenttrace.patterns import Phrase

_NO_READER = "the receiver's model call was not recorded; instrument its model client"
_BY_REFERENCE = "the handoff points to a file, and the trace does not hold what the file says"
_FILE_REFERENCE = Phrase(
    r"\b(?:saved|written|wrote|stored|uploaded|exported|see|available)\b[^.\n]{0,60}?"
    r"(?:\b(?:s3|gs|file)://|[\w-]\.(?:md|txt|json|jsonl|csv|xlsx|parquet|pdf|docx|html)\b)",
    re.IGNORECASE,
)
_LONGEST_POINTER = 400


def find_handoffs(run: Run, team: Team, nodes: list[Node]) -> list[Handoff]:
    """Also adds the edges between turns to `Step.sources`."""
    flow = _Flow(run, team)
    for turn in run.turns:
        flow.add_delegation(turn)
        flow.add_transfers(turn)
    flow.add_heard()
    flow.add_declared(nodes)
    flow.add_linked(nodes)
    flow.add_unheard()
    for step in run.steps:
        if len(step.sources) > 1:
            step.sources = list(dict.fromkeys(step.sources))
    return sorted(flow.handoffs.values(), key=_arrival)


def _arrival(handoff: Handoff) -> tuple[int, bool, int]:
    is_brief = handoff.kind == "brief"
    return (handoff.receiver.start_ns if is_brief else handoff.sender.end_ns), is_brief, handoff.sender.index


class _Flow:
    def __init__(self, run: Run, team: Team) -> None:
        self.run, self.team = run, team
        self.handoffs: dict[tuple[Turn, Turn], Handoff] = {}
        self.calls = {turn: team.conversation(turn) for turn in run.turns}
        hearing = follow_text(run, team)
        self.heard, self.was_heard = hearing.between, hearing.speakers
        self.results: dict[ModelCall, dict[str | None, list[Message]]] = {}
        self.briefed_by: dict[Turn, Turn] = {}
        self.answered: set[Turn] = set()
        self.addressed: set[Turn] = set()
        self.turns_of: dict[str, list[Turn]] = defaultdict(list)
        for turn in run.turns:
            self.turns_of[turn.agent].append(turn)

    def add_delegation(self, turn: Turn) -> None:
        parent = turn.parent
        if parent is None:
            return
        tool = self.team.delegation.get(turn)
        calls = self.calls[parent]
        before = bisect_left(calls, turn.start_ns, key=lambda call: call.start_ns)
        source: Step | None = (
            tool.sources[0] if tool and tool.sources else calls[before - 1] if before else tool
        )
        words = self.team.scope_of[turn].node.brief
        # Code that runs an agent is not its brief; the arguments of a tool that does are.
        if tool and tool.arguments and (tool.has_span or tool.call_id or not words):
            words = spoken(tool.arguments)
        elif given := self.heard.get((parent, turn)):
            words = given.words.part_in(given.message)
        self._add(parent, turn, "brief", words or turn.brief, source, self._first_call(turn), turn.brief)

        ended = turn.reply_step.end_ns if turn.reply_step else turn.end_ns
        after = bisect_left(calls, max(ended, tool.start_ns if tool else 0), key=lambda call: call.start_ns)
        target = calls[after] if after < len(calls) else None
        heard = self.heard.get((turn, parent))
        if tool is None and heard is None and turn in self.was_heard:
            return
        # With no later call to read it, the reply is what the parent hands on.
        received = None if target else tool.text if tool else turn.reply
        if tool and target and (result := self._result_of(tool, target)):
            received = result.text
        elif heard:
            received, target = heard.message.text, heard.reader
        self._add(turn, parent, "reply", turn.reply, turn.reply_step, target, received)
        if tool and turn.reply_step:
            _link(turn.reply_step, tool)

    def add_transfers(self, turn: Turn) -> None:
        for tool in turn.tool_calls:
            receiver = self._next_turn(tool.delegate, turn) if transfer_target(tool) else None
            if receiver is None or receiver.parent is turn:
                continue
            briefer = self.briefed_by.get(turn)
            reports = turn in self.addressed and turn.reply and _has_worked(turn)
            has_result = reports or (briefer and briefer.agent == receiver.agent)
            note = _note_in(tool) if has_result or tool.call_id else spoken(tool.arguments)
            words = "\n".join(filter(None, (turn.reply, note)))
            kind: Literal["brief", "reply"] = "reply" if has_result else "brief"
            self._add(turn, receiver, kind, words, turn.reply_step or tool, self._first_call(receiver))

    def add_heard(self) -> None:
        for (sender, receiver), (words, message, call) in self.heard.items():
            if (sender, receiver) in self.handoffs or (sender.agent == receiver.agent and not sender.parent):
                continue
            if sender in self.answered:
                # Its lead has the reply, and passed it on or shares its history: context, not a handoff.
                continue
            kind = self._kind(sender, receiver)
            said = words.part_in(message) if kind == "brief" else words.text
            self._add(sender, receiver, kind, said, words.step, call, message.text)

    def _kind(self, sender: Turn, receiver: Turn) -> Literal["brief", "reply"]:
        asker = self.briefed_by.get(sender)
        if _has_worked(sender) or (asker and asker.agent == receiver.agent):
            return "reply"
        role = self.team.scope_of[sender].role or role_in_name(sender.agent)
        is_plan = sender.index == 0 and sender.reply.lstrip("`json\n ")[:1] in ("{", "[")
        if role == "planner" or (role is None and (is_plan or (asker is None and _has_worked(receiver)))):
            return "brief"
        return "reply"

    def add_declared(self, nodes: list[Node]) -> None:
        for node in nodes:
            sender = self.team.turn_of.get(node) if node.span.events else None
            for event in node.span.events if sender else ():
                if sender and event.name == ours.HANDOFF_EVENT:
                    words = text(event.attributes.get(ours.HANDOFF_TEXT))
                    keep = [text(fact) for fact in listed(event.attributes.get(ours.HANDOFF_KEEP))]
                    self._declare(sender, word(event.attributes, ours.HANDOFF_TO), words, keep, event.time_ns)

    def _declare(self, sender: Turn, to: str | None, words: str, keep: list[str], time_ns: int) -> None:
        turns = self.turns_of.get(to or "", [])
        split = bisect_left(turns, time_ns, key=lambda turn: turn.start_ns)
        later = (turns[index] for index in range(split, len(turns)))
        fresh = (turn for turn in later if not words or words in turn.brief)
        unfinished = (turn for turn in turns if turn.end_ns >= time_ns)
        receiver = next((turn for turn in chain(fresh, unfinished) if turn is not sender), None)
        if receiver is None:
            return
        handoff = self.handoffs.get((sender, receiver))
        if handoff is None:
            target = next((call for call in self.calls[receiver] if call.start_ns >= time_ns), None)
            kind = self._kind(sender, receiver)
            handoff = self._add(sender, receiver, kind, words or sender.reply, sender.reply_step, target)
        handoff.text = words or handoff.text
        handoff.keep = (*handoff.keep, *keep)

    def add_linked(self, nodes: list[Node]) -> None:
        if len(self.run.trace_ids) < 2:
            return
        by_key = {node.span.key: node for node in nodes}
        for turn in self.run.turns:
            node: Node | None = self.team.scope_of[turn].node
            while node and not node.span.links:
                node = node.parent
            for link in node.span.links if node and turn not in self.addressed else ():
                sender = self.team.turn_of.get(by_key[link]) if link in by_key else None
                if sender and sender is not turn:
                    kind = self._kind(sender, turn)
                    self._add(sender, turn, kind, sender.reply, sender.reply_step, self._first_call(turn))

    def add_unheard(self) -> None:
        """Join the turns whose words show in no prompt, because they were lost or were never recorded."""
        senders = {sender for sender, _ in self.handoffs}
        top = [turn for turn in self.run.turns if turn.parent is None]
        gathering = {h.receiver for h in self.handoffs.values() if h.kind == "reply"}
        has_content = self.run.has_content
        for position, turn in enumerate(top):
            if turn in senders or turn in self.was_heard:
                continue
            asker = self.briefed_by.get(turn)
            receiver = self._next_turn(asker.agent, turn) if asker else None
            if receiver is None and not has_content:
                after = bisect_left(top, turn.end_ns, lo=position + 1, key=lambda other: other.start_ns)
                receiver = top[after] if after < len(top) else None
            elif receiver is None and (asker or _has_worked(turn)) and top[-1].start_ns >= turn.end_ns:
                role = self.team.scope_of[top[-1]].role or role_in_name(top[-1].agent)
                gathers = top[-1] in gathering or role in ("aggregator", "judge")
                receiver = top[-1] if gathers else None
            if receiver and receiver.agent != turn.agent:
                kind = self._kind(turn, receiver)
                self._add(turn, receiver, kind, turn.reply, turn.reply_step, self._first_call(receiver))

    def _add(
        self,
        sender: Turn,
        receiver: Turn,
        kind: Literal["brief", "reply"],
        words: str,
        source: Step | None,
        target: ModelCall | None,
        received: str | None = None,
    ) -> Handoff:
        if received is None and (heard := self.heard.get((sender, receiver))):
            received = heard.message.text
        if received is None:
            # With no one message to point to, anything new in the prompt may have carried the words.
            fresh = target.new_inputs if target else ()
            received = "\n\n".join(m.text for m in fresh if m.text and m.role != "system")
        gap = target.input_gap if target else None if received else _NO_READER
        if kind == "reply" and len(words) < _LONGEST_POINTER and _FILE_REFERENCE.search(words):
            gap = gap or _BY_REFERENCE
        handoff = Handoff(sender, receiver, kind, words, received, source, target, gap=gap)
        self.handoffs[sender, receiver] = handoff
        self.addressed.add(receiver)
        if kind == "brief":
            self.briefed_by.setdefault(receiver, sender)
        elif (asker := self.briefed_by.get(sender)) and asker.agent == receiver.agent:
            self.answered.add(sender)
        if source and target:
            _link(source, target)
        return handoff

    def _first_call(self, turn: Turn) -> ModelCall | None:
        return next(iter(self.calls[turn]), None)

    def _next_turn(self, agent: str | None, after: Turn) -> Turn | None:
        turns = self.turns_of.get(agent or "", [])
        position = bisect_left(turns, after.index + 1, key=lambda turn: turn.index)
        return turns[position] if position < len(turns) else None

    def _result_of(self, tool: ToolCall, reader: ModelCall) -> Message | None:
        if reader not in self.results:
            self.results[reader] = {}
            for message in reader.new_inputs:
                if message.role == "tool":
                    self.results[reader].setdefault(message.tool_call_id, []).append(message)
        by_id = self.results[reader]
        if tool.call_id and tool.call_id in by_id:
            return by_id[tool.call_id][0]
        only = next(iter(by_id.values())) if len(by_id) == 1 else []
        return only[0] if len(only) == 1 and None in (tool.call_id, only[0].tool_call_id) else None


def _note_in(transfer: ToolCall) -> str:
    """What the model wrote in a transfer's arguments. A span's arguments may hold the framework's state."""
    asked = (r for call in transfer.sources if isinstance(call, ModelCall) for r in call.tool_requests)
    if not any(request.arguments == transfer.arguments for request in asked):
        return ""
    return "\n".join(line for line in spoken(transfer.arguments).split("\n") if line != transfer.delegate)


def _has_worked(turn: Turn) -> bool:
    return any(tool.is_work for tool in turn.tool_calls)


def _link(source: Step, target: Step) -> None:
    if source is not target:
        target.sources.append(source)
