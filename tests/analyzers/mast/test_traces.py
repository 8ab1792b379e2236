"""What differs in a trace: usage, delegation, answer tools and missing spans."""

from agenttrace.analyzers.analysis import Analyzer
from agenttrace.settings import Settings

from support.scripts import analyze
from support.traces import Trace

PAGE = "The ferry leaves the north pier at 09:40 on Saturdays."


def test_repeats_are_one_finding_with_their_waste():
    trace = Trace()
    with trace.agent("scout", "When does the ferry leave?") as scout:
        for _ in range(3):
            scout.tool("read_page", {"url": "ferry.example"}, PAGE, input_tokens=100, output_tokens=10)
        scout.say("At 09:40.")
    (finding,) = trace.findings("step-repetition")
    assert finding.severity == "warning"
    assert finding.span_id == trace.run().model_calls[1].span_id
    assert sum(waste.tokens or 0 for waste in finding.waste) == 220
    assert sum(waste.seconds for waste in finding.waste) == 4


def test_a_reading_that_moves_by_itself_was_a_poll():
    trace = Trace()
    with trace.agent("ops", "Wait for the queue to drain.") as ops:
        for depth in ("900", "900", "900", "0"):
            ops.tool("queue_depth", {"queue": "mail"}, depth)
        ops.say("It has drained.")
    assert trace.findings("step-repetition") == []


def test_separate_subtasks_may_make_the_same_call():
    trace = Trace()
    with trace.agent("lead", "Plan two trips.") as lead:
        for traveller in ("Ana", "Ben"):
            with lead.delegate("scout", f"Find the ferry for {traveller}.") as scout:
                scout.tool("read_page", {"url": "ferry.example"}, PAGE)
                scout.say("It leaves at 09:40.")
        lead.say("Both take the 09:40.")
    assert trace.findings("step-repetition") == []


def test_a_refused_form_sent_again_with_other_values():
    trace = Trace()
    with trace.agent("scout", "Read the report.") as scout:
        for page in (1, 2):
            scout.tool("turn_page", {"to": page}, "", error="TypeError: unexpected keyword argument 'to'")
        scout.say("I could not read it.")
    (finding,) = trace.findings("step-repetition")
    assert "already refused" in finding.message


def answer_after_plan(looks_up):
    trace = Trace()
    with trace.agent("solver", "How tall is the lighthouse?", system="Tools: web_search") as solver:
        solver.say("1. Search for the lighthouse's height.\n2. Report it.")
        solver.say("I will now use web_search for that.")
        if looks_up:
            solver.tool("web_search", {"query": "lighthouse height"}, "It stands 41 m tall.")
        solver.tool("final_answer", {"answer": "41 m"}, "41 m", say="According to the records it is 41 m.")
    return trace


def test_a_planned_lookup_that_never_happens():
    trace = answer_after_plan(looks_up=False)
    _, promise, answer = trace.run().model_calls
    assert [finding.span_id for finding in trace.findings("action-mismatch")] == [promise.span_id]
    assert [finding.span_id for finding in trace.findings("missing-verification")] == [answer.span_id]
    assert "action-mismatch" not in alarms(trace)
    assert not any(finding.mast for finding in answer_after_plan(looks_up=True).result().findings)


def test_an_answer_that_hides_a_failed_lookup():
    def findings(answer):
        trace = Trace()
        with trace.agent("solver", "How tall is the lighthouse?") as solver:
            solver.tool("web_search", {"query": "lighthouse height"}, "No results.")
            thought = "I could not find the height. Such towers are typically about 40 m."
            solver.tool("final_answer", {"answer": answer}, answer, say=thought)
        return trace.findings("missing-verification")

    assert len(findings("40 m")) == 1
    assert findings("I could not find it, but would guess 40 m.") == []


def test_an_incomplete_trace_is_not_a_premature_end():
    trace = Trace()
    with trace.agent("mover", "Migrate all five databases.") as mover:
        mover.say("I will migrate them in batches.")
        mover.tool("migrate", {"batch": 1}, "Migrated 2 databases, 3 remaining.")
        mover.say("The migration is complete.")
    assert len(trace.findings("premature-end")) == 1

    trace.spans.remove(trace.root)
    result = Analyzer(Settings()).analyze(trace.run())
    assert "premature-end" in {item.rule for item in result.not_checked}
    assert not any(finding.rule == "premature-end" for finding in result.findings)


def alarms(trace):
    return [finding.rule for finding in trace.result().findings if finding.is_alarm]


def test_a_refused_call_sent_until_the_end_is_one_alarm():
    trace = Trace()
    with trace.agent("scout", "Read the report.") as scout:
        for page in range(5):
            scout.tool("turn_page", {"to": page}, "", error="TypeError: unexpected keyword argument 'to'")
        scout.say("I could not read it.")
    assert alarms(trace) == ["step-repetition"]


def test_redoing_a_teammates_calls_is_one_alarm():
    result = analyze("""
        ? Compare the two ferries.
        Ana: Reading. | read_page {"url":"north"} -> The north ferry leaves the pier at 09:40 every Saturday.
        Ana: Reading. | read_page {"url":"south"} -> The south ferry leaves the pier at 11:15 every Saturday.
        Ben: Reading. | read_page {"url":"north"} -> The north ferry leaves the pier at 09:40 every Saturday.
        Ben: Reading. | read_page {"url":"south"} -> The south ferry leaves the pier at 11:15 every Saturday.
        Ana: The north ferry leaves at 09:40 and the south ferry at 11:15.
    """)
    assert [finding.rule for finding in result.findings if finding.is_alarm] == ["step-repetition"]


def test_a_plain_answer_after_only_failures_is_one_alarm():
    trace = Trace()
    with trace.agent("solver", "Who keeps the lighthouse?") as solver:
        solver.tool("read_file", {"path": "keepers.txt"}, "", error="FileNotFoundError: keepers.txt")
        solver.tool("final_answer", {"answer": "a retired sailor"}, "a retired sailor")
    assert alarms(trace) == ["missing-verification"]


def test_a_made_up_figure_after_only_failures_is_one_alarm():
    trace = Trace()
    with trace.agent("solver", "How tall is the lighthouse?") as solver:
        solver.tool("read_file", {"path": "heights.txt"}, "", error="FileNotFoundError: heights.txt")
        solver.tool(
            "final_answer", {"answer": "47.5 m"}, "47.5 m", say="According to the records it is 47.5 m."
        )
    severities = {finding.rule: finding.severity for finding in trace.result().findings}
    assert (severities["unsupported-claim"], severities["missing-verification"]) == ("warning", "info")


def test_a_code_executor_is_not_an_author_under_review():
    result = analyze("""
        ? Transcribe the tape.
        Shell: There is no code from the last message for me to execute.
        Verifier: That is wrong, please try again.
        Shell: There is no code from the last message for me to execute.
    """)
    assert "ineffective-review" not in {finding.rule for finding in result.findings}
