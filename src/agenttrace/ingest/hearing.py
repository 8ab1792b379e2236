"""Finds which turn's words showed up in which other turn's prompt."""

from dataclasses import dataclass, field
from typing import NamedTuple

from agenttrace.ingest.quoting import Said, Utterance, utterance
from agenttrace.ingest.turns import Team
from agenttrace.model.run import Run, Turn
from agenttrace.model.steps import Message, ModelCall


class Heard(NamedTuple):
    words: Utterance
    message: Message
    reader: ModelCall


@dataclass(slots=True)
class Hearing:
    between: dict[tuple[Turn, Turn], Heard] = field(default_factory=dict)
    """The first words of a sender that a receiver read."""
    speakers: set[Turn] = field(default_factory=set)
    """The turns that anyone read."""


def follow_text(run: Run, team: Team) -> Hearing:
    """Also adds what each model call read to its `sources`."""
    hearing = Hearing()
    if len(run.turns) < 2:
        return hearing
    said = Said()
    known: set[tuple[Utterance, str]] = set()
    delegating = {turn.parent for turn in run.turns if turn not in team.delegation}
    first_calls = {call for turn in run.turns for call in team.conversation(turn)[:1]}
    for call in run.model_calls:
        turn = run.turns[call.turn]
        for message in call.new_inputs:
            # A tool result may quote the agents, and is still not one of them speaking.
            if not message.text or not (message.role != "tool" or call in first_calls or turn in delegating):
                continue
            for words in said.carried_by(message, call):
                call.sources.append(words.step)
                hearing.speakers.add(words.turn)
                is_news = (words, turn.agent) not in known or words.turn.index == turn.index - 1
                if is_news or message.role == "user":
                    known.add((words, turn.agent))
                    hearing.between.setdefault((words.turn, turn), Heard(words, message, call))
        if call is turn.reply_step and turn.reply:
            said.add(utterance(turn, call, turn.reply))
        elif call.text and turn in delegating:
            said.add(utterance(turn, call, call.text))
    return hearing
