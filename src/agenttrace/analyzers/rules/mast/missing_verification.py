import re
from collections.abc import Iterator
from itertools import takewhile

from agenttrace.analyzers.discourse.actions import Action
from agenttrace.analyzers.discourse.acts import ADMITS_TROUBLE, APPROVES, DECLARES_DONE, verdict
from agenttrace.analyzers.discourse.dialogue import (
    REACH,
    Utterance,
    agent_messages,
    checkers,
    closing,
    duties,
    listed_items,
    quote_call,
    quote_result,
    quote_task,
    task,
    work_done,
)
from agenttrace.analyzers.discourse.sourcing import unsourced_answer
from agenttrace.analyzers.discourse.text import Cue, stems
from agenttrace.analyzers.facts.appeals import made_up_at
from agenttrace.analyzers.facts.words import share
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Evidence, Finding
from agenttrace.model.run import Run, per_run

_ON_TRUST = Cue(
    r"(?:seems?|sounds?|looks?) (?:\w+ly )?(?:reasonable|plausible|reliable|sensible|about right)"
    r"|sounds (?:right|good|fine)|good enough|enough (?:to|for) (?:convince|me)"
    r"|(?:is|that's) (?:enough|sufficient)|should (?:be fine|work|be ok\w*|fix it|do it)"
    r"|no need to (?:re-?)?(?:run|test|check|verify|open|look|try)|i (?:trust|assume)"
    r"|(?:take|taking) (?:\w+ ){1,2}word|at a glance|skimm\w+|(?:skip|skipping|without) (?:the "
    r"|re-?)?(?:test|run|check|verif|full|open)\w*|(?:did|have|will)(?: not|n't) (?:re-?)?(?:run|test|check"
    r"|open)\w*|(?:rest|others|remaining \w+) (?:\w+ ){0,3}(?:probably|presumably|should|likely|will|must"
    r"|the same)|probably (?:fine|right|correct)",
    "应该没(?:有)?问题|看起来|不用再?(?:测|跑|核|检查)|无需再?(?:测|验证)|没有(?:运行|跑)",
)
_SHALLOW = re.compile(
    r"py_compile|compileall|syntax|(?<![a-z])lint|flake8|ruff |tsc |node --check|bash -n|file_exists"
    r"|(?:list|count)_(?:files|dir)|file_(?:info|size|count)|test -[ef] |\bls |\bstat\b"
)
_FORM_ONLY = Cue(
    r"exists?|is (?:there|present)|compiles|loads|parses|syntax|well.formed|formatt\w+", "存在|能打开|格式"
)
_SUBSTANCE = Cue(r"match\w*|agrees?|tests?|correct(?:ly)?|expected|each|every|all", "一致|测试|全部")
_VERIFIES = Cue(r"verif\w+|validate", "验证|验收")
_WANTS_ALL = Cue(
    r"all|each|every|the (?:[3-9]|\d\d+|three|four|five|six|seven|eight|nine|ten)", "所有|每|全部"
)
_SAMPLES = Cue(r"the first|spot.check\w*|one of|at random", "第一[个条份]|抽查")
_TESTING = re.compile(r"(?<![a-z])(?:pytest|unittest|tests?|jest|rspec)(?![a-z])")
_NOTHING_RAN = re.compile(
    r"collected 0 items|no tests (?:ran|found|were run)|ran 0 tests|\b0 (?:tests? )?passed", re.IGNORECASE
)
_MUST_TEST = Cue(r"run(?:ning)? (?:\w+ ){0,2}tests?", "运行测试")
_READS = Cue(r"(?<=^\n)(?:review|read)")
_MUST_RUN = Cue(
    r"run(?:ning)?|execute|test|recompute|compare|against|works?|behaves?|source|query|independent\w*",
    "运行|测试|对照",
)
_WANTS_CHECK = Cue(
    r"(?:make sure|verify|confirm|check) (?:\w+ ){0,5}(?:works?|pass(?:es)?|runs?|can be \w+"
    r"|(?:is|are) healthy)|(?:and|then) (?:verify|test|validate|make sure|(?:confirm|check) (?:that|it|they))"
    r"|test (?:it|that)",
    "(?:确保|确认|验证).{0,12}(?:能|通过|正常|可用)|并(?:验证|测试)",
)
_CLAIMS_CHECK = Cue(
    r"(?:i|we)(?: have|'ve)? (?:ran|run|re-?ran|tested|executed) (?:the|all|it)"
    r"|(?:all|the) (?:\w+ )?tests (?:now |still )?pass(?:ed)?"
)
_CODE_FILE = re.compile(r"\.(?:py|js|ts|tsx|go|rs|java|rb|c|cpp|sql|sh)\b")
_BUILDING = frozenset({"edit", "create", "release"})
_WRITING = stems("edit write patch commit refactor replace")

Gaps = Iterator[tuple[Utterance, str, list[Evidence]]]


@rule("mast", mast="3.2", needs=("content", "complete"))
def missing_verification(run: Run) -> Outcomes:
    """Work was passed as good without the check that it called for.

    Finds an approval given on trust, on a syntax check alone, on one part of many, on a test run in which
    nothing ran, or by a checker that was told to run things and ran nothing. Finds code changed after the
    last test run, or taken on trust, and then called done, and tests said to pass that were never run.
    Finds an answer given from memory, after the agent's own plan said to look the facts up, after it noted
    that it could not find them, or after every attempt had failed. That is `info` where
    `unsupported-claim` reports the same answer.

    Stays silent on a review that only needs reading, and on an answer which says that it is unverified.

    Cannot see checks that leave no tool call in the trace, or judge whether the tests cover the change.
    """
    for check in (_weak_approvals, _untested_change):
        for said, how, evidence in check(run):
            yield Finding.at(
                said.step,
                f"{said.agent} {how}.",
                fix="Accept a result only with the output of a check that ran after the last change.",
                evidence=dict.fromkeys(evidence),
            )
            return
    if gap := unsourced_answer(run):
        step = gap.said.step
        yield Finding.at(
            step,
            f"{step.agent} {gap.how}.",
            fix=f"Have {step.agent} look the facts up, or say that its answer is unverified.",
            severity="info" if step in made_up_at(run) else "warning",
            evidence=dict.fromkeys(gap.evidence),
        )


def _weak_approvals(run: Run) -> Gaps:
    own_work: dict[str, list[Action]] = {agent: [] for agent in checkers(run)}
    for said in agent_messages(run) if len(run.agents) > 1 else ():
        if (checks := own_work.get(said.agent)) is None:
            continue
        passing = verdict(said)
        if passing and said.position and (weakness := _weakness(run, said, checks[-REACH:])):
            yield said, f"approved the work {weakness[0]}", [weakness[1], said.quote(passing)]
        checks += said.work


def _weakness(run: Run, said: Utterance, checks: list[Action]) -> tuple[str, Evidence] | None:
    if excuse := _ON_TRUST.first(said):
        return "on trust, without checking all of it", said.quote(excuse)
    if checks and _NOTHING_RAN.search(checks[-1].call.text[-400:]):
        return "on a test run in which no test ran", quote_result(checks[-1])
    duty = duties(run)[said.agent]
    if len(duty.raw) > 600 or _SHALLOW.search(duty.lower):
        return None
    if not any(a.work for a in said.later() if a.agent == said.agent) and (
        unchecked := _unchecked_items(run, said, checks)
    ):
        return f"without checking {unchecked}", quote_call(checks[-1])
    commands = [f"{check.call.name} {check.call.arguments[:300]}".lower() for check in checks]
    if checks and all(_SHALLOW.search(command) and not _TESTING.search(command) for command in commands):
        return "after checking only its form", quote_call(checks[-1])
    if (
        len(checks) == 1
        and _FORM_ONLY.search(said)
        and not _SUBSTANCE.search(said)
        and _MUST_RUN.search(duty)
    ):
        return "after checking only its form", quote_call(checks[-1])
    if (
        len(checks) == 1 == len(checks[0].parameters)
        and _WANTS_ALL.search(task(run))
        and any(map(_SAMPLES.search, (said, *said.earlier(1))))
    ):
        return "after checking only one of its parts", quote_call(checks[0])
    if checks and (order := _MUST_TEST.first(duty)) and not _ran_anything(run):
        return "by reading alone, with no test run", Evidence.of(said.step, order.raw, "instructions")
    latest = next((action for earlier in said.earlier() for action in reversed(earlier.work)), None)
    if latest and latest.checks and not latest.changes and not checks and "independent" not in duty.lower:
        return None  # It may have read a teammate's test run.
    if (
        not checks
        and not said.work
        and work_done(run)
        and not any(value.is_specific for value in said.values)
        and (order := (_MUST_TEST if _READS.search(duty) else _MUST_RUN).first(duty))
    ):
        return "without running any check", Evidence.of(said.step, order.raw, "instructions")
    is_unchecked = not checks and not said.work and latest and latest.changes and latest.has_receipt
    # Prose that stands in the call can be checked by reading it.
    is_unchecked = is_unchecked and latest and all(len(value) < 40 for _, value in latest.parameters)
    if latest and is_unchecked and (_WANTS_CHECK.search(task(run)) or _VERIFIES.search(duty)):
        return "though nothing had been checked since the last change", quote_call(latest)
    return None


def _untested_change(run: Run) -> Gaps:
    """The run's last tool calls change something, and the work is then called good."""
    last, work = closing(run), work_done(run)
    final = takewhile(lambda pair: pair[1].changes, reversed(work))
    author, change = next((pair for pair in final if pair[1].deeds & _BUILDING), (None, None))
    if last is None or author is None or change is None or author is last:
        return
    if _TESTING.search(change.call.text[:400].lower()) or ADMITS_TROUBLE.search(last):
        return
    after = author.later()
    for said in after:
        if claim := _CLAIMS_CHECK.asserted(said):
            how = "said that the tests pass, but none ran after the last change"
            yield said, how, [quote_call(change), said.quote(claim)]
    voucher = _voucher(author, after) or last
    shown = [quote_call(change), voucher.quote()]
    is_called_done = DECLARES_DONE.asserted(last) or APPROVES.asserted(voucher)
    if (
        is_called_done
        and _CODE_FILE.search(change.call.arguments[:200])
        and not _WRITING.isdisjoint(change.words)
    ):
        if excuse := _ON_TRUST.first(voucher):
            yield (
                voucher,
                "took a change to code on trust, and it was never run",
                [quote_call(change), voucher.quote(excuse)],
            )
        for test in (action for _, action in reversed(work) if action.checks and not action.changes):
            how = "called the work done, though the code changed after the last check"
            yield voucher, how, [quote_result(test), *shown]
    # The receipt may itself show what was to be checked.
    cue = _WANTS_CHECK.search(task(run))
    to_check = task(run).after(cue).terms if cue else frozenset()
    is_shown = share(to_check, change.result.terms) > 0.5
    is_unproven = (is_called_done or change.has_receipt) and not last.is_question and not is_shown
    if is_unproven and (wanted := _WANTS_CHECK.first(task(run))) and not any(m.from_user for m in after):
        yield (
            voucher,
            "called the work done without the check that the task asks for",
            [quote_task(run, wanted), *shown],
        )


def _voucher(author: Utterance, after: list[Utterance]) -> Utterance | None:
    """The message that takes the change on trust, or else the first that passes it."""
    trusting = filter(_ON_TRUST.search, (author, *after))
    passing = (m for m in after if APPROVES.asserted(m) or (m.agent == author.agent and len(after) <= 3))
    return next(trusting, None) or next(passing, None)


def _unchecked_items(run: Run, said: Utterance, checks: list[Action]) -> str:
    """The things that the task lists and the checks pass over, where they name some of the others."""
    items = listed_items(run) if checks else []
    if not any(terms & check.arguments.terms for _, terms in items for check in checks):
        return ""
    seen = said.terms.union(*(check.terms | check.result.terms for check in checks))
    return " or ".join(item.rstrip(".") for item, terms in items if terms.isdisjoint(seen))


@per_run
def _ran_anything(run: Run) -> bool:
    return any(action.checks or not (action.only_reads or action.changes) for _, action in work_done(run))
