"""The evidence that is sent: a run as redacted JSON lines, in parts that fit the judge's context."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from agenttrace.analyzers.budget import estimate_tokens
from agenttrace.model.run import Run
from agenttrace.model.steps import ModelCall, Step, ToolCall, UserMessage
from agenttrace.redaction import Redactor

FIELD_CHARS = 6000
SOURCES_SHOWN = 12
OVERLAP_LINES = 2
_PLACEHOLDER = re.compile(r"\[([a-z_-]{1,20}):[0-9a-f]{12}\]")
# Some servers read a chat template's markers, such as <|im_start|> or [INST], even inside a message.
_MARKER_OPENING = re.compile(r"<(?=[|｜/a-zA-Z])|\[(?=/?[A-Z_]{3,20}\])")


@dataclass(slots=True)
class Entry:
    """One line of the record."""

    id: str
    step: Step | None
    """Where a quote from it is shown."""
    texts: dict[str, str]
    """As the trace has them. Quotes are checked against these."""
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class Part:
    entries: dict[str, Entry]
    text: str


class Packet:
    def __init__(self, run: Run, redactor: Redactor) -> None:
        self._frame = list(_frame(run))
        self._steps = list(_steps(run))
        numbers: dict[str, str] = {}

        # Placeholders differ from process to process. Numbering them lets the cache know the run again.
        def number(match: re.Match[str]) -> str:
            return numbers.setdefault(match[0], f"[{match[1]}:{len(numbers) + 1}]")

        self._redacted = {
            entry.id: {
                key: _PLACEHOLDER.sub(number, redactor.text(text)) for key, text in entry.texts.items()
            }
            for entry in (*self._frame, *self._steps)
        }

    def parts(self, tokens: int) -> list[Part]:
        """Parts of about `tokens` at most. Each repeats the task, the agents and the answer."""
        frame = [(entry, self._line(entry, tokens // (4 * len(self._frame)))) for entry in self._frame]
        room = max(tokens - sum(estimate_tokens(line) for _, line in frame), tokens // 2)
        groups: list[list[tuple[Entry, str]]] = [[]]
        used = 0
        for entry in self._steps:
            line = self._line(entry, tokens // 6)
            if groups[-1] and used + estimate_tokens(line) > room:
                # A fault often lies between one step and the next, so parts overlap.
                groups.append(groups[-1][-OVERLAP_LINES:])
                used = sum(estimate_tokens(kept) for _, kept in groups[-1])
            groups[-1].append((entry, line))
            used += estimate_tokens(line)
        return [_part([*frame, *group], n, len(groups)) for n, group in enumerate(groups, start=1)]

    def _line(self, entry: Entry, tokens: int) -> str:
        chars = FIELD_CHARS
        while True:
            texts = {key: _shortened(text, chars) for key, text in self._redacted[entry.id].items() if text}
            line = json.dumps({"id": entry.id, **texts, **entry.facts}, ensure_ascii=False)
            line = _MARKER_OPENING.sub(lambda match: f"\\u{ord(match[0]):04x}", line)
            if estimate_tokens(line) <= tokens or chars < 100:
                return line.encode(errors="replace").decode()
            chars = chars * 2 // 3


def _frame(run: Run) -> Iterator[Entry]:
    yield Entry("task", run.steps[0], {"task": run.question})
    first_steps = {step.agent: step for step in reversed(run.steps)}
    for number, agent in enumerate(run.agents.values(), start=1):
        if agent.instructions:
            texts = {"agent": agent.name, "instructions": agent.instructions}
            yield Entry(f"agent{number}", first_steps.get(agent.name), texts)
    if run.answer:
        yield Entry("answer", run.answer_step, {"final_answer": run.answer})


def _steps(run: Run) -> Iterator[Entry]:
    known = {run.question, *(step.text for step in run.steps)}
    for step in run.steps:
        entry = Entry(f"s{step.index}", step, {"agent": step.agent})
        if isinstance(step, UserMessage):
            entry.texts = {"user_said": step.text}
        elif isinstance(step, ToolCall):
            entry.texts |= {"tool": step.name, "arguments": step.arguments, "result": step.text}
        elif isinstance(step, ModelCall):
            new = [m.text for m in step.new_inputs if m.role in ("user", "tool") and m.text not in known]
            known.update(new)
            # A transcript's prompts are only its other messages, which have their own lines.
            received = "" if run.is_transcript else "\n\n".join(new)
            entry.texts |= {"received": received, "thought": step.reasoning, "said": step.text}
            if step.sources:
                entry.facts["saw"] = [f"s{source.index}" for source in step.sources[-SOURCES_SHOWN:]]
            if step.input_gap:
                entry.facts["prompt_incomplete"] = True
        entry.texts["error"] = step.error or ""
        yield entry


def _shortened(text: str, chars: int) -> str:
    return text if len(text) <= chars else f"{text[: chars * 2 // 3]} … {text[-(chars // 3) :]}"


def _part(lines: list[tuple[Entry, str]], number: int, count: int) -> Part:
    body = "\n".join(line for _, line in lines)
    # No text can hold its own hash, so nothing in the record can forge the line that ends it.
    code = hashlib.sha256(body.encode()).hexdigest()[:16]
    scope = f"This is part {number} of {count}; the other steps are judged separately.\n" if count > 1 else ""
    return Part(
        {entry.id: entry for entry, _ in lines},
        f"{scope}BEGIN RECORD {code}\n{body}\nEND RECORD {code}\nJudge this record, and reply in JSON.",
    )
