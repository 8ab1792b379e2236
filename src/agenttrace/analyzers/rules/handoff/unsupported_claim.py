from collections import defaultdict

from agenttrace.analyzers.facts.appeals import Appeal, empty_appeals
from agenttrace.analyzers.facts.claims import Claim, faulty_claims, unread_claims
from agenttrace.analyzers.facts.paths import nearest
from agenttrace.analyzers.facts.stages import Stage, stages
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Evidence, Finding, NotChecked
from agenttrace.model.run import Run


@rule("handoff", needs=("content",))
def unsupported_claim(run: Run) -> Outcomes:
    """An agent states a specific value or citation that has no source in the run.

    No question, instruction, tool result or earlier reply holds the value, and it does not follow from those
    that do. The finding blames the agent that said it first, and names those that repeated it. It also
    reports a bare answer that an agent with tools credits to a source which it never opened.

    Stays silent on derived values, on advice, examples and stated assumptions, on small counts, and in runs
    that use no tools, where the models' own knowledge is the intended source.

    Cannot see an invented statement with no value or name in it. A value that the model rightly knew is
    still reported, since the run does not back it.
    """
    yield from map(NotChecked, unread_claims(run))
    by_stage: dict[Stage, list[Claim]] = defaultdict(list)
    for claim in faulty_claims(run):
        if claim.fault == "unsupported":
            by_stage[claim.stage].append(claim)
    appeals = {appeal.stage: appeal for appeal in empty_appeals(run)}
    for stage in {**by_stage, **appeals}:
        if stage.gap:
            yield NotChecked(stage.gap)
        else:
            yield _empty_appeal(appeals[stage]) if stage in appeals else _finding(run, stage, by_stage[stage])


def _finding(run: Run, stage: Stage, claims: list[Claim]) -> Finding:
    later = [other for other in stages(run) if other.reply.step.index > stage.reply.step.index][-30:]
    said = max((c.said for c in claims), key=lambda m: sum(other.reply.holds(m.value) for other in later))
    repeats = [(other, mark) for other in later if (mark := other.reply.find(said.value))]
    message = f'{stage.agent} stated "{said.value.text}", which nothing in the run supports.'
    if len(claims) > 1:
        others = ", ".join(f'"{c.said.value.text}"' for c in [c for c in claims if c.said is not said][:3])
        message += f" Nor is there a source for {others}."
    if repeats:
        names = ", ".join(dict.fromkeys(other.agent for other, _ in repeats))
        message += f" It was repeated by {names}" + (
            " and is in the answer." if repeats[-1][0].is_final else "."
        )
    source = max(stage.sources, key=lambda s: len(s.terms & said.statement.terms), default=stage.brief)
    evidence: list[Evidence] = [nearest(source, said.statement.terms), said.evidence()]
    return Finding.at(
        stage.reply.step,
        message,
        fix=f'Have {stage.agent} cite the source of each value, and say "not found" where it has none.',
        evidence=evidence + [other.reply.evidence(mark) for other, mark in repeats[-1:]],
        fact=said.value.text,
        receiver=stage.receiver,
    )


def _empty_appeal(appeal: Appeal) -> Finding:
    stage = appeal.stage
    answer = stage.reply.text.strip()
    return Finding.at(
        stage.reply.step,
        f'{stage.agent} answered "{answer}" and credited a source, but nothing that the run read holds it.',
        fix=f'Have {stage.agent} look the fact up before it answers, and say "not found" if it cannot.',
        evidence=[appeal.evidence, stage.reply.evidence(answer)],
        fact=answer,
        receiver=stage.receiver,
    )
