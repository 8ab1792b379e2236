from agenttrace.analyzers.budget import THINKING_EFFORTS, bought_nothing, thinking_by_call
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.budget._spend import UNCOUNTED, by_level
from agenttrace.analyzers.wording import counted
from agenttrace.model.findings import Finding
from agenttrace.model.run import Run


@rule("budget", needs=("usage",))
def effort_unused(run: Run) -> Outcomes:
    """An effort level of medium or above bought no thinking at all.

    Every counted call to the model at that level reports zero thinking tokens. Either the model found the
    work easy, or the setting is dropped on its way to the provider. It is `info`.

    Stays silent on the levels below medium, where no thinking is common, and on a level at which any call
    of the run did think.

    Cannot see the spend of a provider that reports no count. That is listed as not checked, never as zero.
    """
    spent = thinking_by_call(run)
    for (model, effort), calls in by_level(run).items():
        counts = [spent[call].tokens for call in calls]
        if bought_nothing(effort, counts):
            yield Finding.at(
                calls[counts.index(0)],
                f"Effort {effort} bought no thinking from {model} in {counted(counts.count(0), 'call')}.",
                fix="Check that this model and gateway honour the setting before comparing effort levels.",
                severity="info",
            )
        elif effort in THINKING_EFFORTS and not any(counts):
            yield UNCOUNTED
