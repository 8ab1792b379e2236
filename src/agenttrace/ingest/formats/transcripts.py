"""Chat transcripts: a list of messages, or an object that holds one."""

from typing import Any

from agenttrace.ingest.formats.fields import plain
from agenttrace.ingest.formats.reading import Reading, Record
from agenttrace.ingest.values import first, text, word
from agenttrace.model.spans import Transcript


def is_messages(value: Any) -> bool:
    return isinstance(value, list) and any(map(_is_message, value[:3]))


def read_object(record: Record, reading: Reading) -> None:
    listed = record.get("messages") or record.get("history")
    if not (isinstance(listed, list) and any(map(_is_message, listed))):
        raise ValueError("the transcript has no messages with a role and content")
    # A stand-in keeps the later messages at their step numbers.
    messages = [plain(item) if isinstance(item, dict) else {"role": "system"} for item in listed]
    for step, item in enumerate(listed):
        if not isinstance(item, dict):
            reading.skip(f"step {step} of the transcript is not a message")
    question = text(plain(record.get("question"))) or None
    instructions = _instructions(plain(record.get("agents") or record.get("system_prompt")), messages)
    reading.found.transcripts.append(Transcript(messages, question, instructions, reading.source))


def read_lone_message(record: Record, reading: Reading) -> None:
    reading.messages.append(plain(record))


def _is_message(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and ("role" in value or "name" in value)
        and not value.keys().isdisjoint(("content", "parts", "tool_calls"))
    )


def _instructions(agents: Any, messages: list[Record]) -> dict[str, str]:
    if isinstance(agents, dict):
        return {name: text(instructions) for name, instructions in agents.items()}
    if isinstance(agents, str):
        speakers = (
            word(message, "name", "role") for message in messages if message.get("role") == "assistant"
        )
        return {name: agents for name in speakers if name}
    listed = [{"name": a} if isinstance(a, str) else a for a in agents] if isinstance(agents, list) else []
    return {
        name: text(first(agent, "instructions", "system_prompt", "system_message"))
        for agent in listed
        if isinstance(agent, dict) and (name := word(agent, "name"))
    }
