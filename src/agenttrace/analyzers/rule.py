"""What a rule is: a plain function of a run, whose keyword arguments are its options."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from agenttrace.model.findings import Finding, NotChecked

Outcomes = Iterable[Finding | NotChecked]
Check = Callable[..., Outcomes]
Family = Literal["handoff", "mast", "coordination", "budget", "custom"]

Need = Literal["content", "complete", "clock", "usage"]
"""What a run must have before a rule is called: message text, every span, timestamps or token counts."""


@dataclass(frozen=True, slots=True)
class Rule:
    name: str
    check: Check
    family: Family = "custom"
    mast: str | None = None
    needs: tuple[Need, ...] = ()

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.check) or ""

    @property
    def summary(self) -> str:
        return self.doc.partition("\n")[0]

    @property
    def options(self) -> dict[str, Any]:
        """Each option's default."""
        parameters = inspect.signature(self.check).parameters.values()
        return {item.name: item.default for item in parameters if item.default is not item.empty}


def rule(family: Family, *, mast: str | None = None, needs: tuple[Need, ...] = ()) -> Callable[[Check], Rule]:
    """Declare a built-in rule, named after its function.

    The docstring is the rule's page: a one-line summary, then what it finds, then paragraphs that start
    with "Stays silent on", "Cannot see" and, where there are options, "Options:".
    """
    return lambda check: Rule(check.__name__.replace("_", "-"), check, family, mast, needs)
