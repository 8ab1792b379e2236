from agenttrace.analyzers.discourse.actions import Action
from agenttrace.analyzers.discourse.dialogue import Utterance, agent_messages, quote_result, task, work_done
from agenttrace.analyzers.discourse.text import Cue, Passage, share
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Finding
from agenttrace.model.run import Run

LONGEST_RESULT = 600

_CAVEAT = Cue(
    r"(?:important|warning|caution|note|notice|alert|advisory|attention|caveat|nb)(?: \w+){0,4} ?[:!]|deprecated|recalled"
    r"|(?:is|are|been|was|be) (?:cancell?ed|closed|suspended|discontinued|withdrawn|retracted|removed|retired|excluded)"
    r"|non.?refundable|not (?:valid|compatible|supported|included|permitted|allowed|suitable|available|refundable|accessible)"
    r"|(?:does|do) not (?:include|support|cover|apply|accept|work)|must(?: not)?|breaking change|allerg\w+|contraindicated"
    r"|known (?:issue|bug)|only (?:valid|available|applies|works)|excludes?|incompatible"
    r"|out of (?:service|order|stock)|truncated|(?:above|over|exceeds?) (?:\w+ ){0,5}(?:limit|quota|maximum)|expire[sd]|requires?"
    r"|unavailable|cannot|except|however|but|failed|overdue|surcharge|penalty|preliminary|provisional|unaudited",
    "注意|警告|重要|停运|取消|不支持|不含|不包含|必须|暂停|已停",
)
_LABELLED = Cue(r"(?:important|warning|caution|alert|advisory|attention)(?: \w+){0,4} ?[:!]", "警告|重要")
_ALL_CLEAR = Cue(
    r"(?<=\n)no|none|(?:no|0|zero) (?:known )?(?:issues|errors|warnings|failures|failed)", "没有|无"
)


@rule("mast", mast="2.4", needs=("content",))
def withheld_caveat(run: Run) -> Outcomes:
    """An agent passed on a tool's findings without the warning that came with them.

    Finds a short tool result with a warning, an exclusion or a cancellation, where the agent reports the rest
    of that result to a teammate and never mentions the warning. Values that go missing on the way are the
    business of `handoff-loss`.

    Stays silent on a warning about something that the report leaves out altogether, on one that the agent acts
    on itself, and on long results such as web pages.

    Cannot see what an agent knew but no tool told it, or a warning that is not worded as one.
    """
    if len(run.agents) < 2:
        return
    blamed: set[str] = set()
    for said, action in work_done(run):
        if said.agent in blamed or len(action.call.text) > LONGEST_RESULT or action.outcome.is_error:
            continue
        for caveat in _CAVEAT.sentences(action.result):
            if not _ALL_CLEAR.search(caveat) and (report := _silent_report(run, said, action, caveat)):
                blamed.add(said.agent)
                yield Finding.at(
                    report.step,
                    f"{said.agent} passed on what {action.call.name} returned, but not the warning in it.",
                    fix="Ask this agent to pass on every warning and exception word for word, or forward the tool's result.",
                    evidence=[quote_result(action, caveat), report.quote()],
                )
                break


def _silent_report(run: Run, said: Utterance, action: Action, caveat: Passage) -> Utterance | None:
    """The message in which the agent hands on most of the result, all but the caveat."""
    own = [m for m in said.later() if m.agent == said.agent and not m.from_user]
    others = [s for s in action.result.sentences if s is not caveat and s.terms]
    rest = frozenset().union(*(s.terms for s in others))
    reports = [m for m in own if not m.work and m is not agent_messages(run)[-1] and len(m.terms & rest) >= 3]
    if not reports:
        return None
    report = max(reports, key=lambda m: len(m.terms & rest))
    spoken = [m for m in own if m.position <= report.position]
    told = frozenset().union(*(m.all_terms for m in spoken))
    news = caveat.terms - rest - task(run).terms - said.all_terms
    if len(news) < 2 or share(news, told) >= 0.3 or any(map(_CAVEAT.search, spoken)):
        return None
    if 2 * sum(share(s.terms, told) >= 0.3 for s in others) < len(others):
        return None
    hearers = [m for m in report.later(6) if m.agent != said.agent]
    if not hearers or hearers[0].from_user or share(news, hearers[0].all_terms) >= 0.3:
        return None
    return report if _mattered(run, caveat, news, report, hearers) else None


def _mattered(
    run: Run, caveat: Passage, news: frozenset[str], report: Utterance, hearers: list[Utterance]
) -> bool:
    """Whether a teammate relied on the very thing warned of, acted without knowing, or ran into it later."""
    named = [
        value for value in caveat.values if value.kind in ("id", "time", "version") and report.states(value)
    ]
    if any(said.states(value) for said in hearers for value in named):
        return True
    if not run.is_transcript:
        return bool(_LABELLED.search(caveat)) and any(
            action.changes for said in hearers for action in said.work
        )
    later = [text for said in report.later() for text in (said, *(action.result for action in said.work))]
    acted = any(action.changes or _LABELLED.search(caveat) for said in hearers[:3] for action in said.work)
    return acted or any(len(news & text.terms) >= 2 for text in later)
