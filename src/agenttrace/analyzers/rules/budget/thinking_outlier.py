from statistics import median

from agenttrace.analyzers.budget import outlier_limit, thinking_by_call
from agenttrace.analyzers.rule import Outcomes, rule
from agenttrace.analyzers.rules.budget._spend import by_level
from agenttrace.model.findings import Finding
from agenttrace.model.run import Run


@rule("budget", needs=("usage",))
def thinking_outlier(run: Run) -> Outcomes:
    """One call thought ten times as much as its peers at the same model and effort level.

    A level sets no number, so the other calls are the only yardstick. The call must also have spent over
    2,000 thinking tokens, among at least five that thought. It is `info`: the call may simply have had the
    hard part of the task.

    Stays silent on calls at different levels or to different models.

    Cannot see other runs. The weekly report makes the same comparison across all of them.
    """
    spent = thinking_by_call(run)
    for (model, effort), calls in by_level(run).items():
        counts = {call: tokens for call in calls if (tokens := spent[call].tokens)}
        limit = outlier_limit(list(counts.values()))
        if limit is not None and (most := max(counts.values())) > limit:
            call = max(counts, key=counts.__getitem__)
            about = "" if spent[call].basis == "reported" else "about "
            yield Finding.at(
                call,
                f"{call.agent} spent {about}{most:,} thinking tokens in one call, where the median for "
                f"{model} at effort {effort} was {median(counts.values()):,.0f}.",
                fix="Read this call's prompt for a contradiction or a missing fact that held it up.",
                severity="info",
            )
