from support.scripts import analyze
from support.traces import Trace


def leads(result):
    return [(suspect.agent, suspect.step) for suspect in result.suspects]


def test_the_answer_is_traced_back_to_the_call_that_brought_it_in():
    trace = Trace(score=0.0)
    with trace.agent("lead", "When does the ferry sail?") as lead:
        with lead.delegate("weather", "Check the wind.") as weather:
            weather.tool("forecast", {"day": "Sat"}, "Light breeze.")
            weather.say("The wind is light.")
        with lead.delegate("scout", "Find the departure time.") as scout:
            scout.tool("timetable", {"season": "winter"}, "Departs 09:40.")
            scout.say("It sails at 09:40.")
        lead.say("The ferry sails at 09:40.")
    first = trace.result().suspects[0]
    (timetable,) = (call for call in trace.run().tool_calls if call.name == "timetable")
    assert (first.agent, first.span_id) == ("scout", timetable.sources[0].span_id)
    assert first.why == 'The answer says "09:40", which came from what this step ran.'


def test_a_finding_outranks_position():
    result = analyze("""
        ? Fix the parser.
        Dev: Patching. | edit_file {"path":"dates.py"} -> Saved.
        QA: Running. | run_tests {} -> 18 passed, 2 failed
        QA: It is good to merge.
    """)
    assert leads(result)[0] == ("QA", 4)
    assert (
        result.suspects[0].why
        == "QA passed the work although run_tests had reported a failure (wrong-verification)."
    )
    assert not any("would spread" in suspect.why for suspect in result.suspects)


def test_planning_and_executors_are_passed_over_for_the_code_that_failed():
    result = analyze("""
        ? How many rows are in the file?
        Host: We need the number of rows in the file.
        Coder: Let me think about how to do that.
        Coder: ```python¶print(len(rows))¶```
        Shell: exit code: 1¶NameError: name 'rows' is not defined
        Coder: There are probably 1,200 rows.
    """)
    assert leads(result)[0] == ("Coder", 2)
    assert "NameError" in result.suspects[0].why
    assert "Shell" not in dict(leads(result))


def test_position_alone_gives_at_most_three():
    trace = Trace(score=0.0)
    with trace.agent("reader", "Read the book.") as reader:
        for page in range(20):
            reader.tool("read_page", {"page": page}, f"Page {page}.")
        reader.say("It ends happily.")
    assert len(trace.result().suspects) == 3


def test_the_error_that_ended_the_run_comes_first():
    trace = Trace()
    with trace.agent("reader", "Read the book.") as reader:
        reader.tool("read_page", {"page": 1}, "Page 1.")
        crash = reader.say("", error="context window exceeded")
    for span in (reader.span, trace.root):
        trace.close(span, error="context window exceeded")
    first = trace.result().suspects[0]
    assert first.span_id == crash.span_id
    assert "context window exceeded" in first.why
