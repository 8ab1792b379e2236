"""Finds answers that are credited to sources which the agent never opened."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from agenttrace.analyzers.facts.claims import faulty_claims
from agenttrace.analyzers.facts.phrases import NOT_FOUND
from agenttrace.analyzers.facts.reading import Reading
from agenttrace.analyzers.facts.record import record
from agenttrace.analyzers.facts.search import value_of
from agenttrace.analyzers.facts.stages import Stage, read, stages
from agenttrace.analyzers.facts.words import terms
from agenttrace.model.findings import Evidence
from agenttrace.model.run import Run
from agenttrace.model.steps import Step
from agenttrace.patterns import Phrase

_SOURCE = (
    r"(?:records?|database|sources?|literature|documentation|article|paper|report|website|page|archives?"
    r"|census|data"
    r"|research|studies|search(?:es)?|investigation|transcript|listing|filings?)"
)
_APPEAL = Phrase(
    rf"\b(?:according to|based on|from the|as (?:reported|recorded|documented|stated|listed) (?:in|by|on)"
    r"|after (?:\w+ )?(?:review|check|examin|search|consult)\w+)(?: (?!task|question|given|provided"
    rf"|your)\S+){{0,7}}? {_SOURCE}\b"
    rf"|\b{_SOURCE} (?:\w+ )?(?:show|indicate|confirm|reveal|state|suggest)s?\b"
    r"|\bI(?: have|['’]ve)? (?:verified|looked up|searched|consulted|retrieved)\b|\bwell.documented\b"
    r"|\b(?:simulat|assum)\w+ (?:\w+ ){0,4}(?:data|results?|search|returned)\b"
    r"|经查询?|据[一-鿿]{0,8}(?:记载|显示|报道)|(?:资料|记录|数据)显示",
    re.I,
)
_MAX_ANSWER_CHARS = 120


@dataclass(frozen=True, slots=True)
class Appeal:
    stage: Stage
    evidence: Evidence
    """The words in which the agent credits a source."""


def empty_appeals(run: Run) -> Iterator[Appeal]:
    """Bare answers that the agent puts down to a source, where nothing that the run read holds them."""
    for stage in stages(run) if not run.is_transcript else ():
        calls, answer = stage.turn.model_calls, stage.reply.text
        if not calls or len(answer) > _MAX_ANSWER_CHARS or NOT_FOUND.search(answer):
            continue
        words = read(run, calls[-1].text, calls[-1], f"words of {stage.agent}")
        has_tools = calls[-1].request.tools or stage.turn.tool_calls
        if has_tools and (cue := _APPEAL.search(words.text[:5000])) and not _has_source(run, stage):
            yield Appeal(stage, words.evidence(cue[0]))


def _has_source(run: Run, stage: Stage) -> bool:
    informed = [*stage.found, *(other.reply for other in stage.heard if not _gave_up(other.reply))]
    if value := value_of(stage.reply.text):
        # A figure may have been worked out from anything that was read.
        return bool(informed) or (value.is_specific and any(record(run).matches(value, stage.reply.step)))
    wanted = terms(_APPEAL.exact.sub(" ", stage.reply.text))
    if informed and len(wanted) > 4:
        return True  # A sentence may be a paraphrase.
    unheard = wanted.difference(*(other.reply.terms for other in stage.heard))
    return (
        len(record(run).unknown_terms(unheard, stage.reply.step)) < len(wanted) / (2 if informed else 4)
        or not wanted
    )


def _gave_up(reply: Reading) -> bool:
    return bool(NOT_FOUND.search(reply.text[:300]))


def made_up_at(run: Run) -> set[Step]:
    """The steps whose reply is proven to hold a value, or credit a source, that the run does not back."""
    unbacked = [claim.stage for claim in faulty_claims(run) if claim.fault == "unsupported"]
    unbacked += [appeal.stage for appeal in empty_appeals(run)]
    return {stage.reply.step for stage in unbacked if not stage.gap}
