"""The judge's reply: its form, and the checks that it must pass before any of it is believed."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from agenttrace.analyzers.judge.packet import Entry, Part
from agenttrace.analyzers.judge.rubric import Rubric
from agenttrace.model.findings import Evidence, Finding, Suspect, excerpt
from agenttrace.model.steps import Step, UserMessage

MIN_QUOTE_CHARS = 8
"""Anything shorter is in most traces by chance, unless it is all that was said."""
MIN_PIECE_CHARS = 3
_GAP = re.compile(r"…|\.{3}|\[[a-z_-]{1,20}:\d{1,6}\]")


class Quote(BaseModel):
    id: str
    text: str


class Claim(BaseModel):
    quotes: list[Quote]
    explanation: str
    fault: str
    step: str
    certain: bool
    fix: str


class Blame(BaseModel):
    quote: str
    why: str
    step: str


class Verdict(BaseModel):
    findings: list[Claim]
    suspect: Blame | None


def response_format(rubrics: Iterable[Rubric]) -> dict[str, Any]:
    """The reply's schema, in the strict form that providers can enforce."""
    schema = Verdict.model_json_schema()
    for shape in (schema, *schema["$defs"].values()):
        shape["additionalProperties"] = False
    schema["$defs"]["Claim"]["properties"]["fault"]["enum"] = [rubric.name for rubric in rubrics]
    return {"type": "json_schema", "json_schema": {"name": "verdict", "strict": True, "schema": schema}}


def read_verdict(reply: str) -> Verdict | None:
    """None if the reply is not one verdict. Thinking, a code fence or a sentence may surround it."""
    if reply.lstrip().startswith("<think>") or not reply.lstrip().startswith(("{", "`")):
        reply = reply.split("</think>", 1)[-1]
    if reply.lstrip().startswith("<think>"):
        return None
    try:
        return Verdict.model_validate_json(reply[reply.find("{") : reply.rfind("}") + 1])
    except ValidationError:
        return None


def verified_finding(claim: Claim, part: Part, rubrics: Mapping[str, Rubric]) -> Finding | None:
    """None unless the fault was asked about, the step exists and every quote is in the trace."""
    step, rubric = _blamed(claim.step, part), rubrics.get(claim.fault)
    if not step or not rubric or not claim.quotes or not claim.explanation.strip():
        return None
    evidence = []
    for quote in claim.quotes:
        # A true quote under the wrong id is shown where it really is.
        entries = filter(None, [part.entries.get(quote.id), *part.entries.values()])
        found = next(filter(None, (_quoted(quote.text, entry, step) for entry in entries)), None)
        if found is None:
            return None
        evidence.append(found)
    return Finding(
        rule=rubric.name,
        mast=rubric.mast,
        origin="judge",
        severity="warning" if claim.certain else "info",
        message=excerpt(claim.explanation),
        fix=excerpt(claim.fix),
        agent=step.agent,
        span_id=step.span_id,
        step=step.number,
        evidence=tuple(dict.fromkeys(evidence)),
    )


def verified_suspect(blame: Blame, part: Part) -> Suspect | None:
    step = _blamed(blame.step, part)
    if not step or not any(_quoted(blame.quote, entry, step) for entry in part.entries.values()):
        return None
    return Suspect(step.agent, step.span_id, step.number, f"The judge says: {excerpt(blame.why)}")


def _blamed(entry_id: str, part: Part) -> Step | None:
    entry = part.entries.get(entry_id)
    is_agents_step = entry and ("said" in entry.texts or "tool" in entry.texts or entry.id == "answer")
    return entry.step if entry and is_agents_step and not isinstance(entry.step, UserMessage) else None


def _quoted(quote: str, entry: Entry, blamed: Step) -> Evidence | None:
    """The trace's own words for a quote, which may differ from them only in white space and marked gaps."""
    pieces = [piece.split() for piece in _GAP.split(quote) if piece.strip()]
    sizes = [len(" ".join(words).encode(errors="replace")) for words in pieces]
    for key, text in entry.texts.items():
        if key in ("agent", "tool") or not pieces:
            continue
        telling = sum(sizes) >= MIN_QUOTE_CHARS and (len(sizes) == 1 or min(sizes) >= MIN_PIECE_CHARS)
        if (telling or quote.strip() == text.strip()) and (found := _in_order(pieces, text)):
            return Evidence.of(entry.step or blamed, "…".join(found), key.replace("_", " "))
    return None


def _in_order(pieces: list[list[str]], text: str) -> list[str] | None:
    found = []
    position = 0
    for words in pieces:
        match = re.compile(r"\s++".join(map(re.escape, words))).search(text, position)
        if match is None:
            return None
        found.append(match[0])
        position = match.end()
    return found
