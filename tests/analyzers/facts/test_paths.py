import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agenttrace.analyzers.edges import edge_summaries
from agenttrace.analyzers.engine import all_rules
from agenttrace.analyzers.facts import follow, needed_paths, states
from agenttrace.model.spans import Event

from support.teams import case
from support.traces import Trace

QUESTION = "When does the library close on Thursday?"
BRIEF = "Find Thursday's closing time."
PAGE = "Eastmere library. Thursday closing time 17:30. Printing costs 15p a sheet. 8 computers."
GOOD, VAGUE = "It closes at 5:30 pm.", "It is open on Thursday and has computers."


def team(reply, answer, page=PAGE, **attributes):
    return case(f"x\nQ {QUESTION}\nB scout: {BRIEF}\nT {page}\nR {reply}\nA {answer}", **attributes).trace


def declare(trace, agent, to, text, keep):
    span = next(span for span in trace.spans if span.attributes.get("gen_ai.agent.name") == agent)
    values = {"agenttrace.handoff.to": to, "agenttrace.handoff.text": text, "agenttrace.handoff.keep": keep}
    span.events = [Event("agenttrace.handoff", span.start_ns, values)]


@pytest.mark.parametrize(
    ("trace", "fate", "agent"),
    [
        (team(GOOD, "Half past five."), "delivered", None),
        (team(VAGUE, VAGUE), "lost", "scout"),
        (team(GOOD, VAGUE), "dropped at the end", "lead"),
        (team("It closes at 19:30.", "At 19:30."), "changed", "scout"),
        (team(GOOD, "It closes at 5:30 am."), "changed", "lead"),
        (team(VAGUE, VAGUE, page="Eastmere library has 8 computers."), "never found", None),
    ],
)
def test_why_a_value_is_or_is_not_in_the_answer(trace, fate, agent):
    path = follow(trace.run(), "17:30")
    assert (path.fate, path.agent) == (fate, agent)


def test_a_path_quotes_each_place():
    hops = follow(team(GOOD, VAGUE).run(), "5:30 pm").hops
    assert [(hop.agent, hop.place, hop.state, hop.mark) for hop in hops] == [
        ("scout", "tool result", "held", "17:30"),
        ("scout", "model input", "held", "17:30"),
        ("scout", "reply", "held", "5:30 pm"),
        ("lead", "model input", "held", "5:30 pm"),
        ("lead", "answer", "missing", ""),
    ]


def test_needed_paths_hold_what_was_asked_for_once():
    assert [(path.fact, path.fate) for path in needed_paths(team(GOOD, GOOD).run())] == [
        ("17:30", "delivered")
    ]


@pytest.mark.parametrize(
    ("text", "expected", "held"),
    [
        ("Use loading dock F.", "Loading Dock F", True),
        ("Use loading dock G.", "Loading Dock F", False),
        ("Ask Maria Lopez.", "Maria Santos", False),
        ("DTSTART:20260512T123000Z", "12 May 2026", True),
        ("DTSTART:20260512T123000Z", "12:30", True),
        ("DTSTART:20260512T123000Z", "00:30", False),
        ("No.", "no", True),
        ("I know.", "no", False),
        ("It costs $1.2M.", "1,200,000", True),
        ("负责人是周明远。", "周明远", True),
    ],
)
def test_states(text, expected, held):
    assert states(text, expected) == held


def test_a_fact_that_was_never_found_is_a_search_problem():
    trace = team(VAGUE, VAGUE, page="Eastmere library has 8 computers.")
    (finding,) = trace.findings("fact-not-found")
    assert not trace.findings("handoff-loss")
    assert finding.severity == "info"
    assert "search problem" in finding.message


def test_the_answer_may_keep_the_result_of_a_sentence_and_drop_its_working():
    trace = Trace()
    with trace.agent("lead", "When can I next renew?") as lead:
        with lead.delegate("scout", "Find when the member can next renew.") as scout:
            scout.tool("records", {}, "Last renewal: 3 March 2026. Renewals must be 4 weeks apart.")
            scout.say("Four weeks after 3 March, which is 31 March 2026.")
        lead.say("From 31 March.")
    assert not trace.result().alarms


def test_a_gold_answer_makes_a_fact_needed():
    assert not team(GOOD, GOOD).findings("handoff-loss")
    (finding,) = team(GOOD, GOOD, gold="15p").findings("handoff-loss")
    assert (finding.agent, finding.fact, finding.receiver) == ("scout", "15p", "lead")


def test_a_declared_fact_must_survive_a_reply():
    trace = team(GOOD, GOOD)
    declare(trace, "scout", "lead", GOOD, ["17:30", "15p"])
    assert [finding.fact for finding in trace.findings("handoff-loss")] == ["15p"]


def test_a_declared_fact_must_survive_a_brief():
    trace = team(GOOD, GOOD)
    declare(trace, "lead", "scout", BRIEF, ["Thursday", "library"])
    assert [finding.fact for finding in trace.findings("brief-loss")] == ["library"]


def test_a_reply_that_is_cut_on_the_way_is_lost():
    reply = "Eastmere library has eight public computers and a printer for visitors. It closes at 5:30 pm."
    trace = Trace()
    with trace.agent("lead", QUESTION) as lead:
        with lead.delegate("scout", BRIEF) as scout:
            scout.tool("fetch", {}, PAGE)
            scout.say(reply)
            scout.reply = reply.partition(" It closes")[0]
        lead.say("It has computers.")
    (finding,) = trace.findings("handoff-loss")
    assert "not in the prompt of lead" in finding.message
    assert not trace.findings("aggregator-drop")
    assert follow(trace.run(), "17:30").fate == "lost"


def test_a_middle_manager_can_lose_a_fact():
    trace = Trace()
    with trace.agent("lead", QUESTION) as lead:
        with lead.delegate("manager", BRIEF) as manager:
            with manager.delegate("scout", "Look up the closing time for Thursday.") as scout:
                scout.tool("fetch", {}, PAGE)
                scout.say(GOOD)
            manager.say(VAGUE)
        lead.say("It is open that day.")
    assert [finding.agent for finding in trace.findings("handoff-loss")] == ["manager"]


def test_a_code_agent_reads_observations():
    trace = Trace()
    with trace.agent("lead", QUESTION) as lead:
        with lead.delegate("scout", BRIEF) as scout:
            scout.say("```py\nprint(fetch())\n```")
            scout.hear(f"Observation: {PAGE}")
            scout.say(VAGUE)
        lead.say("It is open that day.")
    assert [finding.fact for finding in trace.findings("handoff-loss")] == ["17:30"]


def test_a_fact_in_the_reasoning_and_not_in_the_answer_is_dropped():
    trace = Trace()
    with trace.agent("lead", QUESTION) as lead:
        with lead.delegate("scout", "Get the opening time and the hours open.") as scout:
            scout.tool("fetch", {}, "Opens after breakfast, for eight hours.")
            scout.say("It opens after breakfast, for eight hours.")
        lead.say("It is open all afternoon.", thinking="So the library will close at 17:30.")
    (finding,) = trace.findings("aggregator-drop")
    assert (finding.fact, finding.evidence[0].label) == ("17:30", "reasoning")


def test_escaped_json_is_read_and_quoted_as_text():
    page = json.dumps({"page": "周六办公时间至13:00，12:15停止取号。", "views": 35821})
    script = f"x\nQ 几点停止取号？\nB scout: 查停止取号的时间。\nT {page}\nR 周六可以办理。\nA 周六可以办。"
    (finding,) = case(script).trace.findings("handoff-loss")
    assert finding.evidence[0].quote == "周六办公时间至13:00，12:15停止取号。"


def test_an_incomplete_run_proves_no_absence():
    trace = team(VAGUE, VAGUE)
    trace.spans.remove(trace.root)
    result = trace.result()
    assert not result.alarms
    assert "handoff-loss" in {entry.rule for entry in result.not_checked}
    assert follow(trace.run(), "17:30").fate == "unknown"
    assert result.edges == []


def test_an_unsupported_value_shows_how_far_it_spread():
    reply = f"{GOOD} It has 240 study desks."
    (finding,) = team(reply, reply).findings("unsupported-claim")
    assert finding.agent == "scout"
    assert "repeated by lead and is in the answer" in finding.message


@pytest.mark.parametrize(("result", "count"), [("No results.", 1), ("The architect was Edwin Marsh.", 0)])
def test_an_answer_credited_to_a_source_that_does_not_hold_it(result, count):
    trace = Trace()
    with trace.agent("solo", "Who designed the town hall?") as solo:
        solo.tool("search", {"q": "town hall"}, result)
        solo.say("According to the county records, it was Edwin Marsh.")
    assert len(trace.findings("unsupported-claim")) == count


def test_an_edge_has_a_loss_rate_an_interval_and_a_compression_ratio():
    results = [team(reply, reply).result() for reply in (GOOD, GOOD, GOOD, VAGUE)]
    (edge,) = edge_summaries(results)
    assert (edge.sender, edge.receiver, edge.loss_rate, edge.lost_facts) == ("scout", "lead", 0.25, 1)
    assert edge.loss_interval == pytest.approx((0.0456, 0.6994), abs=1e-4)
    assert edge.compression == 4 * len(PAGE) / (3 * len(GOOD) + len(VAGUE))


PIECES = [
    *"0159 .,:;|\n{}[]\"'?$%-()的点月万",
    "May ",
    "must ",
    "not ",
    "and ",
    "Find ",
    "when ",
    "the fee ",
    " km",
    "Ab ",
]
TEXT = st.lists(st.sampled_from(PIECES), min_size=1, max_size=40).map("".join)


@settings(max_examples=100, deadline=None)
@given(TEXT, TEXT, TEXT, TEXT, TEXT)
def test_any_text_gives_true_quotes_and_no_crash(question, brief, page, reply, answer):
    trace = Trace()
    with trace.agent("lead", question) as lead:
        with lead.delegate("scout", brief) as scout:
            scout.tool("fetch", {}, page)
            scout.say(reply)
        lead.say(answer)
    run = trace.run()
    found = [item for rule in all_rules().values() if rule.family == "handoff" for item in rule.check(run)]
    quotes = [evidence.quote for item in found for evidence in getattr(item, "evidence", ())]
    quotes += [hop.quote for path in (*needed_paths(run), follow(run, page)) for hop in path.hops]
    everything = "\n".join((question, brief, page, reply, answer))
    assert all(part in everything for quote in quotes for part in quote.split("…"))


def test_a_fact_that_had_to_be_asked_for_again_is_noted():
    trace = Trace()
    with trace.agent("lead", "Tell me about the library.") as lead:
        for brief, reply in (("Describe the library.", VAGUE), (BRIEF, GOOD)):
            with lead.delegate("scout", brief) as scout:
                scout.tool("fetch", {}, PAGE)
                scout.say(reply)
        lead.say(GOOD)
    (finding,) = trace.findings("handoff-loss")
    assert (finding.severity, finding.fact) == ("info", "17:30")
    assert "had to ask again" in finding.message


@pytest.mark.parametrize(("draft", "blamed"), [(GOOD, []), (VAGUE, ["writer"])])
def test_a_chain_blames_the_link_that_lost_the_fact(draft, blamed):
    notes = "Notes on Eastmere library: it has computers, and on Thursday it closes at 17:30."
    trace = Trace()
    with trace.agent("scout", QUESTION) as scout:
        scout.tool("fetch", {}, PAGE)
        scout.say(notes)
    for name, heard, said in (("writer", notes, f"Draft for the reader: {draft}"), ("editor", None, draft)):
        with trace.agent(name, QUESTION) as agent:
            agent.hear(heard or f"Draft for the reader: {draft}")
            agent.say(said)
    assert [finding.agent for finding in trace.findings("handoff-loss") if finding.is_alarm] == blamed


def not_checked(trace, reason):
    return {item.rule for item in trace.result().not_checked if reason in item.reason}


def test_a_size_limit_is_shown_and_does_not_pass_for_health():
    long_page = team(VAGUE, VAGUE, page=PAGE + " The reading room is quiet." * 800)
    long_answer = team(GOOD, "The staff are kind. " * 250)
    many_values = team(" ".join(f"Shelf {n} is full." for n in range(100, 140)), VAGUE)

    assert not_checked(long_page, "scout read more than 20,000 characters") == {"handoff-loss"}
    assert long_page.result().edges == []
    assert not_checked(long_answer, "lead wrote more than 4,000 characters") == {"aggregator-drop"}
    assert not_checked(many_values, "up to 30 values") == {"unsupported-claim", "handoff-distortion"}
    assert not [item for item in team(GOOD, GOOD).result().not_checked if "character" in item.reason]


def test_a_vague_word_is_no_answer_where_the_source_is_exact():
    (alarm,) = team("On Thursday it is open all day.", VAGUE).result().alarms

    assert (alarm.rule, alarm.fact) == ("handoff-loss", "17:30")


def test_a_chinese_count_keeps_its_measure_word():
    script = (
        "x\nQ 起订量多少？\nB 采购: 查轴承的起订量。\nT 轴承3,600套起订。\nR 有起订要求。\nA 有起订要求。"
    )

    assert [alarm.fact for alarm in case(script).trace.result().alarms] == ["3,600套"]


def test_a_value_that_the_answer_could_do_without_has_no_path():
    script = f"x\nQ Is there a library?\nB scout: {BRIEF}\nT {PAGE}\nR {GOOD}\nA Yes, there is one."

    assert needed_paths(case(script).trace.run()) == []
