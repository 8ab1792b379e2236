from agenttrace.analyzers.facts.reading import Mention, Reading
from agenttrace.analyzers.facts.stages import question_of, read
from agenttrace.analyzers.facts.values import same_value
from agenttrace.analyzers.facts.words import terms, wordy
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.coordination._work import (
    REDUNDANT_SHAPES,
    VALUES_COMPARED,
    briefs,
    own_part,
    same_kind,
    saw,
    subtasks,
    work_calls,
)
from agenttrace.model.findings import Finding
from agenttrace.model.run import Run, Turn

TURNS_BACK = 4


@rule("coordination", needs=("content",))
def context_pollution(run: Run) -> Outcomes:
    """A worker gave another subtask's result as the answer to its own.

    An earlier worker's reply was in its prompt, and it stated that reply's value in the same terms, but about
    its own subject. It is a warning where its own tools gave a different value of the same kind, which it
    did not report, and otherwise `info`.

    Stays silent on a worker that builds on an earlier result or names where it came from, and on a value
    that its own tools or the user's request also gave.

    Cannot see borrowed prose, or a result from more than four subtasks back. A lead that mixes up its
    workers' results is `handoff-distortion`.
    """
    if run.shape in REDUNDANT_SHAPES:
        return
    turns = [turn for turn in subtasks(run) if turn.reply and turn.reply_step]
    reported = set()
    for position, turn in enumerate(turns):
        for other in turns[max(position - TURNS_BACK, 0) : position]:
            if turn.agent not in reported and saw(turn, other) and (finding := _borrowed(run, turn, other)):
                reported.add(turn.agent)
                yield finding


def _borrowed(run: Run, turn: Turn, other: Turn) -> Finding | None:
    asked, asked_before = _request(run, turn, other), _request(run, other, turn)
    if not asked or not asked_before:
        return None
    ours, theirs = _reply(run, turn), _reply(run, other)
    if not 0 < len(ours.values) <= VALUES_COMPARED or not 0 < len(theirs.values) <= VALUES_COMPARED:
        return None
    shared = [v for v in ours.values if v.is_specific and not v.is_year and theirs.holds(v)]
    for said in (mention for mention in (ours.mentions if shared else ()) if mention.value in shared):
        source = next((m for m in theirs.mentions if same_value(said.value, m.value)), None)
        if source is None or not _changes_subject(said, source, asked, asked_before):
            continue
        results = [read(run, call.text, call, "its own tool result") for call in work_calls(turn)]
        if any(text.holds(said.value) for text in (*results, question_of(run))):
            continue
        rivals = [m for text in results for m in text.mentions if _could_answer(m, said)]
        if any(ours.holds(rival.value) for rival in rivals):
            continue
        found = f" Its own tools gave {rivals[0].value.text}." if rivals else ""
        return Finding.at(
            ours.step,
            f"{turn.agent} answered with {said.value.text}, which was the result of another subtask, "
            f"from {other.agent}.{found}",
            fix="Give each worker only what its own subtask needs, and label each earlier result.",
            severity="warning" if rivals else "info",
            fact=said.value.text,
            evidence=[mention.evidence() for mention in (source, said, *rivals[:1])],
        )
    return None


def _reply(run: Run, turn: Turn) -> Reading:
    return read(run, turn.reply, turn.reply_step or turn.steps[-1], f"reply of {turn.agent}")


def _request(run: Run, turn: Turn, other: Turn) -> str:
    """The words that say what a turn was about, without those that it shares with the other."""
    if calls := work_calls(turn):
        return " ".join(call.arguments for call in calls)
    if run.is_transcript and turn not in briefs(run):
        return ""
    return own_part(run, turn).replace(other.reply, "")


def _changes_subject(said: Mention, source: Mention, asked: str, asked_before: str) -> bool:
    """Whether two sentences say the same thing, each about a subject that is only its own subtask's."""
    ours, theirs = terms(asked) - terms(asked_before), terms(asked_before) - terms(asked)
    new, old = wordy(said.statement.terms), wordy(source.statement.terms)
    predicate = (new & old) - terms(said.value.text)
    alike = len(predicate) >= max(1, len(new - old - ours), len(old - new - theirs))
    # Another word for the same thing is no new subject, so the rest of the sentence must match closely.
    reworded = len(new ^ old) > max(len(predicate), 4)
    stands_apart = (new & ours) - source.reading.terms and (old & theirs) - said.reading.terms
    return alike and not reworded and bool(stands_apart)


def _could_answer(found: Mention, said: Mention) -> bool:
    plain = found.value.kind == "number" and not found.value.is_year and said.value.amount is not None
    comparable = same_kind(found.value, said.value) or plain
    return comparable and found.value.is_specific and bool(found.context & said.statement.terms)
