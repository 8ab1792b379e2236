"""Finds the rules, applies the settings to them and runs them."""

import inspect
import os
import pkgutil
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any

from pydantic import TypeAdapter, ValidationError

from agenttrace.analyzers import rules as builtin
from agenttrace.analyzers.rule import Need, Rule
from agenttrace.model.errors import AgentTraceError
from agenttrace.model.findings import Finding, NotChecked, Severity
from agenttrace.model.run import Run
from agenttrace.settings import RuleSettings, Settings

ENTRY_POINT_GROUP = "agenttrace.rules"

_UNMET: dict[Need, str] = {
    "content": (
        "no message content was recorded; set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY "
        "or start the program with `agenttrace run`"
    ),
    "complete": "the root or a parent span is missing; export every service's spans, and flush before exit",
    "clock": "a transcript has no timestamps; record spans with `agenttrace run`",
    "usage": "no token counts were recorded; record model calls with `agenttrace run` or `agenttrace.init()`",
}


@cache
def all_rules() -> dict[str, Rule]:
    """The built-in rules and those of installed packages, by name."""
    found: dict[str, Rule] = {}
    for module in pkgutil.walk_packages(builtin.__path__, f"{builtin.__name__}."):
        members = vars(import_module(module.name)).values()
        found |= {member.name: member for member in members if isinstance(member, Rule)}
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        if entry.name in found:
            raise AgentTraceError(f"two rules are named {entry.name}; rename the entry point {entry.value}")
        try:
            found[entry.name] = Rule(entry.name, entry.load())
        except Exception as error:
            raise AgentTraceError(f"rule {entry.name} ({entry.value}) does not load: {error}") from error
    return dict(sorted(found.items()))


@dataclass(frozen=True, slots=True)
class ActiveRule:
    rule: Rule
    options: dict[str, Any]
    severity: Severity | None


def active_rules(settings: Settings) -> list[ActiveRule]:
    """The rules that the settings leave on. A misspelt rule or option is an error."""
    rules = all_rules()
    if unknown := sorted(settings.rules.keys() - rules.keys()):
        raise AgentTraceError(f"settings: no rule is named {unknown[0]}; `agenttrace rules` lists them")
    chosen = ((rule, settings.rules.get(name, RuleSettings())) for name, rule in rules.items())
    return [ActiveRule(rule, _options(rule, own), own.severity) for rule, own in chosen if own.enabled]


def check(run: Run, rules: list[ActiveRule]) -> tuple[list[Finding], list[NotChecked]]:
    met: dict[Need, bool] = {
        "content": run.has_content,
        "complete": run.complete,
        "clock": not run.is_transcript,
        "usage": any(call.usage.total_tokens is not None for call in run.model_calls),
    }
    unmet = {need for need, is_met in met.items() if not is_met}
    findings: list[Finding] = []
    not_checked: dict[NotChecked, None] = {}
    for active in rules:
        rule = active.rule
        if unmet and (need := next((need for need in rule.needs if need in unmet), None)):
            not_checked[NotChecked(_UNMET[need], rule.name)] = None
            continue
        for outcome in _outcomes(run, active):
            if isinstance(outcome, NotChecked):
                not_checked[NotChecked(outcome.reason, rule.name)] = None
            else:
                severity = active.severity or outcome.severity
                mast = outcome.mast or rule.mast
                findings.append(replace(outcome, rule=rule.name, mast=mast, severity=severity))
    return findings, list(not_checked)


def _outcomes(run: Run, active: ActiveRule) -> list[Finding | NotChecked]:
    # One broken rule must not cost the user the whole audit, nor pass for a clean result.
    try:
        outcomes = list(active.rule.check(run, **active.options))
        if outcomes and not all(isinstance(outcome, Finding | NotChecked) for outcome in outcomes):
            raise TypeError("a rule must yield Finding or NotChecked")
    except Exception as error:
        if os.environ.get("AGENTTRACE_DEBUG"):
            raise
        return [NotChecked(f"the rule failed: {type(error).__name__}: {error}")]
    return outcomes


def _options(rule: Rule, settings: RuleSettings) -> dict[str, Any]:
    options = {}
    for name, value in (settings.model_extra or {}).items():
        where = f"settings: rules.{rule.name}.{name}"
        if name not in rule.options:
            known = ", ".join(["enabled", "severity", *rule.options])
            raise AgentTraceError(f"{where} is not an option; the options are {known}")
        annotation = inspect.get_annotations(rule.check, eval_str=True).get(name, Any)
        try:
            options[name] = TypeAdapter(annotation).validate_python(value)
        except ValidationError as error:
            raise AgentTraceError(f"{where}: {error.errors()[0]['msg']}") from error
    return options
