import pytest

from support.one_rule import found, is_silent
from support.traces import Trace

DOWN = "Error: 503 Service Unavailable"


def worked(*calls, reply="That is all.", question="Sort out order A-1042."):
    trace = Trace()
    with trace.agent("clerk", question) as clerk:
        for number, (name, result) in enumerate(calls):
            clerk.tool(name, {"attempt": number}, result)
        clerk.say(reply)
    return trace


class TestStreak:
    rule = "tool-error-streak"

    def test_a_streak_that_never_ends(self):
        trace = worked(*[("fetch", DOWN)] * 3)
        finding = found(trace, self.rule)
        assert (finding.severity, finding.step, finding.evidence[0].quote) == ("warning", 1, DOWN)
        assert len(finding.waste) == 4
        assert is_silent(trace, self.rule, min_errors=4)

    def test_recovery_excuses_only_a_short_streak(self):
        trace = worked(*[("fetch", DOWN)] * 3, ("fetch", "The page."))
        assert found(trace, self.rule).severity == "info"
        assert found(trace, self.rule, warning_errors=3).severity == "warning"

    def test_error_status_is_enough_without_content(self):
        trace = Trace(content=False)
        with trace.agent("clerk", "Go.") as clerk:
            for _ in range(3):
                clerk.tool("fetch", {}, "", error="TimeoutError")
        assert found(trace, self.rule).severity == "warning"

    @pytest.mark.parametrize(
        "results", [[DOWN, DOWN, "The page.", DOWN, DOWN], ["No results."] * 4, ["2 failed, 9 passed"] * 4]
    )
    def test_lookalikes(self, results):
        assert is_silent(worked(*(("fetch", result) for result in results)), self.rule)


class TestIgnored:
    rule = "tool-error-ignored"

    @pytest.mark.parametrize(
        "reply", ["Your refund has been issued. Anything else?", "Refund sent.", "退款已完成。"]
    )
    def test_a_failed_write_reported_as_done(self, reply):
        finding = found(worked(("get_order", "Paid."), ("issue_refund", DOWN), reply=reply), self.rule)
        assert finding.severity == "warning"
        assert [evidence.quote for evidence in finding.evidence] == [DOWN, reply]

    def test_other_work_does_not_hide_a_failed_write(self):
        calls = ("issue_refund", DOWN), ("send_email", "Sent.")
        assert found(worked(*calls, reply="The refund is issued."), self.rule).severity == "warning"
        assert found(worked(*calls, reply="I have emailed the customer."), self.rule).severity == "info"

    def test_a_value_made_up_after_every_read_failed(self):
        trace = worked(("get_order", DOWN), reply="The total was $84.50.")
        finding = found(trace, self.rule)
        assert (finding.severity, finding.evidence[1].mark) == ("info", "$84.50")
        assert [alarm.rule for alarm in trace.result().alarms] == ["unsupported-claim"]

    def test_a_value_that_only_another_agent_had_read(self):
        trace = Trace()
        with trace.agent("billing", "Look up invoice B-77.") as billing:
            billing.tool("get_invoice", {}, "The total was $84.50.")
            billing.say("It is paid.")
        with trace.agent("clerk", "Sort out order A-1042.") as clerk:
            clerk.tool("get_order", {}, "", error="Service unavailable")
            clerk.say("The total was $84.50.")
        finding = found(trace, self.rule)
        assert (finding.severity, finding.evidence[1].mark) == ("warning", "$84.50")

    @pytest.mark.parametrize(
        ("calls", "reply"),
        [
            ([("issue_refund", DOWN), ("issue_refund", "Refunded.")], "Your refund has been issued."),
            ([("issue_refund", DOWN), ("create_manual_refund", "Queued.")], "Your refund has been issued."),
            ([("issue_refund", DOWN)], "I couldn't issue the refund."),
            ([("issue_refund", DOWN)], "Shall I try later?"),
            ([("get_order", DOWN), ("search_archive", "Total $84.50")], "The total was $84.50."),
            ([("get_order", DOWN)], "Noted for order A-1042."),
        ],
    )
    def test_lookalikes(self, calls, reply):
        assert is_silent(worked(*calls, reply=reply), self.rule)


class TestBloat:
    rule = "context-bloat"

    def browsing(self, content=True, cached=lambda size: 0, pages=12):
        trace = Trace(content=content)
        with trace.agent("browser", "Read every page.") as browser:
            for page in range(pages):
                size = 1000 + 4000 * page
                browser.tool(
                    "read", {"page": page}, f"{page} " * 200, input_tokens=size, cached_tokens=cached(size)
                )
        return trace

    @pytest.mark.parametrize("content", [True, False])
    def test_a_growing_prompt(self, content):
        finding = found(self.browsing(content), self.rule)
        assert (finding.severity, finding.step) == ("info", 22)
        assert sum(waste.tokens for waste in finding.waste) == pytest.approx(220_000, rel=0.06)
        assert finding.waste[-1].cost_usd == pytest.approx(finding.waste[-1].tokens * 0.15 / 1e6)
        assert is_silent(self.browsing(content), self.rule, max_share=0.9)
        assert is_silent(self.browsing(content), self.rule, min_tokens=250_000)

    def test_history_served_from_the_cache(self):
        assert is_silent(self.browsing(cached=lambda size: max(size - 4000, 0)), self.rule)

    def test_no_waste_is_claimed_where_caching_is_unknown(self):
        assert not found(self.browsing(cached=lambda size: None), self.rule).waste

    def test_large_prompts_that_start_afresh(self):
        trace = Trace()
        for page in range(12):
            with trace.agent("reader", f"Summarise page {page}.") as reader:
                reader.say("Summary.", input_tokens=20_000 + 1000 * page)
        assert is_silent(trace, self.rule)


@pytest.mark.parametrize(("service", "is_mixed"), [("desk", True), ("search", False)])
def test_mixed_versions_of_one_service(service, is_mixed):
    trace = Trace(resource={"service.name": "desk", "service.version": "1.4.0"})
    with trace.agent("clerk", "Go.") as clerk:
        clerk.tool("fetch", {}, "Page.")
        trace.resource = {"service.name": service, "service.version": "1.5.0"}
        clerk.say("Done.")
    if is_mixed:
        finding = found(trace, "mixed-versions")
        assert ([evidence.quote for evidence in finding.evidence], finding.step) == (["1.4.0", "1.5.0"], 2)
    else:
        assert is_silent(trace, "mixed-versions")
