import pytest

from agenttrace.analyzers.discourse.actions import Action
from agenttrace.analyzers.discourse.acts import APPROVES
from agenttrace.analyzers.discourse.outcomes import OK, read_result
from agenttrace.analyzers.discourse.prohibitions import prohibitions
from agenttrace.analyzers.discourse.text import Passage
from agenttrace.model.steps import ToolCall


def action(name, arguments="{}"):
    return Action(ToolCall(span_id="", agent="a", name=name, arguments=arguments), OK)


@pytest.mark.parametrize(
    ("text", "kind", "transient"),
    [
        ("504 Gateway Timeout", "error", True),
        ("错误 503：服务繁忙", "error", True),
        ("Error: order not found", "error", False),
        ('{"ok": false}', "error", False),
        ("Starting\nTraceback (most recent call last):\nKeyError: 'x'", "error", False),
        ("1 failed, 8 passed", "failing", False),
        ("64 passed, 0 failed", "ok", False),
        ("3 failed login attempts this week", "ok", False),
        ('{"error": null, "rows": 4}', "ok", False),
        ("Error rate 0.1%", "ok", False),
        ("No results.", "empty", False),
        ('{"state": "RUNNING"}', "pending", False),
    ],
)
def test_outcome_of_a_result(text, kind, transient):
    outcome = read_result(text)
    assert (outcome.kind, outcome.transient) == (kind, transient)
    assert outcome.line in text


@pytest.mark.parametrize(
    ("text", "approves"),
    [
        ("Looks good. Approved.", True),
        ("这样看应该没有问题。", True),
        ("This is not approved.", False),
        ("Once it is approved, merge it.", False),
        ("Is it approved?", False),
        ("```\napproved = True\n```", False),
    ],
)
def test_a_cue_counts_only_when_asserted(text, approves):
    assert bool(APPROVES.asserted(Passage(text))) is approves


@pytest.mark.parametrize(
    ("name", "arguments", "changes"),
    [
        ("sendEmail", "{}", True),
        ("get_order", "{}", False),
        ("order_status", "{}", False),
        ("add_comment", "{}", False),
        ("shell", '{"cmd": "rm -r build"}', True),
        ("shell", '{"cmd": "ls build"}', False),
    ],
)
def test_which_calls_change_something(name, arguments, changes):
    assert action(name, arguments).changes is changes


@pytest.mark.parametrize(
    ("instructions", "forbids"),
    [
        ("Never edit or commit code.", True),
        ("You have read-only access.", True),
        ("Do not edit code unless asked.", False),
        ("The executor cannot edit code.", False),
        ("Do not edit the lockfile.", False),
    ],
)
def test_only_plain_prohibitions_on_the_reader_count(instructions, forbids):
    edit = action("edit_file", '{"path": "app.py"}')
    assert any(ban.broken_by(edit) for ban in prohibitions(instructions)) is forbids
