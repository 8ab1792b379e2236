"""The searchable messages: each step's text once, cut to fit the room that the page has."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from markupsafe import escape

from agenttrace.analyzers.budget import thinking_by_call
from agenttrace.model.run import Run
from agenttrace.model.steps import ModelCall, Step, ToolCall
from agenttrace.reports.formatting import clip, duration, money, number
from agenttrace.reports.incident.anchors import Anchors, Target
from agenttrace.reports.quotes import Piece, split
from agenttrace.reports.wording import NAME_CHARS

BLOCK_CHARS = 30_000
MAX_BLOCKS = 24
REPEAT_CHARS = 300
"""A longer text that the page already shows becomes a link to it."""
CONTEXT_CHARS = 80


@dataclass(slots=True)
class Block:
    label: str
    text: str
    same_as: Target | None = None
    pieces: list[Piece | int] = field(default_factory=list)
    """An int stands for that many characters left out."""


@dataclass(slots=True)
class Entry:
    id: str
    number: int | None
    agent: str
    kind: str
    preview: str
    facts: list[str]
    blocks: list[Block]
    tone: str = ""
    flags: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Messages:
    entries: list[Entry]
    steps_left_out: int
    texts_cut: int

    @property
    def filters(self) -> dict[str, list[str]]:
        flags = {flag for entry in self.entries for flag in entry.flags}
        return {"Agent": sorted({entry.agent for entry in self.entries}), "Show": sorted(flags)}


def chosen_steps(run: Run, anchors: Anchors, limit: int) -> list[Step]:
    """Every cited step, then as many from the start and the end of the run as `limit` allows."""
    spare = max(limit - len(anchors.cited), 0)
    if len(run.steps) <= limit:
        return run.steps
    kept = {*anchors.cited, *run.steps[: spare // 2], *run.steps[len(run.steps) - spare // 2 :]}
    return [step for step in run.steps if step in kept]


def messages(
    run: Run,
    steps: Sequence[Step],
    anchors: Anchors,
    tones: Mapping[Step, str],
    critical: set[Step],
    text_bytes: int,
) -> Messages:
    entries = [_entry(run, step, anchors, tones.get(step, ""), step in critical) for step in steps]
    passages = {anchors.of(step).id: quoted for step, quoted in anchors.cited.items()}
    first_seen: dict[str, Target] = {}
    for step, entry in zip(steps, entries, strict=True):
        for block in entry.blocks:
            quoted = any(passage in block.text for passage in passages.get(entry.id, ()))
            if len(block.text) > REPEAT_CHARS and block.text in first_seen and not quoted:
                block.same_as = first_seen[block.text]
            first_seen.setdefault(block.text, anchors.of(step))
    entries += [_other_span(run, span_id, target) for span_id, target in anchors.other_spans.items()]
    own = [(entry, block) for entry in entries for block in entry.blocks if block.same_as is None]
    allowance = _allowance([block.text for _, block in own], text_bytes)
    for entry, block in own:
        block.pieces = _fitted(block.text, passages.get(entry.id, ()), allowance)
    cut = sum(any(isinstance(piece, int) for piece in block.pieces) for _, block in own)
    return Messages(entries, len(run.steps) - len(steps), cut)


def kind(step: Step) -> str:
    if isinstance(step, ToolCall):
        return clip(step.name, NAME_CHARS)
    return "model" if isinstance(step, ModelCall) else "user"


def _entry(run: Run, step: Step, anchors: Anchors, tone: str, critical: bool) -> Entry:
    blocks = [Block(clip(label, NAME_CHARS), text) for label, text in _texts(run, step) if text.strip()]
    if (extra := len(blocks) - MAX_BLOCKS) > 0:
        blocks[1 : extra + 2] = [Block("Left out", f"{extra + 1:,} more messages.")]
    flags = {
        "model calls": isinstance(step, ModelCall),
        "tool calls": isinstance(step, ToolCall),
        "errors": step.error is not None,
        "cited steps": step in anchors.cited,
        "critical path": critical,
    }
    requests = step.tool_requests if isinstance(step, ModelCall) else ()
    calls = ", ".join(f"{request.name}({request.arguments[:200]})" for request in requests)
    facts = list(_facts(run, step))
    return Entry(
        id=anchors.of(step).id,
        number=step.number,
        agent=clip(step.agent, NAME_CHARS),
        kind=kind(step),
        preview=clip((step.error or step.text.strip() or calls)[:1000] or " · ".join(facts[1:]), 140),
        facts=facts,
        blocks=blocks,
        tone=tone,
        flags=[flag for flag, applies in flags.items() if applies],
    )


def _texts(run: Run, step: Step) -> Iterator[tuple[str, str]]:
    if isinstance(step, ModelCall):
        # A transcript's prompts are only its earlier steps.
        for message in step.new_inputs:
            if message.role == "system" or not run.is_transcript:
                yield f"Received as {message.role}", message.text
        yield "Thinking", step.reasoning
        yield "Said", step.text
        for request in step.tool_requests:
            yield f"Called {request.name}", request.arguments or "(no arguments)"
    elif isinstance(step, ToolCall):
        yield "Arguments", step.arguments
        yield "Result", step.text
    else:
        yield "Said", step.text
    yield "Error", step.error or ""


def _facts(run: Run, step: Step) -> Iterator[str]:
    if not run.is_transcript:
        yield f"span {clip(step.span_id, NAME_CHARS)}"
        if not isinstance(step, ToolCall) or step.has_span:
            yield f"{duration(step.seconds)} from +{duration((step.start_ns - run.start_ns) / 1e9)}"
    if not isinstance(step, ModelCall) or run.is_transcript:
        return
    yield clip(step.model or "unknown model", NAME_CHARS)
    yield f"{number(step.usage.input_tokens)} in, {number(step.usage.output_tokens)} out"
    yield "unpriced" if step.cost_usd is None else money(step.cost_usd)
    thinking = thinking_by_call(run)[step]
    asked = thinking.effort if thinking.budget is None else number(thinking.budget)
    if asked or thinking.tokens:
        spent = "unknown" if thinking.tokens is None else f"{number(thinking.tokens)} {thinking.basis}"
        yield f"thinking: {spent}" + (f", {clip(asked, NAME_CHARS)} requested" if asked else "")
    if step.finish_reason == "length":
        yield "cut off at the output limit"
    if step.input_gap:
        yield clip(step.input_gap, 200)


def _other_span(run: Run, span_id: str, target: Target) -> Entry:
    turns = [turn for turn in run.turns if turn.span_id == span_id][:1]
    failures = [failure for failure in run.failures if failure.span_id == span_id][:1]
    texts = [pair for turn in turns for pair in (("Brief", turn.brief), ("Reply", turn.reply))]
    texts += [("Error", failure.message) for failure in failures]
    agents = [*(turn.agent for turn in turns), *(failure.agent for failure in failures)]
    return Entry(
        id=target.id,
        number=None,
        agent=clip(next(filter(None, agents), "no agent"), NAME_CHARS),
        kind="span",
        preview=clip(failures[0].message, 140) if failures else "Not a model call or a tool call.",
        facts=[f"span {clip(span_id, NAME_CHARS)}"],
        blocks=[Block(label, text) for label, text in texts if text],
        tone="error" if failures else "",
        flags=["cited steps"],
    )


def _allowance(texts: Sequence[str], room: int) -> int:
    """The most characters that each text may keep. Short texts leave their share to the long ones."""
    heads = [text[:BLOCK_CHARS] for text in texts]
    size = sum(len(escape(head).encode(errors="replace")) for head in heads)
    lengths = sorted(map(len, heads))
    chars = room * sum(lengths) // max(size, 1)
    for position, length in enumerate(lengths):
        if length > (fair := chars // (len(lengths) - position)):
            return max(fair, CONTEXT_CHARS)
        chars -= length
    return BLOCK_CHARS


def _fitted(text: str, passages: Sequence[str], allowance: int) -> list[Piece | int]:
    """The start and end of `text`, and the passages that findings quote, which are marked."""
    marks = [(at, at + len(passage)) for passage in set(passages) if (at := text.find(passage)) >= 0]
    windows = [(0, allowance * 3 // 4), (len(text) - allowance // 4, len(text))]
    windows += [(start - CONTEXT_CHARS, end + CONTEXT_CHARS) for start, end in marks]
    merged: list[list[int]] = [[0, 0]]
    for start, end in sorted(windows):
        if start - merged[-1][1] < CONTEXT_CHARS:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    pieces: list[Piece | int] = []
    reached = 0
    for start, end in merged:
        if start > reached:
            pieces.append(start - reached)
        pieces += split(text[start:end], [(a - start, b - start) for a, b in marks if start <= a < end])
        reached = end
    return pieces
