import pytest

from agenttrace.model.errors import AgentTraceError

from support.one_rule import found, is_silent, is_unchecked, outcomes
from support.traces import Trace

LONG_THOUGHT = "abc " * 2000


def thought(tokens, **more):
    return {"reasoning_tokens": tokens, "output_tokens": tokens + 20, **more}


def alone(*calls, **run):
    trace = Trace(**run)
    with trace.agent("solver", "Work it out.") as solver:
        for number, call in enumerate(calls):
            solver.say(f"Attempt {number}.", **call)
    return trace


def team(lead_call, *worker_calls, **run):
    trace = Trace(**run)
    with trace.agent("lead", "Plan the trip.") as lead:
        for number, call in enumerate(worker_calls):
            with lead.delegate(f"worker{number}", f"Do part {number}.", **thought(0)) as worker:
                worker.say(f"Part {number} is ready.", **call)
        lead.say("The trip is planned.", **lead_call)
    return trace


class TestUnderspent:
    rule = "budget-underspent"

    def test_a_single_call_is_info(self):
        finding = found(alone(thought(80, budget=16_000)), self.rule)
        assert finding.severity == "info"
        assert "80 of the 16,000" in finding.message
        assert found(alone(thought(80), budget=16_000), self.rule).severity == "info"

    def test_several_calls_that_leave_the_runs_budget_unused_are_a_warning(self):
        trace = alone(thought(80), thought(90), budget=16_000)
        assert found(trace, self.rule).severity == "warning"
        assert found(trace, self.rule, warning_share=0).severity == "info"
        assert is_silent(trace, self.rule, min_share=0.01)

    def test_output_bounds_a_count_that_the_provider_left_out(self):
        assert "at most 42 of" in found(alone({"budget": 1024, "output_tokens": 42}), self.rule).message

    @pytest.mark.parametrize("thinking", [None, "A short summary of long thought."])
    def test_unknown_or_summarised_thinking_is_not_taken_as_little(self, thinking):
        assert is_unchecked(alone({"budget": 4000, "output_tokens": 3900, "thinking": thinking}), self.rule)
        assert is_unchecked(alone({"output_tokens": 3900, "thinking": thinking}, budget=4000), self.rule)

    def test_one_call_that_uses_the_budget_justifies_it(self):
        assert is_silent(alone(thought(900, budget=1024), thought(24, budget=1024)), self.rule)

    @pytest.mark.parametrize("budget", [None, 0, -1])
    def test_no_budget(self, budget):
        assert is_silent(alone(thought(0, budget=budget), budget=budget), self.rule)

    def test_missing_spans_may_have_spent_the_rest(self):
        trace = alone(thought(80), thought(90), budget=16_000)
        trace.spans[-1].parent_id = "f" * 16
        assert is_unchecked(trace, self.rule)


class TestOverrun:
    rule = "budget-overrun"

    def test_calls_of_one_agent_are_one_finding_with_the_excess_as_waste(self):
        finding = found(alone(thought(1500, budget=1000), thought(3000, budget=1000)), self.rule)
        assert (finding.severity, finding.step) == ("warning", 1)
        assert [waste.tokens for waste in finding.waste] == [500, 2000]
        assert finding.waste[1].cost_usd == pytest.approx(2000 * 0.60 / 1e6)

    @pytest.mark.parametrize("request_", [{"budget": 0}, {"effort": "none"}])
    def test_thinking_that_was_switched_off(self, request_):
        assert "no thinking" in found(alone(thought(300, **request_)), self.rule).message
        assert is_silent(alone({"output_tokens": 5, **request_}), self.rule)

    def test_calls_within_their_own_budgets_can_pass_the_runs(self):
        trace = team(thought(100), *[thought(800, budget=1000)] * 3, budget=1000)
        finding = found(trace, self.rule)
        assert finding.agent == "worker1"
        assert "2,500" in finding.message
        assert sum(waste.tokens for waste in finding.waste) == 1500

    def test_one_call_against_the_same_budget_twice_is_one_finding(self):
        assert found(alone(thought(3000, budget=1000), budget=1000), self.rule).agent == "solver"

    def test_a_small_overshoot(self):
        trace = alone(thought(1050, budget=1000))
        assert is_silent(trace, self.rule)
        assert found(trace, self.rule, tolerance=0)

    def test_an_estimate_needs_a_wide_margin(self):
        call = {"thinking": LONG_THOUGHT, "output_tokens": 2100}
        assert "about 2,000" in found(alone({**call, "budget": 1000}), self.rule).message
        assert is_unchecked(alone({**call, "budget": 1600}), self.rule)

    def test_unknown_is_not_zero(self):
        assert is_unchecked(alone({"output_tokens": 5000}, budget=1000), self.rule)
        assert is_silent(alone({"output_tokens": 900}, budget=1000), self.rule)
        assert "at least" in found(alone(thought(2000), {"output_tokens": 9}, budget=1000), self.rule).message


class TestStarved:
    rule = "budget-starved"

    def test_workers_that_stop_at_their_caps(self):
        trace = team(thought(0), *[thought(n, budget=250) for n in (250, 246, 250, 90)])
        assert found(trace, self.rule).message.startswith("3 of 4 subtasks ran into their cap of 250")
        assert is_silent(trace, self.rule, min_workers=4)
        assert is_silent(trace, self.rule, min_workers=3, tolerance=0)

    def test_workers_cut_off_under_a_shared_budget(self):
        cut = thought(180, max_tokens=200, finish=["length"])
        assert found(team(thought(0), cut, cut, budget=400), self.rule)

    @pytest.mark.parametrize("counts", [(250, 90, 80), (900, 800, 700), (250, 250, 10, 10, 10)])
    def test_one_hard_subtask_or_a_cap_that_is_not_enforced(self, counts):
        assert is_silent(team(thought(0), *[thought(n, budget=250) for n in counts]), self.rule)

    def test_unknown_counts(self):
        assert is_unchecked(team({}, *[{"budget": 250, "output_tokens": 400}] * 2), self.rule)


class TestTruncated:
    rule = "output-truncated"

    def test_cut_text_that_is_handed_on_is_an_error(self):
        finding = found(team({}, {"finish": ["length"], "max_tokens": 64}), self.rule)
        assert (finding.severity, finding.agent, finding.receiver) == ("error", "worker0", "lead")
        assert finding.evidence[0].quote == "Part 0 is ready."

    def test_a_cut_answer_is_an_error_and_a_retry_is_info(self):
        assert found(alone({"finish": ["max_tokens"]}), self.rule).severity == "error"
        assert found(alone({"finish": ["length"]}, {"finish": ["stop"]}), self.rule).severity == "info"

    def test_thinking_that_leaves_no_text_is_waste(self):
        trace = Trace()
        with trace.agent("solver", "Work it out.") as solver:
            solver.say("", finish=["length"], input_tokens=10, reasoning_tokens=500, output_tokens=500)
        finding = found(trace, self.rule)
        assert finding.is_alarm
        assert [waste.tokens for waste in finding.waste] == [510]

    def test_reaching_the_limit_counts_only_without_a_finish_reason(self):
        assert found(alone({"max_tokens": 100, "output_tokens": 100}), self.rule)
        assert is_silent(alone({"max_tokens": 100, "output_tokens": 100, "finish": ["stop"]}), self.rule)

    def test_a_one_word_label(self):
        assert is_silent(alone({"max_tokens": 1, "output_tokens": 1, "finish": ["length"]}), self.rule)

    def test_nothing_recorded(self):
        assert is_unchecked(alone({}), self.rule)


class TestHiddenReasoning:
    rule = "hidden-reasoning"

    def test_it_is_info_unless_the_run_declares_a_budget(self):
        calls = thought(3000), thought(100), thought(200)
        finding = found(team(*calls), self.rule)
        assert (finding.agent, finding.severity) == ("lead", "info")
        assert found(team(*calls, budget=4000), self.rule).severity == "warning"
        assert is_silent(team(*calls), self.rule, max_share=0.95)
        assert is_silent(team(*calls), self.rule, min_tokens=5000)

    def test_a_lead_that_was_given_more_effort_on_purpose(self):
        assert is_silent(team(thought(3000, effort="high"), thought(100, effort="low")), self.rule)

    def test_workers_with_no_count_may_have_thought_with_all_their_output(self):
        assert not outcomes(team(thought(3000), {"output_tokens": 9000}), self.rule)[0]
        assert is_unchecked(team(thought(3000), {"output_tokens": None}), self.rule)

    def test_a_lead_with_one_uncounted_call_may_have_thought_with_all_its_output(self):
        assert is_unchecked(team({"output_tokens": 9000}, thought(100)), self.rule)
        assert is_silent(team({"output_tokens": 300}, thought(100)), self.rule)

    def test_missing_spans_may_hold_the_workers_thinking(self):
        trace = team(thought(3000), thought(100))
        trace.spans.remove(trace.root)
        assert is_unchecked(trace, self.rule)

    def test_one_agent(self):
        assert is_silent(alone(thought(3000)), self.rule)


class TestEffort:
    def test_a_high_level_that_bought_nothing(self):
        assert found(alone(*[thought(0, effort="high")] * 2), "effort-unused").severity == "info"

    def test_a_low_level_or_one_that_thought_once(self):
        assert is_silent(alone(thought(0, effort="low")), "effort-unused")
        assert is_silent(alone(thought(0, effort="high"), thought(64, effort="high")), "effort-unused")

    def test_no_count_is_not_zero(self):
        assert is_unchecked(alone({"effort": "high"}), "effort-unused")

    def test_an_outlier_is_measured_against_its_own_level(self):
        peers = [thought(n, effort="low") for n in (64, 128, 128, 192)]
        assert found(alone(*peers, thought(6000, effort="low")), "thinking-outlier").step == 4
        assert is_silent(alone(*peers, thought(6000, effort="high")), "thinking-outlier")
        assert is_silent(alone(*peers, thought(1792, effort="low")), "thinking-outlier")


class TestLimits:
    rule = "limit-exceeded"

    def trace(self, **last):
        trace = Trace()
        usage = {"input_tokens": 100_000, "output_tokens": 0}
        with trace.agent("solver", "Look it up.") as solver:
            solver.tool("search", {"q": "a"}, "one", **usage)
            solver.tool("search", {"q": "b"}, "two", **usage)
            solver.say("Found.", **usage | last)
        return trace

    @pytest.mark.parametrize(
        ("option", "spent", "limit", "step"),
        [
            ("max_tokens", 300_000, 150_000, 2),
            ("max_cost_usd", 0.045, 0.04, 4),
            ("max_tool_calls", 2, 1, 3),
            ("max_seconds", 5, 1.5, 1),
        ],
    )
    def test_each_limit_points_at_the_step_that_passed_it(self, option, spent, limit, step):
        finding = found(self.trace(), self.rule, **{option: limit})
        assert (finding.severity, finding.step) == ("error", step)
        assert is_silent(self.trace(), self.rule, **{option: spent})

    def test_none_is_set_by_default(self):
        assert is_silent(self.trace(), self.rule)

    def test_unknown_spend_is_not_free(self):
        assert is_unchecked(self.trace(model="home-made"), self.rule, max_cost_usd=1)
        assert is_unchecked(self.trace(input_tokens=None), self.rule, max_tokens=10**6)
        assert "at least" in found(self.trace(model="home-made"), self.rule, max_cost_usd=0.01).message

    @pytest.mark.parametrize("value", [-1, "lots", float("nan")])
    def test_a_senseless_limit_is_refused(self, value):
        with pytest.raises(AgentTraceError, match="max_cost_usd"):
            outcomes(self.trace(), self.rule, max_cost_usd=value)
