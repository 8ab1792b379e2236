"""A search tool over a task's context, for workers that are not shown it."""

import math
import re
from collections import Counter

import agenttrace
from agenttrace.lab.model import Tool

RESULTS = 4
WORD = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+")
"""Chinese is written without spaces, so each of its characters counts as a word."""
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")


def passages(context: str) -> list[str]:
    """Its lines or, if it is all one line, its sentences."""
    lines = context.strip().splitlines()
    return [
        part.strip() for part in (_SENTENCE_END.split(lines[0]) if len(lines) == 1 else lines) if part.strip()
    ]


def search_tool(context: str) -> Tool:
    texts = passages(context)
    words = [set(WORD.findall(text.casefold())) for text in texts]
    spread = Counter(word for held in words for word in held)

    @agenttrace.tool
    def search(query: str) -> str:
        """Search the documents by keyword, and return the best passages with their numbers."""
        wanted = set(WORD.findall(query.casefold()))
        scores = [
            math.fsum(math.log(1 + len(texts) / spread[word]) for word in wanted & held) for held in words
        ]
        best = sorted(
            (index for index, score in enumerate(scores) if score), key=lambda index: -scores[index]
        )
        return "\n".join(f"[{index + 1}] {texts[index]}" for index in best[:RESULTS]) or "No passage matches."

    return search
