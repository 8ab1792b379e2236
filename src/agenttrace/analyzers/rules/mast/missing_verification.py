import re
from collections.abc import Iterator

from agenttrace.analyzers.discourse.actions import Action
from agenttrace.analyzers.discourse.acts import ADMITS_TROUBLE, APPROVES, DECLARES_DONE
from agenttrace.analyzers.discourse.dialogue import (
    Utterance,
    agent_messages,
    checkers,
    closing,
    duties,
    quote_call,
    quote_result,
    quote_task,
    task,
    work_done,
)
from agenttrace.analyzers.discourse.text import Cue, Passage, stems
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.model.findings import Evidence, Finding
from agenttrace.model.run import Run

_ON_TRUST = Cue(
    r"(?:seems?|sounds?|looks?) (?:\w+ly )?(?:reasonable|plausible|reliable|sensible|about right)|good enough|should (?:be fine|work|be ok\w*)"
    r"|no need to (?:re-?)?(?:run|test|check|verify|open|look)|i (?:trust|assume)|(?:take|taking) (?:\w+ ){1,2}word|at a glance|skimm\w+"
    r"|(?:skip|skipping|without) (?:the |re-?)?(?:test|run|check|verif|full|open)\w*|(?:did|have|will)(?: not|n't) (?:re-?)?(?:run|test|check|open)\w*"
    r"|(?:rest|others|remaining \w+) (?:\w+ ){0,3}(?:probably|presumably|should|likely)|probably (?:fine|right|correct)",
    "应该没(?:有)?问题|看起来|不用再?(?:测|跑|核|检查)|无需再?(?:测|验证)|没有(?:运行|跑)",
)
_SHALLOW = re.compile(
    r"py_compile|compileall|syntax|\blint|flake8|ruff |tsc |node --check|bash -n|file_exists|test -[ef] |\bls |\bstat\b"
)
_TESTING = re.compile(r"(?<![a-z])(?:pytest|unittest|tests?|jest|rspec)(?![a-z])")
_NOTHING_RAN = re.compile(
    r"collected 0 items|no tests (?:ran|found|were run)|ran 0 tests|\b0 (?:tests? )?passed", re.IGNORECASE
)
_MUST_RUN = Cue(r"run(?:ning)?|execute|test|recompute|against|works?|behaves?|source|query", "运行|测试|对照")
_WANTS_CHECK = Cue(
    r"make sure|verify|confirm that|check that|test (?:it|that)|double.check", "确保|确认|验证"
)
_CLAIMS_CHECK = Cue(
    r"(?:i|we)(?: have|'ve)? (?:ran|run|re-?ran|tested|executed) (?:the|all|it)|(?:all|the) (?:\w+ )?tests (?:now |still )?pass(?:ed)?"
)
_LOOKUP_STEP = re.compile(
    r"^[ *]{0,4}\d\d?[.)] .{0,120}?\b(?:search|look up|retriev|locat|research|fetch|access|consult|brows|visit|download).*",
    re.MULTILINE | re.IGNORECASE,
)
_CITES = Cue(
    r"according to|based on (?:\w+ ){0,3}(?:sources?|data|records?|figures|literature|research|investigation|search)"
    r"|as (?:reported|found|per|documented|published|recorded)|(?:i|we) have (?:verified|confirmed|found)|sources?|records?"
)
_FOUND_NOTHING = Cue(
    r"(?:unable to|could not|couldn't|cannot|did not|didn't|failed to) (?:\w+ly )?(?:find|retrieve|locate|access|verify|confirm|return"
    r"|obtain|yield|open|read|extract)|(?:not|no [^.]{0,40}) (?:be )?(?:found|available|accessible)|inaccessible|unavailable"
)
_MAKES_DO = Cue(
    r"assum\w+|hypothetic\w+|simulat\w+|plausibl\w+|best (?:guess|estimate)|educated guess|infer\w*|(?:most )?likely|typical\w*"
    r"|(?:my|general|prior|background) knowledge|from memory|i recall|however,? based on"
)
_INPUT_OUTPUT = re.compile(r"\b(?:open|\w*(?:read|load|get|fetch|search|query|connect|request)\w*)\(")
_CODE_FILE = re.compile(r"\.(?:py|js|ts|tsx|go|rs|java|rb|c|cpp|sql|sh)\b")
_WRITING = stems("edit write patch commit refactor replace")

Gaps = Iterator[tuple[Utterance, str, list[Evidence]]]


@rule("mast", mast="3.2", needs=("content", "complete"))
def missing_verification(run: Run) -> Outcomes:
    """Work was passed as good without the check that it called for.

    Finds an approval given on trust, on a syntax check alone, on a test run in which nothing ran, or by a
    checker that was told to run things and ran nothing. Finds code changed after the last test run and then
    called done, tests said to pass that were never run, and an answer given from memory after the agent's own
    plan said to look the facts up.

    Stays silent on a review that only needs reading, and on an answer which says that it is unverified.

    Cannot see checks that leave no tool call in the trace, or judge whether the tests cover the change.
    """
    for check in (_weak_approvals, _untested_change, _skipped_lookup, _answer_without_source):
        for said, how, evidence in check(run):
            yield Finding.at(
                said.step,
                f"{said.agent} {how}.",
                fix="Accept a result only with the output of a check that ran after the last change.",
                evidence=evidence,
            )
            return


def _weak_approvals(run: Run) -> Gaps:
    if len(run.agents) < 2:
        return
    own_work: dict[str, list[Action]] = {}
    for said in agent_messages(run):
        checks = own_work.setdefault(said.agent, [])
        if said.agent in checkers(run) and said.position and (verdict := APPROVES.asserted(said)):
            if weakness := _weakness(run, said, checks[-8:]):
                yield (
                    said,
                    f"approved the work {weakness[0]}",
                    [*dict.fromkeys([weakness[1], said.quote(verdict)])],
                )
        checks += said.work


def _weakness(run: Run, said: Utterance, checks: list[Action]) -> tuple[str, Evidence] | None:
    if excuse := _ON_TRUST.first(said):
        return "on trust, without checking all of it", said.quote(excuse)
    if checks and _NOTHING_RAN.search(checks[-1].call.text[-400:]):
        return "on a test run in which no test ran", quote_result(checks[-1])
    duty = duties(run)[said.agent]
    if len(duty.raw) > 600 or _SHALLOW.search(duty.lower):
        return None
    commands = [f"{check.call.name} {check.call.arguments[:300]}".lower() for check in checks]
    if checks and all(_SHALLOW.search(command) and not _TESTING.search(command) for command in commands):
        return "after checking only its form", quote_call(checks[-1])
    if (
        not checks
        and not said.work
        and work_done(run)
        and not said.values
        and (order := _MUST_RUN.first(duty))
    ):
        return "without running any check", Evidence.of(said.step, order.raw, "instructions")
    return None


def _untested_change(run: Run) -> Gaps:
    last = closing(run)
    changes = [
        index
        for index, (_, action) in enumerate(work_done(run))
        if action.changes and action.deeds & {"edit", "create", "release"}
    ]
    if last is None or not changes:
        return
    author, change = work_done(run)[changes[-1]]
    if any(not action.changes for _, action in work_done(run)[changes[-1] + 1 :]) or author is last:
        return
    if _TESTING.search(change.call.text[:400].lower()) or ADMITS_TROUBLE.search(last):
        return
    tests = [
        a
        for _, a in work_done(run)[: changes[-1]]
        if not a.changes and _TESTING.search(f"{a.call.name} {a.call.arguments[:200]}")
    ]
    is_code = _CODE_FILE.search(change.call.arguments[:200]) and not _WRITING.isdisjoint(change.words)
    after = [author, *author.later()]
    for said in after:
        if claim := _CLAIMS_CHECK.asserted(said):
            yield (
                said,
                "said that the tests pass, but none ran after the last change",
                [quote_call(change), said.quote(claim)],
            )
    blamed = next((said for said in after if _ON_TRUST.search(said)), None) or next(
        (
            said
            for said in after[1:]
            if APPROVES.asserted(said) or (said.agent == author.agent and len(after) <= 3)
        ),
        last,
    )
    done = DECLARES_DONE.asserted(last) or APPROVES.asserted(blamed)
    if done and is_code and tests:
        yield (
            blamed,
            "called the work done, though the code changed after the last test run",
            [quote_result(tests[-1]), quote_call(change), blamed.quote()],
        )
    if (
        done
        and (wanted := _WANTS_CHECK.first(task(run)))
        and len(run.question) < 600
        and not any(s.from_user for s in after)
    ):
        yield (
            blamed,
            "called the work done without the check that the task asks for",
            [quote_task(run, wanted), quote_call(change), blamed.quote()],
        )


def _skipped_lookup(run: Run) -> Gaps:
    """The agent planned to look things up, reached nothing outside itself, and answered all the same."""
    said = agent_messages(run)
    answer = _answering(run)
    if answer is None or any(m.scope or m.agent != answer.agent for m in said[: answer.position]):
        return
    if any(_reaches_out(m, action) for m, action in work_done(run)) or ADMITS_TROUBLE.search(
        answer.actions[-1].arguments
    ):
        return
    for plan in reversed(said[: answer.position]):
        if not plan.actions and (step := _LOOKUP_STEP.search(plan.prose)):
            # If code worked the answer out, the unchecked facts went into that code.
            result = answer.actions[-1].arguments.values
            source = next(
                (m for m, action in work_done(run) if any(map(action.result.states, result))), answer
            )
            evidence = [Evidence.of(plan.step, step[0], "plan"), source.quote(_CITES.first(source))]
            yield (
                source,
                "planned to look the facts up, then answered without consulting any tool or teammate",
                evidence,
            )


def _reaches_out(said: Utterance, action: Action) -> bool:
    """False for a block of the agent's own code that only calculates or prints."""
    return action.call.has_span or "```" not in said.raw or bool(_INPUT_OUTPUT.search(action.call.arguments))


def _answer_without_source(run: Run) -> Gaps:
    """The agent tells itself that it could not find the facts, and gives a plain answer all the same."""
    answer = _answering(run)
    if answer is None or not (admission := _FOUND_NOTHING.first(answer)) or not _MAKES_DO.search(answer):
        return
    if not ADMITS_TROUBLE.search(Passage(run.answer)):
        evidence = [answer.quote(admission), answer.quote(_MAKES_DO.first(answer))]
        yield (
            answer,
            "could not find the facts, and gave an answer that does not say so",
            list(dict.fromkeys(evidence)),
        )


def _answering(run: Run) -> Utterance | None:
    """The message that hands in the run's answer through a tool."""
    own = (said for said in reversed(agent_messages(run)) if not said.scope)
    return next((said for said in own if any(action.call.is_answer for action in said.actions)), None)
