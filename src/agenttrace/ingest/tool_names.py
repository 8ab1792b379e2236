"""What a tool's name says about it."""

import re
from functools import lru_cache

from agenttrace.ingest.values import mapping, word
from agenttrace.model.steps import ToolCall

ANSWER_TOOLS = {"final_answer", "final_result"}
_TRANSFER = re.compile(r"(?:transfer|hand_?off)(?:_back)?_to_(.+)")


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A name as frameworks spell it in a tool's name."""
    return re.sub(r"\W+", "_", name.casefold()).strip("_")


def same_name(a: str, b: str) -> bool:
    return plain(a) == plain(b)


def names_agent(tool: str, agent: str) -> bool:
    return f"_{plain(agent)}_" in f"_{plain(tool)}_"


def is_transfer(name: str) -> bool:
    return _TRANSFER.fullmatch(plain(name)) is not None


def transfer_target(call: ToolCall) -> str | None:
    """The plain name of whoever a tool call passes control to."""
    match = _TRANSFER.fullmatch(plain(call.name))
    if match and match[1] == "agent":
        return plain(word(mapping(call.arguments), "agent_name", "agent") or "")
    return match and match[1]
