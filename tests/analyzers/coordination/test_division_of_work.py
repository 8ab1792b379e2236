import pytest

from support.one_rule import found, is_silent
from support.traces import Trace

ARTICLE = "Lyon had 522,000 residents at the last census, a little more than before."


def delegated(*jobs, question="Tell me about Lyon.", answer="Here is what we found."):
    """Each job is an agent's name, its brief, its tool calls and its reply, then its instructions."""
    trace = Trace()
    with trace.agent("lead", question) as lead:
        for name, brief, tools, reply, *system in jobs:
            with lead.delegate(name, brief, system=next(iter(system), None)) as worker:
                for tool in tools:
                    worker.tool(*tool)
                worker.say(reply)
        lead.say(answer)
    return trace


def search(query, result=ARTICLE):
    return "search", {"query": query}, result


class TestDuplicateWork:
    rule = "duplicate-work"

    def pair(self, first, second, name="economist"):
        return delegated(
            ("historian", "Cover history.", first, "Old."), (name, "Cover trade.", second, "Busy.")
        )

    def test_a_reworded_search_with_the_same_result(self):
        finding = found(self.pair([search("Lyon population")], [search("population of Lyon")]), self.rule)
        assert (finding.agent, finding.severity, len(finding.waste)) == ("economist", "info", 2)

    def test_a_worker_that_mostly_repeats_another(self):
        calls = [search("Lyon population"), search("Lyon rivers", "The Rhône and the Saône.")]
        assert found(self.pair(calls, calls), self.rule).severity == "warning"
        assert found(self.pair(calls, calls), self.rule, warning_calls=3).severity == "info"

    @pytest.mark.parametrize(
        ("first", "second"),
        [
            ([search("Lyon port", "No results.")], [search("Lyon airport", "No results.")]),
            ([search("Lyon", "Error: timed out")], [search("Lyon")]),
            ([search("Lyon"), ("update_page", {"page": "Lyon"}, "ok")], [search("Lyon")]),
            ([search("Lyon"), search("Lyon")], []),
        ],
    )
    def test_lookalikes(self, first, second):
        assert is_silent(self.pair(first, second), self.rule)

    def test_a_checker_looks_again_on_purpose(self):
        assert is_silent(self.pair([search("Lyon")], [search("Lyon")], "fact_checker"), self.rule)


class TestOverlappingRoles:
    rule = "overlapping-roles"

    def test_like_briefs_with_the_same_result(self):
        trace = delegated(
            ("scout", "Find the population of Lyon.", [], "It has 522,000 residents."),
            ("analyst", "Find the current population of Lyon.", [], "The figure is 522,000."),
        )
        finding = found(trace, self.rule)
        assert (finding.agent, len(finding.evidence), len(finding.waste)) == ("lead", 2, 1)

    def test_one_template_for_two_subjects_that_happen_to_agree(self):
        brief = "Find the standard adult bus fare in {}."
        jobs = [(f"{city}_scout", brief.format(city), [], "It is €2.10.") for city in ("Lyon", "Graz")]
        assert is_silent(delegated(*jobs), self.rule)

    def test_one_plan_that_gives_each_worker_its_own_step(self):
        trace = Trace()
        with trace.agent("planner", "Tell me about Lyon.") as planner:
            planner.say("Step one: list the rivers of the city. Step two: name the current mayor.")
        for name, step, reply in (("first", "rivers", "Rhône, Saône."), ("second", "mayor", "Doucet.")):
            with trace.agent(name, f"{planner.reply} Do only the step about the {step}.") as worker:
                worker.say(reply)
        assert [handoff.kind for handoff in trace.run().handoffs] == ["brief", "brief"]
        assert is_silent(trace, self.rule)

    def test_the_same_brief_is_an_overlap_unless_they_are_specialists(self):
        def pair(*duties):
            names = "north", "south"
            jobs = [
                (n, "Assess the lease.", [], f"Fine by {n}.", d) for n, d in zip(names, duties, strict=True)
            ]
            return delegated(*jobs)

        assert found(pair("You assess contracts.", "You assess contracts."), self.rule)
        assert is_silent(pair("You are a tax lawyer.", "You survey buildings for damp."), self.rule)


class TestVagueBrief:
    rule = "vague-brief"

    @pytest.mark.parametrize(
        "brief", ["Research the semiconductor shortage.", "Look into it.", "调研一下芯片短缺"]
    )
    def test_a_bare_topic(self, brief):
        trace = delegated(("scout", brief, [], "There is a lot."))
        finding = found(trace, self.rule)
        assert (finding.agent, finding.severity, finding.evidence[0].quote) == ("lead", "info", brief)
        assert "goal, boundary, output format and stop condition" in finding.message
        assert is_silent(trace, self.rule, max_words=-1)

    @pytest.mark.parametrize(
        "brief",
        [
            "When does the ferry leave?",
            "Get the ferry timetable.",
            "Research why chip lead times rose.",
            "Research chip lead times since 2023 and return a table.",
        ],
    )
    def test_a_short_brief_that_says_enough(self, brief):
        assert is_silent(delegated(("scout", brief, [], "Here.")), self.rule)

    def test_standing_instructions_count(self):
        job = (
            "scout",
            "Research tidal power.",
            [],
            "Here.",
            "Return five bullets. Use at most three searches.",
        )
        assert is_silent(delegated(job), self.rule)


class TestScale:
    STEPS = "Read the numbers.", "Add them.", "Count them.", "Divide.", "Round the result.", "Format it."

    def test_many_tiny_subtasks(self):
        trace = delegated(
            *((f"step{n}", brief, [], f"Step {n} gives {n}.") for n, brief in enumerate(self.STEPS))
        )
        assert found(trace, "over-decomposition").message.startswith("6 of 6 subtasks")
        assert is_silent(trace, "over-decomposition", min_subtasks=7)
        assert is_silent(trace, "over-decomposition", reply_tokens=2)

    def test_subtasks_with_tools_or_votes_on_one_question(self):
        with_tools = ((f"w{n}", brief, [search(brief)], "Done.") for n, brief in enumerate(self.STEPS))
        assert is_silent(delegated(*with_tools), "over-decomposition")
        votes = ((f"w{n}", "Is it spam?", [], "Yes.") for n in range(6))
        assert is_silent(delegated(*votes), "over-decomposition")

    def lookup(self, question="How many people live in Lyon?", answer="About 522,000."):
        jobs = [(f"w{n}", f"Try source {n}.", [search(f"source {n}")], "It says 522,000.") for n in range(6)]
        return delegated(*jobs, question=question, answer=answer)

    def test_a_large_team_for_a_lookup_that_its_first_worker_answered(self):
        finding = found(self.lookup(), "outsized-effort")
        assert "w0 had returned the answer before the last 5 began" in finding.message
        assert len(finding.waste) == 15
        assert is_silent(self.lookup(), "outsized-effort", max_subtasks=6)
        assert found(self.lookup(), "outsized-effort", max_subtasks=6, max_tool_calls=5)

    def test_a_large_team_for_a_report(self):
        assert is_silent(self.lookup(answer="A paragraph on Lyon. " * 20), "outsized-effort")


class TestPollution:
    rule = "context-pollution"

    def pipeline(self, reply, page="Graz population: 291,000"):
        trace = Trace()
        with trace.agent("first", "Find the population of Lyon.") as first:
            first.tool("lookup", {"city": "Lyon"}, "Lyon population: 522,000")
            first.say("The population of Lyon is 522,000.")
        with trace.agent("second", f"Find the population of Graz.\n\nSo far: {first.reply}") as second:
            if page:
                second.tool("lookup", {"city": "Graz"}, page)
            second.say(reply)
        return trace

    def test_another_subtasks_value_in_place_of_its_own(self):
        finding = found(self.pipeline("The population of Graz is 522,000."), self.rule)
        assert (finding.agent, finding.severity, finding.fact) == ("second", "warning", "522,000")
        assert [evidence.mark for evidence in finding.evidence] == ["522,000", "522,000", "291,000"]

    def test_with_no_result_of_its_own_it_is_info(self):
        assert found(self.pipeline("The population of Graz is 522,000.", None), self.rule).severity == "info"

    @pytest.mark.parametrize(
        ("reply", "page"),
        [
            ("The population of Graz is 291,000, and that of Lyon is 522,000.", "Graz population: 291,000"),
            ("The population of Graz is below the 522,000 of Lyon.", "Graz population: 291,000"),
            ("The population of Graz is 291,000, so under 522,000.", "Graz population: 291,000"),
            ("The population of Graz is 522,000.", "Graz population: 522,000"),
        ],
    )
    def test_lookalikes(self, reply, page):
        assert is_silent(self.pipeline(reply, page), self.rule)
