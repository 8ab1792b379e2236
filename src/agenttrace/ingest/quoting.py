"""Recognises one agent's words inside another's prompt."""

import re
from collections import deque
from dataclasses import dataclass

from agenttrace.ingest.values import strings, structured
from agenttrace.model.run import Turn
from agenttrace.model.steps import Message, ModelCall, Step

_PROBE_CHARS = 64
_SHORT_CHARS = 12
_DISTINCTIVE_BYTES = 24
_MOST_FRAGMENTS = 48
_LIST_ITEM = re.compile(r"^(?:[-*]|\d{1,2}[.)、]) *(\S.*)", re.MULTILINE)
# Bounds the work for each prompt. Whole messages are recognised however old they are.
_MOST_UNREAD = 256
_MOST_RECENT = 16


@dataclass(slots=True, eq=False)
class Utterance:
    turn: Turn
    step: Step
    text: str
    probes: list[str]
    """Stretches of the text that would not appear elsewhere by chance."""

    parts: list[str]
    """Its strings where it is JSON, and otherwise the items of its lists."""

    def part_in(self, message: Message) -> str:
        """The part of a plan that one worker was given."""
        heard = message.text.strip()
        if self.text in heard:
            return self.text
        if heard in self.text:
            return heard
        return "\n".join(part for part in self.parts if _is_distinctive(part) and part in heard) or self.text

    def found_in(self, message: Message) -> bool:
        if self.probes:
            heard = message.text.strip()
            is_part = heard in self.text and _is_distinctive(heard) and heard not in self.turn.brief
            return is_part or any(probe in heard for probe in self.probes)
        if len(self.text) >= _SHORT_CHARS or message.role == "system" or self.text not in message.text:
            return False
        alone = re.compile(rf"(?<![\w.]){re.escape(self.text)}(?!\w|\.\d)")
        return len(alone.findall(message.text)) > len(alone.findall(self.turn.brief))


def utterance(turn: Turn, step: Step, text: str) -> Utterance:
    text = text.strip()
    parsed = structured(text.removeprefix("```json").strip("`\n "))
    fragments = strings(parsed)[:_MOST_FRAGMENTS] if isinstance(parsed, dict | list) else []
    parts = fragments or _LIST_ITEM.findall(text)[:_MOST_FRAGMENTS]
    probes = [part[:_PROBE_CHARS] for part in parts if _is_distinctive(part)]
    if len(text) >= _SHORT_CHARS:
        probes += [text[:_PROBE_CHARS], text[-_PROBE_CHARS:]]
        if len(longest := max(text.splitlines(), key=len)) >= _PROBE_CHARS:
            probes.append(longest[:_PROBE_CHARS])
        # A reply is often passed on without a label such as "Final Answer:".
        if _is_distinctive(unlabelled := text[-_PROBE_CHARS:].partition(": ")[2]):
            probes.append(unlabelled)
    # Words that the sender only repeated from its own brief may have reached the reader another way.
    probes = [probe for probe in dict.fromkeys(probes) if probe not in turn.brief]
    return Utterance(turn, step, text, probes, parts)


def _is_distinctive(text: str) -> bool:
    # Counted in bytes, since a Chinese character says as much as several letters.
    return len(text[:_DISTINCTIVE_BYTES].encode()) >= _DISTINCTIVE_BYTES


class Said:
    """All that the agents have said so far."""

    def __init__(self) -> None:
        self._unread: deque[Utterance] = deque(maxlen=_MOST_UNREAD)
        self._recent: deque[Utterance] = deque(maxlen=_MOST_RECENT)
        self._by_text: dict[str, Utterance] = {}
        self._by_ending: dict[int, dict[str, Utterance]] = {}
        self._carried: dict[int, list[Utterance]] = {}

    def add(self, said: Utterance) -> None:
        if len(self._unread) == _MOST_UNREAD and (oldest := self._unread[0]).probes:
            ending = oldest.text.rpartition("\n")[2][-_PROBE_CHARS:]
            if _is_distinctive(ending):
                self._by_ending.setdefault(len(ending), {})[ending] = oldest
        self._unread.append(said)
        self._recent.append(said)
        if said.probes:
            self._by_text[said.text] = said

    def carried_by(self, message: Message, reader: ModelCall) -> list[Utterance]:
        """The utterances of other turns that a message of the reader's prompt holds."""
        known = self._carried.get(id(message))
        if known is None or (not known and message.role != "system"):
            earlier = dict.fromkeys([*self._unread, *self._recent])
            known = [
                said
                for said in earlier
                if said.turn.index != reader.turn
                and said.step.end_ns <= reader.start_ns
                and said.found_in(message)
            ]
            known = [*self._ending_lines_of(message, reader), *known]
            if not known and (whole := self._by_text.get(message.text.strip())):
                known = [whole] if whole.step.end_ns <= reader.start_ns else []
            self._carried[id(message)] = known
            if known:
                read = set(known)
                self._unread = deque((said for said in self._unread if said not in read), _MOST_UNREAD)
        return [said for said in known if said.turn.index != reader.turn]

    def _ending_lines_of(self, message: Message, reader: ModelCall) -> list[Utterance]:
        """Where hundreds of replies are gathered at once, the older ones are known by how they end."""
        lines = message.text.splitlines() if self._by_ending else ()
        found = (known.get(line[-length:]) for line in lines for length, known in self._by_ending.items())
        return [said for said in found if said and said.step.end_ns <= reader.start_ns]
