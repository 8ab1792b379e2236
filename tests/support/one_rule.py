"""Runs one rule through the engine, with options given as the settings would give them."""

from agenttrace.analyzers.engine import active_rules, check
from agenttrace.settings import Settings


def outcomes(trace, name, **options):
    settings = Settings(rules={name: options})
    rules = [active for active in active_rules(settings) if active.rule.name == name]
    return check(trace.run(settings), rules)


def found(trace, name, **options):
    """The rule's only finding."""
    (finding,) = outcomes(trace, name, **options)[0]
    return finding


def is_silent(trace, name, **options):
    """Whether the rule could check the run, and found nothing."""
    return outcomes(trace, name, **options) == ([], [])


def is_unchecked(trace, name, **options):
    findings, not_checked = outcomes(trace, name, **options)
    return not findings and len(not_checked) == 1
