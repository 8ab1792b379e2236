"""Everything that the incident page shows, worked out before any of it is rendered."""

from collections.abc import Sequence
from dataclasses import dataclass

from agenttrace.analyzers.facts import follow, needed_paths
from agenttrace.analyzers.timing import timeline as stretches
from agenttrace.analyzers.waste import total_waste
from agenttrace.analyzers.wording import counted
from agenttrace.model.findings import Evidence, Finding, Suspect
from agenttrace.model.results import FactPath, Hop, RunResult
from agenttrace.model.run import Run
from agenttrace.model.steps import Step
from agenttrace.reports import wording
from agenttrace.reports.flow import Diagram
from agenttrace.reports.incident.anchors import Anchors, Target
from agenttrace.reports.incident.handoffs import flow
from agenttrace.reports.incident.messages import Messages, chosen_steps, messages
from agenttrace.reports.incident.timeline import Timeline, timeline
from agenttrace.reports.quotes import Piece, Quote, quotes
from agenttrace.reports.spending import Spending, spending

MAX_SUSPECTS = 3
MAX_FACTS = 30
MAX_HOPS = 10
# Roughly what one of each adds to the page, besides its message text.
STEP_BYTES, FINDING_BYTES, FACT_BYTES = 1000, 2500, 4000


@dataclass(frozen=True, slots=True)
class Card:
    id: str
    finding: Finding
    target: Target | None
    quotes: list[tuple[Quote, Target]]
    wasted: str


@dataclass(frozen=True, slots=True)
class Stop:
    hop: Hop
    pieces: list[Piece]
    target: Target


@dataclass(frozen=True, slots=True)
class Track:
    path: FactPath
    expected: bool
    doubtful: bool
    """It did not arrive, but no rule is sure enough of the need for it to raise an alarm."""
    stops: list[Stop]
    stops_left_out: int


@dataclass(frozen=True, slots=True)
class Incident:
    prefix: str
    """Starts every id, so that one file can hold many incidents."""
    result: RunResult
    summary: str
    question: str
    answer: str
    expected: FactPath | None
    suspects: list[tuple[Suspect, Target]]
    cards: list[Card]
    flow: Diagram | None
    tracks: list[Track]
    timeline: Timeline
    spending: Spending
    messages: Messages
    left_out: list[str]


def expected_path(run: Run, result: RunResult, expect: str | None) -> FactPath | None:
    """The path of what the reader asked about, or else of the gold answer."""
    return result.gold_path if expect is None else follow(run, expect)


def summary(run: Run, result: RunResult) -> str:
    return wording.what_happened(result, next((f.message for f in run.failures if f.fatal), None))


def incident(run: Run, result: RunResult, expect: str | None, prefix: str, room: int) -> Incident:
    """`room` is about how many bytes the rendered incident may take."""
    anchors = Anchors(run, prefix)
    suspects = [(s, anchors.cite(s.span_id, s.step)) for s in result.suspects[:MAX_SUSPECTS]]
    findings = _chosen_findings(result.findings, room // 8 // FINDING_BYTES)
    cards = [_card(f"{prefix}finding-{n}", finding, anchors) for n, finding in findings]
    expected = expected_path(run, result, expect)
    alarming = {finding.fact for finding in result.alarms}
    paths = _paths(run, expected, alarming)
    shown = paths[: min(max(room // 12 // FACT_BYTES, 3), MAX_FACTS)]
    tracks = [_track(path, path is expected, path.fact in alarming, anchors) for path in shown]

    steps = chosen_steps(run, anchors, room * 3 // 5 // STEP_BYTES)
    tones = {
        step: finding.severity
        for finding in reversed(result.alarms)
        if finding.span_id and (step := anchors.find(finding.span_id, finding.step))
    }
    on_path = set(result.timing.critical_path)
    critical: set[Step] = {step for step in stretches(run).steps() if step.span_id in on_path}
    spent = len(steps) * STEP_BYTES + len(cards) * FINDING_BYTES + len(tracks) * FACT_BYTES
    texts = messages(run, steps, anchors, tones, critical, max(room - spent, 0) * 9 // 10)
    omissions = {
        "finding": len(result.findings) - len(cards),
        "needed fact": len(paths) - len(tracks),
        "step": texts.steps_left_out,
    }
    left_out = [counted(count, noun) for noun, count in omissions.items() if count]
    if texts.texts_cut:
        left_out.append(f"the middle of {counted(texts.texts_cut, 'long message')}")
    return Incident(
        prefix=prefix,
        result=result,
        summary=summary(run, result),
        question=run.question,
        answer=run.answer,
        expected=expected,
        suspects=suspects,
        cards=cards,
        flow=flow(run, result, expected, [(card.finding, card.id) for card in cards]),
        tracks=tracks,
        timeline=timeline(run, steps, anchors, tones, critical),
        spending=spending([result]),
        messages=texts,
        left_out=left_out,
    )


def _chosen_findings(findings: Sequence[Finding], limit: int) -> list[tuple[int, Finding]]:
    """The worst, and the first of every kind, which an audit's overview links to. Each with its position."""
    firsts: dict[tuple[str, bool], int] = {}
    return [
        (position, finding)
        for position, finding in enumerate(findings)
        if firsts.setdefault((finding.rule, finding.is_alarm), position) == position or position < limit
    ]


def _card(card_id: str, finding: Finding, anchors: Anchors) -> Card:
    return Card(
        id=card_id,
        finding=finding,
        target=anchors.cite(finding.span_id, finding.step) if finding.span_id else None,
        quotes=[
            (quote, anchors.cite(quote.evidence.span_id, quote=quote.evidence.quote))
            for quote in quotes(finding.evidence, finding.fact)
        ],
        wasted=wording.wasted(total_waste([finding])),
    )


def _paths(run: Run, expected: FactPath | None, alarming: set[str | None]) -> list[FactPath]:
    others = [path for path in needed_paths(run) if expected is None or path.fact != expected.fact]
    others.sort(key=lambda path: (path.fact not in alarming, path.fate == "delivered"))
    return [expected, *others] if expected else others


def telling_hops(hops: Sequence[Hop]) -> Sequence[Hop]:
    """Where the fact entered, and the last hops, which show where it stopped."""
    return hops if len(hops) <= MAX_HOPS else [hops[0], *hops[1 - MAX_HOPS :]]


def hop_pieces(hop: Hop) -> list[Piece]:
    return quotes([Evidence(hop.span_id, hop.quote, mark=hop.mark)])[0].pieces


def _track(path: FactPath, expected: bool, alarming: bool, anchors: Anchors) -> Track:
    hops = telling_hops(path.hops)
    stops = [Stop(hop, hop_pieces(hop), anchors.cite(hop.span_id, quote=hop.quote)) for hop in hops]
    doubtful = not (expected or alarming or path.fate == "delivered")
    return Track(path, expected, doubtful, stops, len(path.hops) - len(hops))
