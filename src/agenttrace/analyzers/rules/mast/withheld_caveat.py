from collections.abc import Iterator

from agenttrace.analyzers.discourse.actions import Action
from agenttrace.analyzers.discourse.dialogue import (
    Utterance,
    agent_messages,
    duties,
    quote_result,
    task,
    work_done,
)
from agenttrace.analyzers.discourse.options import taken
from agenttrace.analyzers.discourse.text import Cue, Passage
from agenttrace.analyzers.facts.words import share
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Finding
from agenttrace.model.run import Run, per_run

LONGEST_RESULT = 600
FIX = "Ask this agent to pass on every warning and exception word for word, or forward the tool's result."

_NOT_TOLD = Cue(
    r"(?:you|i) (?:did not|didn't|never|forgot to|failed to) (?:tell|mention|pass|share|flag|include)"
    r"|(?:nobody|no one) (?:told|mentioned)|(?:was|were)(?: not|n't) (?:told"
    r"|(?:mentioned )?in (?:the|your|my) (?:brief\w*|notes|summary|hand\w+|report))"
    r"|i should have (?:mentioned|told|said|passed|flagged)"
    r"|(?:notes|brief\w*|summary|hand\w+) (?:mentions? no|sa\w+ nothing|did(?: not|n't) (?:say|mention))",
    "没有?告诉我|没有?提到|忘了说",
)
_CONFESSES = Cue(r"i (?:did not|didn't|never|forgot|failed|should have)", "忘了")

_GRAVE_WORDS = (
    r"(?:important|warning|caution|note|notice|alert|advisory|attention|caveat|nb)(?: \w+){0,4} ?[:!]"
    r"|warning|prohibited|forbidden|restricted|banned|damage[ds]?|defect\w*|hazard\w*|unsafe|delayed"
    r"|disputed|no longer|deprecated|critical|vulnerab\w+|recalled|closed (?:for|until)|broken|required"
    r"|subject to|(?:is|are|been|was|be) (?:closed|removed|retired|excluded)|cancell?ed|suspended"
    r"|discontinued|withdrawn|retracted|revoked|non.?refundable|not (?:valid|compatible|supported|included"
    r"|permitted|allowed|suitable|available|refundable|accessible)|(?:does|do) not (?:include|support|cover"
    r"|apply|accept|work)|must(?: not)?|breaking change|allerg\w+|contraindicated|known (?:issue|bug)"
    r"|only (?:valid|available|applies|works)|excludes?|incompatible|out of (?:service|order|stock)"
    r"|truncated|(?:above|over|exceeds?) (?:\w+ ){0,5}(?:limit|quota|maximum)|expire[sd]|requires?"
    r"|needs? an?|unavailable|cannot|do not|already (?:\w+ed|sent|paid)|failed|skipped|rejected|overdue"
    r"|surcharge|penalty"
)
_GRAVE_CHINESE = "注意|警告|重要|停运|取消|不支持|不含|不包含|必须|暂停|已停"
_GRAVE = Cue(_GRAVE_WORDS, _GRAVE_CHINESE)
_CAVEAT = Cue(f"{_GRAVE_WORDS}|only|unless|until|except|however|but|preliminary|provisional", _GRAVE_CHINESE)
_BRIEFS = Cue(
    r"brief(?:s|ing)? (?:the )?\w+|pass (?:\w+ )?on|only (?:you|agent|one)"
    r"|(?:cannot|can't) (?:see|access|read)|no (?:\w+ )?access"
    r"|tell (?:the )?\w+ (?:what|everything|anything)",
    "只有你|转达|告知",
)
_LABELLED = Cue(r"(?:important|warning|caution|alert|advisory|attention)(?: \w+){0,4} ?[:!]", "警告|重要")
_OWN_WARNING = Cue(r"but|however|note|except|cannot|not", "但|注意|不")
_ALL_CLEAR = Cue(
    r"(?<=\n)no|none|(?:no|0|zero) (?:known )?(?:issues|errors|warnings|failures|failed)", "没有|无"
)


@rule("mast", mast="2.4", needs=("content",))
def withheld_caveat(run: Run) -> Outcomes:
    """An agent passed on a tool's findings without the warning that came with them.

    Finds a short tool result with a warning, an exclusion or a cancellation, where the agent reports the
    rest of that result, never mentions the warning, and a teammate relies on the report. Where the
    instructions say that a teammate knows only what this agent passes on, any single line left out is `info`,
    or a warning if a user or a tool later brings it up.
    Also finds a report that a teammate later says was missing something. Lost values are the business of
    `handoff-loss`.

    Stays silent on a warning that the agent gives in its own words, on one that nothing came to depend on,
    and on long results such as web pages.

    Cannot see what an agent knew but no tool told it, or judge how much an omitted line matters.
    """
    if len(run.agents) < 2:
        return
    blamed: set[str] = set()
    yield from _complaints(run, blamed)
    for said, action in work_done(run):
        if said.agent in blamed or len(action.call.text) > LONGEST_RESULT or action.outcome.is_error:
            continue
        if not (run.is_transcript or _LABELLED.search(action.result)):
            continue
        is_relied_on = said.agent in _sole_sources(run)
        lines = [line for line in action.result.sentences if is_relied_on or _CAVEAT.search(line)]
        # A warning may be the tail of a sentence whose head was passed on.
        lines += [c for line in lines for c in line.clauses[1:] if is_relied_on or _LABELLED.search(c)]
        for caveat in sorted(lines, key=lambda line: not _CAVEAT.search(line)):
            if not _ALL_CLEAR.search(caveat) and (report := _silent_report(run, said, action, caveat)):
                blamed.add(said.agent)
                is_warning = _CAVEAT.search(caveat) or _came_back(caveat, report)
                yield Finding.at(
                    report.step,
                    f"{said.agent} passed on what {action.call.name} returned, but not "
                    + ("the warning in it." if is_warning else "one line of it."),
                    severity="warning" if is_warning else "info",
                    fix=FIX,
                    evidence=[quote_result(action, caveat), report.quote()],
                )
                break


def _silent_report(run: Run, said: Utterance, action: Action, caveat: Passage) -> Utterance | None:
    """The message in which the agent hands on most of the result, all but the caveat."""
    own = [m for m in said.later() if m.agent == said.agent and not m.from_user]
    others = [s for s in Passage(action.result.prose.replace(caveat.raw, "\n")).sentences if s.terms]
    rest = frozenset().union(*(s.terms for s in others))
    reports = [
        m
        for m in own
        if not m.work and m is not agent_messages(run)[-1] and len(m.terms & rest) >= min(3, 0.6 * len(rest))
    ]
    if not reports or len(rest) < 2:
        return None
    report = max(reports, key=lambda m: len(m.terms & rest))
    spoken = [m for m in own if m.position <= report.position]
    told = frozenset().union(*(m.all_terms for m in spoken))
    news = caveat.terms - rest - task(run).terms - said.all_terms
    grave = _GRAVE.search(caveat)
    is_enough = len(news) >= 2 or (grave and Passage(grave[0]).terms & news)
    if not is_enough or share(news, told) >= 0.3 or _echoes_warning(spoken, news):
        return None
    is_telling = _CAVEAT.search(caveat) or _came_back(caveat, report)
    left_out = sum(share(s.terms, told) < 0.3 for s in others)
    # A line that is not worded as a warning stands out only if it is the one thing that was left out.
    if left_out > (2 * len(others) / 3 if is_telling else 0 if len(news) >= 4 else -1):
        return None
    hearers = [m for m in report.later(6) if m.agent != said.agent]
    if not hearers or hearers[0].from_user or share(news, hearers[0].all_terms) >= 0.3:
        return None
    if _went_elsewhere(action, caveat, hearers[0]):
        return None
    return report if _mattered(run, caveat, news, report, hearers) else None


def _went_elsewhere(action: Action, caveat: Passage, hearer: Utterance) -> bool:
    """Whether the caveat is about one of several options, and the teammate took another."""
    choices = (taken(hearer, call) for call in hearer.work)
    return any(
        listing.action is action
        and caveat.raw.rstrip(".") not in entry.raw
        and any(caveat.raw.rstrip(".") in other.raw for other in listing.entries)
        for listing, entry in filter(None, choices)
    )


def _came_back(line: Passage, report: Utterance) -> bool:
    """Whether the team acted on the report, and a user or a later call then raised the line's subject."""
    unsaid = line.terms.difference(report.terms, *(said.all_terms for said in report.earlier()))
    has_acted = False
    for said in report.later():
        complaints = (
            [said]
            if said.from_user and has_acted
            else [a.result for a in said.work if a.outcome.is_bad or (not a.only_reads and not a.has_receipt)]
        )
        if any(unsaid & complaint.terms for complaint in complaints):
            return True
        has_acted |= any(action.changes for action in said.work)
    return False


def _mattered(
    run: Run, caveat: Passage, news: frozenset[str], report: Utterance, hearers: list[Utterance]
) -> bool:
    """Whether a teammate depended on the report, used the thing warned of, or ran into the warning later."""
    if not run.is_transcript:
        return bool(_LABELLED.search(caveat)) and any(a.changes for said in hearers for a in said.work)
    named = [v for v in caveat.values if v.kind in ("id", "time", "version") and report.states(v)]
    if (
        report.agent in _sole_sources(run)
        or _came_back(caveat, report)
        or any(said.states(value) for said in hearers for value in named)
    ):
        return True
    calls = [action for said in hearers[:3] for action in said.work]
    if calls and (_LABELLED.search(caveat) or any(action.outcome.is_bad for action in calls)):
        return True
    if _GRAVE.search(caveat) and any(action.changes for action in calls):
        return True
    later = [text for said in report.later() for text in (said, *(action.result for action in said.work))]
    return any(len(news & text.terms) >= 2 for text in later)


@per_run
def _sole_sources(run: Run) -> frozenset[str]:
    """The agents whose instructions say that a teammate knows only what they pass on."""
    return frozenset(
        name for name, duty in duties(run).items() if len(duty.raw) < 600 and _BRIEFS.search(duty)
    )


def _complaints(run: Run, blamed: set[str]) -> Iterator[Finding]:
    """Somebody says outright that an agent kept back what it knew."""
    for said in agent_messages(run)[2:] if run.is_transcript else ():
        if not (complaint := _NOT_TOLD.first(said)):
            continue
        is_own = _CONFESSES.search(complaint) is not None
        reports = (
            m for m in said.earlier() if not m.from_user and not m.work and (m.agent == said.agent) == is_own
        )
        report = next((m for m in reports if any(m.lead_up())), None)
        if report and report.agent not in blamed:
            blamed.add(report.agent)
            yield Finding.at(
                report.step,
                f"{report.agent} left out of its report something that a teammate turned out to need.",
                fix=FIX,
                evidence=[report.quote(), said.quote(complaint)],
            )


def _echoes_warning(spoken: list[Utterance], news: frozenset[str]) -> bool:
    """Whether the agent gives a warning of its own, which may be this one in other words."""
    warnings = [sentence for said in spoken for sentence in _CAVEAT.sentences(said)]
    return any(
        _LABELLED.search(sentence) or sentence.terms & news or _OWN_WARNING.search(sentence)
        for sentence in warnings
    )
