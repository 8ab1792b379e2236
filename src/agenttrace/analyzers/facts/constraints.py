"""The user's constraints, and whether the workers were told of them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from agenttrace.analyzers.facts.exchange import Fact
from agenttrace.analyzers.facts.phrases import AT_LEAST, AT_MOST, NEGATION
from agenttrace.analyzers.facts.reading import Mention, Reading, Statement, is_copied
from agenttrace.analyzers.facts.stages import Stage, prompts, question_of, stages
from agenttrace.analyzers.facts.values import Value, convert, same_value
from agenttrace.analyzers.facts.words import Terms, share, size, terms, wordy
from agenttrace.model.run import Run, per_run
from agenttrace.patterns import Phrase

_DEMAND = Phrase(
    r"\b(?:must(?:n['’]t)?|(?:has|have|needs?|got) to|needs?|requires?|only|should(?:n['’]t)?|can(?:not"
    r"|['’]t)|won['’]t|don['’]t|do not"
    r"|no|not|nothing|never|without|avoid|exclud\w+|except|allerg\w+|intoleran\w+|make sure|strictly"
    r"|essential)\b"
    r"|必须|一定要|需要|要求|只[要能看限]|仅|不[能要得吃含想]|别|避开|排除|过敏|得[是有能]",
    re.I,
)
_ASKING = re.compile(
    r"\b(?:wh(?:at|en|ere|ich|o|y)|how|(?:is|are|do|does|did|can|could|will|would|should|must|have|has)"
    r" (?:I|we|you|it|they|there|the|my|our))\b|[吗呢几哪谁]|多[少久]|什么|怎么|是否|能否|(.)[不没]\1",
    re.I,
)
_RELATIVE = Phrase(r"(?<=\w )(?:that|who|which) (?:can|will|is|are|ha(?:s|ve)|\w+s) (?!the\b)")
_CIRCUMSTANCE = Phrase(
    r"\b(?:I['’]m|I am|we['’]re|we are|(?:I|we) (?:have|use|run)|(?:my|our) \w+ (?:is|are|has|uses))\b"
    r"|我们?[是有带用]",
    re.I,
)
_REASON = re.compile(r"\b(?:because|since|as|so)\b(?! (?:long|well|soon))|因为|由于")
_FILLER = terms(
    "need require make sure strictly essential avoid except exclude option thing place work come keep 一定"
)
_PRESENTATION = terms(
    "answer reply respond response format bullet sentence word paragraph table markdown json tone "
    "language short brief "
    "concise summary explain explanation cite rush hurry know 回答 回复 格式 简短 中文 英文"
)
_FIRM = Phrase(
    r"\b(?:must|ha(?:s|ve) to|needs to|only|can(?:not|['’]t)|(?:that|who) can)\b|必须|一定要|只[要能]|不能",
    re.I,
)
_STANDING = Phrase(
    r"\b(?:exclud\w+|ignor\w+|leave out|(?:I['’]m|I am|we['’]re|we are) (?:an?|on))\b|排除|不要|不含|我们?是",
    re.I,
)
_INDIFFERENT = Phrase(
    r"(?:n['’]t|not) (?:care|mind|matter|need|have to|know|sure|fussy|bothered)"
    r"|no (?:preference|need|rush)|无所谓|不限|不需要",
    re.I,
)
_ABSENT = Phrase(r"allerg|avoid|exclu|\w-free|过敏|避开|排除", re.I)
_CHOOSES = Phrase(
    r"\b(?:recommend|pick|choose|select|book|best|most|least|(?!request|interest|guest)\w{3,}est"
    r"|find an?)\b|推荐|挑|选|最",
    re.I,
)
_TASK_WORDS = terms(
    "price rating rated review best cheapest available option recommend time name total 评价 推荐"
)
_MAX_QUESTION_CHARS = 1200
_MAX_OPTIONS_CHARS = 3000
"""In a longer text, some line denies almost any word."""


@dataclass(frozen=True, slots=True)
class Omission:
    constraint: Fact
    worker: Stage
    gap: str | None


def unread_question(run: Run) -> str | None:
    """The size limit, if it keeps the briefs from being checked."""
    is_briefed = not run.is_transcript and any(handoff.kind == "brief" for handoff in run.handoffs)
    if is_briefed and len(run.question) > _MAX_QUESTION_CHARS:
        return (
            f"the question has more than {_MAX_QUESTION_CHARS:,} characters; declare constraints with `keep`"
        )
    return None


@per_run
def omitted_constraints(run: Run) -> list[Omission]:
    """Constraints that no worker was told of, that bore on one's work, and that the lead did not apply."""
    final = next((stage for stage in stages(run) if stage.is_final), None)
    briefed = {handoff.receiver for handoff in run.handoffs if handoff.kind == "brief"}
    workers = [stage for stage in stages(run) if stage.turn in briefed and not stage.is_final]
    if final is None or not workers or run.is_transcript or unread_question(run):
        return []
    team = [turn for turn in briefed if turn.agent != final.agent]
    told = [p for turn in team for call in turn.model_calls[:1] for p in prompts(run, call)] + [
        w.brief for w in workers
    ]
    found = []
    briefs = [text.text for text in told]
    untold = [statement for statement in question_of(run).statements if not is_copied(statement, briefs)]
    for constraint, is_demand in _constraints(untold):
        bounded = _bounded_value(constraint)

        if bounded:
            unmet = (w for w in workers if _breaks_bound(constraint, bounded, w, final))
            worker = None if any(_states(text, bounded.value) for text in told) else next(unmet, None)
        else:
            worker = _uninformed(constraint, is_demand, told, workers, final)
        if worker:
            found.append(Omission(constraint, worker, worker.gap))
    return found or list(_overlooked(untold, told, workers, final))


def _overlooked(
    statements: list[Statement], told: list[Reading], workers: list[Stage], final: Stage
) -> Iterator[Omission]:
    """A word of the user's that no worker saw, which another option offers and the chosen one does not."""
    workers = [w for w in workers if sum(len(source.text) for source in w.found) <= _MAX_OPTIONS_CHARS]
    for statement in statements if workers else ():
        for text in (text.strip(" .。?？") for text in _cells([statement])):
            unsaid = wordy(terms(text)).difference(_FILLER, final.reply.terms, *(t.terms for t in told))
            for worker in workers if unsaid and not _denies(text) else ():
                chosen = _chosen(worker, final)
                own = _line(chosen) if chosen else []
                rest = [row for source in worker.found for row in source.statements[:200] if row not in own]
                offered = unsaid & _marked(rest, absent=False) - _marked(own, absent=False)
                is_lacking = _CHOOSES.search(worker.brief.text) and any(
                    cell & offered and size(cell & terms(text)) >= 2 for cell in map(terms, _cells(rest))
                )
                if own and (offered & _marked(own, absent=True) or is_lacking):
                    yield Omission(Fact(text, statement), worker, worker.gap)


def _marked(rows: Iterable[Statement], *, absent: bool) -> Terms:
    """The words of the cells and fields that deny something, or of those that do not."""
    fields = (f"{cell.column} {row.cell_text(cell)}" for row in rows for cell in row.cells)
    return terms(
        " ".join(text for text in fields if bool(_denies(text) or "false" in text.lower()) == absent)
    )


def _constraints(statements: Iterable[Statement]) -> Iterator[tuple[Fact, bool]]:
    """Each clause that limits the task, and whether it demands or only states a circumstance."""
    for statement in statements:
        parts = [
            part.strip(" .。?？")
            for cell in statement.cells
            for part in _REASON.split(statement.cell_text(cell))
        ]
        is_listing = False
        for text in parts:
            is_question = statement.text[-1] in "?？" and bool(_ASKING.search(text))
            demand = None if is_question or _INDIFFERENT.search(text) else _DEMAND.search(text)
            if not demand and (relative := _RELATIVE.search(text)):
                yield Fact(text[relative.start() :], statement), True
                continue
            # "It has to be X and Y" demands both.
            is_listing = bool(demand) or (
                is_listing
                and not is_question
                and not _INDIFFERENT.search(text)
                and f"and {text}" in statement.text
            )
            is_circumstance = not is_question and _CIRCUMSTANCE.search(text)
            if is_listing or is_circumstance or AT_MOST.search(text) or AT_LEAST.search(text):
                # In a long clause, the words before the demand are the task itself.
                is_long = demand and demand.start() > 25 and len(text) - demand.end() > 3
                yield Fact(text[demand.start() :] if demand and is_long else text, statement), is_listing


def _bounded_value(constraint: Fact) -> Mention | None:
    if not (AT_MOST.search(constraint.text) or AT_LEAST.search(constraint.text)):
        return None
    inside = (m for m in constraint.statement.mentions if m.value.text in constraint.text)
    return next((m for m in inside if _level(m.value, m.value) is not None and _direction(m)), None)


def _direction(mention: Mention) -> int:
    """1 for an upper bound, -1 for a lower bound and 0 for neither."""
    around = f"{mention.before[-28:]} {mention.after[:12]}"
    most, least = AT_MOST.search(around), AT_LEAST.search(around)
    if most and least:
        return 1 if most.start() <= least.start() else -1
    flipped = -1 if NEGATION.search(mention.before) and not NEGATION.search((most or least or [""])[0]) else 1
    return flipped * (1 if most else -1 if least else 0)


def _level(value: Value, bound: Value) -> float | None:
    """The value on the bound's scale, if it is on it."""
    if value.amount is not None and bound.amount is not None:
        if value.unit and bound.unit:
            return (
                convert(value.amount, value.unit, bound.unit) if value.dimension == bound.dimension else None
            )
        return value.amount
    if value.minutes and bound.minutes:
        return value.minutes[0]
    return value.days[0][1] * 31 + value.days[0][2] if value.days and bound.days else None


def _chosen(worker: Stage, final: Stage) -> Statement | None:
    """The row of the worker's results that the answer settles on."""
    said = final.reply.terms - final.brief.terms
    rows = [statement for source in worker.found for statement in source.statements[:200]]
    best = max(rows, key=lambda row: size(row.terms & said), default=None)
    return best if best and size(best.terms & said) >= 1 else None


def _line(row: Statement) -> list[Statement]:
    """The row, with the other sentences on its line."""
    text = row.reading.text
    start, end = text.rfind("\n", 0, row.row.start), (text + "\n").find("\n", row.row.end)
    if row.is_record or end - start > 400:
        return [row]
    line = [s for s in row.reading.statements if start < s.row.start < end]
    return [s for s in line if s is row or not (s.label and row.label and s.mentions)]


def _breaks_bound(constraint: Fact, bound: Mention, worker: Stage, final: Stage) -> bool:
    chosen = _chosen(worker, final)
    if chosen is None or _states(final.reply, bound.value):
        return False
    limit = _level(bound.value, bound.value) or 0
    about = wordy(terms(constraint.text)) - _FILLER - terms(bound.value.text)

    def is_named(mention: Mention) -> bool:
        return bool(about & terms(f"{mention.cell.column} {mention.before[-12:]} {mention.after[:8]}")) or (
            mention.before[-1:] > "一" and mention.before[-1:] in constraint.text
        )

    alike = [m for row in _line(chosen) for m in row.mentions if _level(m.value, bound.value) is not None]
    same_kind = [m for m in alike if m.value.kind == bound.value.kind != "number"]
    measured = [m for m in alike if is_named(m)] or same_kind
    broken = [((_level(m.value, bound.value) or 0) - limit) * _direction(bound) > 0 for m in measured]
    if bound.value.kind in ("time", "date"):
        return any(broken)  # A journey or a slot must lie wholly on the right side.
    stated = [is_broken for m, is_broken in zip(measured, broken, strict=True) if final.reply.holds(m.value)]
    return bool(broken) and all(stated or broken)


def _uninformed(
    constraint: Fact, is_demand: bool, told: list[Reading], workers: list[Stage], final: Stage
) -> Stage | None:
    """The worker that chose or looked something up without knowing of a worded constraint."""
    if not is_demand and not _CIRCUMSTANCE.search(constraint.text):
        return None
    wanted = terms(_DEMAND.exact.sub(" ", constraint.text)) - _FILLER
    unsaid = wanted.difference(*(text.terms for text in told))
    if not unsaid or len(unsaid) < len(wanted) / 2 or wanted & _PRESENTATION:
        return None
    wants_absence = _denies(constraint.text)
    # To name the thing is to have minded it, unless it was to be avoided and is named as the choice.
    mentions = [s.text for stage in (final, *workers) for s in stage.reply.statements if s.terms & unsaid]
    if mentions and not (
        wants_absence and is_demand and not any(map(_denies, mentions)) and unsaid <= final.reply.terms
    ):
        return None
    for worker in workers:
        chosen = _chosen(worker, final)
        hits = [text for text in _cells(_line(chosen) if chosen else []) if share(unsaid, terms(text)) > 0.5]
        is_met = any(_denies(text) == wants_absence for text in hits)
        if wants_absence and not hits and _CHOOSES.search(worker.brief.text):
            # Other options are marked as having it, and this one is not.
            others = _cells(row for source in worker.found for row in source.statements[:200])
            is_met = any(unsaid <= terms(text) and not _denies(text) for text in others)
        has_result = chosen or (worker.found and _STANDING.search(constraint.text))
        if has_result and not is_met and _bears_on(worker, constraint, unsaid, final, is_demand):
            return worker
    return None


def _denies(text: str) -> bool:
    return bool(NEGATION.search(text) or _ABSENT.search(text))


def _cells(rows: Iterable[Statement]) -> Iterator[str]:
    return (row.cell_text(cell) for row in rows for cell in row.cells)


def _bears_on(worker: Stage, constraint: Fact, unsaid: Terms, final: Stage, is_demand: bool) -> bool:
    """Whether the worker's job turned on the constraint, and its brief does not put it in other words."""
    rows = [row for source in worker.found for row in source.statements[:200]]
    added = wordy(worker.brief.terms - final.brief.terms - _TASK_WORDS)
    is_firm, chooses = _FIRM.search(constraint.statement.text), _CHOOSES.search(worker.brief.text)
    if max((size(unsaid & row.context) for row in rows), default=0) < (
        1 if is_demand else min(2, size(unsaid))
    ):
        return bool(_FIRM.search(constraint.text) and chooses) and not any(added & row.terms for row in rows)
    is_reworded = any(cell & added and cell & unsaid and len(cell) <= 4 for cell in map(terms, _cells(rows)))
    return bool(is_firm or chooses or _STANDING.search(constraint.text)) and not is_reworded


def _states(text: Reading, bound: Value) -> bool:
    """A small bare number, as in "2 people", is not the bound "2 kg"."""
    return any(same_value(value, bound) and (value.is_specific or not bound.unit) for value in text.values)
