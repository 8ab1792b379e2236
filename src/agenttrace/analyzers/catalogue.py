"""The rule reference, as Markdown made from the rules' own docstrings."""

import json
from difflib import get_close_matches

from agenttrace.analyzers.engine import all_rules
from agenttrace.analyzers.rule import Family, Need, Rule
from agenttrace.model.errors import AgentTraceError
from agenttrace.model.mast import MODES

_TITLES: dict[Family, str] = {
    "handoff": "Handoffs",
    "mast": "MAST failure modes",
    "coordination": "Coordination",
    "budget": "Budgets",
    "custom": "From installed packages",
}
_NEEDS: dict[Need, str] = {
    "content": "message text",
    "complete": "every span of the run",
    "clock": "timestamps",
    "usage": "token counts",
}
_INTRODUCTION = """\
# Rules

<!-- Generated from the rules' docstrings by `agenttrace rules --markdown`. Edit those, not this page. -->

Rules run offline, and give the same findings every time. A finding of severity `warning` or `error` is an
alarm; a doubtful one is `info`. Where a trace holds too little to decide, the rule is listed as not checked.
The MAST numbers are the failure modes of Cemri et al., arXiv 2503.13657.

`agenttrace rules NAME` prints one rule's section. To switch a rule off, fix its severity or set its options,
give it a table in `agenttrace.toml`:

```toml
[rules.vague-brief]
enabled = false

[rules.review-churn]
severity = "error"
max_rounds = 3
```
"""


def find(name: str) -> Rule:
    rules = all_rules()
    if name not in rules:
        near = get_close_matches(name.lower(), rules, n=1)
        hint = f"did you mean {near[0]}?" if near else "`agenttrace rules` lists them"
        raise AgentTraceError(f"no rule is named {name}; {hint}")
    return rules[name]


def by_family() -> dict[str, list[Rule]]:
    """The rules under their headings, in the order that they are listed."""
    rules = sorted(all_rules().values(), key=lambda rule: (rule.mast or "") if rule.family == "mast" else "")
    families = {title: [r for r in rules if r.family == family] for family, title in _TITLES.items()}
    return {title: members for title, members in families.items() if members}


def page(rule: Rule) -> str:
    parts = [f"### {rule.name}", rule.doc or "This rule has no docstring."]
    facts = [f"- MAST mode: {rule.mast}, {MODES[rule.mast]}"] if rule.mast else []
    if rule.needs:
        facts.append(f"- Needs: {', '.join(_NEEDS[need] for need in rule.needs)}")
    if defaults := [
        f"`{name} = {_toml(value)}`" for name, value in rule.options.items() if value is not None
    ]:
        facts.append(f"- Defaults: {', '.join(defaults)}")
    return "\n\n".join(filter(None, [*parts, "\n".join(facts)])) + "\n"


def reference() -> str:
    families = by_family()
    index = ["| Rule | MAST | Finds |", "|---|---|---|"]
    index += [
        f"| [{rule.name}](#{rule.name}) | {rule.mast or ''} | {rule.summary} |"
        for members in families.values()
        for rule in members
    ]
    parts = [_INTRODUCTION, "\n".join(index) + "\n"]
    for title, members in families.items():
        parts += [f"## {title}\n", *map(page, members)]
    return "\n".join(parts)


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
