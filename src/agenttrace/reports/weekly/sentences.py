"""What the page and the Markdown both say below the headline. Backticks enclose code."""

from collections.abc import Iterator

from agenttrace.analyzers.engine import all_rules
from agenttrace.analyzers.trends.anomalies import MIN_DAYS, Anomaly
from agenttrace.analyzers.trends.problems import RUN_ERROR, Problem
from agenttrace.analyzers.wording import counted, listed
from agenttrace.model.mast import MODES
from agenttrace.reports import wording
from agenttrace.reports.formatting import compact, duration, percent, share
from agenttrace.reports.weekly import dates
from agenttrace.reports.weekly.headline import Quoter, alike_priced, amount, unit
from agenttrace.reports.weekly.report import Report

ID_CHARS = 16
BUDGET_OWNERS = {"run": "workflow", "call": "agent"}
NOT_RECORDED = "(not recorded)"


def warnings(report: Report) -> list[str]:
    """What a reader must know before trusting the headline."""
    found = list(report.notes)
    models = report.trend.breakdowns["model"].rows
    if len({row.name.endswith(wording.DEMO_MODEL_SUFFIX) for row in models}) > 1:
        found.append(
            "These figures mix your runs with the demo's. `agenttrace audit` says how to remove those."
        )
    if runs := report.trend.now.runs:
        seen = report.trend.now.coverage
        found += [*_period_warnings(report), *_cost_warnings(report)]
        found += wording.caveats_for(
            runs, incomplete=seen.incomplete, sampled=seen.sampled, without_content=seen.without_content
        )
    if report.trend.untimed_runs:
        found.append(
            f"Left out: {counted(report.trend.untimed_runs, 'run')} with no timestamps. "
            "`agenttrace audit` covers such runs."
        )
    if report.skipped:
        found.append(f"Left out: {counted(report.skipped, 'piece')} of input that could not be read.")
    return found


def _period_warnings(report: Report) -> Iterator[str]:
    name = unit(report)
    if not report.trend.before.runs:
        yield f"The {name} before has no runs, so there is nothing to compare with."
    elif report.unfinished:
        yield f"This {name} is not over, so its totals are not compared with the one before."
    elif silent := report.silent_days:
        yield (
            f"No run was recorded on {listed(map(dates.day, silent))}, unlike the {name} before. "
            "If recording stopped, the totals are too low."
        )
    if first := report.records_begin:
        yield (
            f"The data begins on {dates.day(first)}, partway through the {name} before, "
            "so rates are compared and totals are not."
        )


def _cost_warnings(report: Report) -> Iterator[str]:
    now, before, name = report.trend.now, report.trend.before, unit(report)
    counts = [
        f"{side.figures.unpriced_calls:,} of {counted(side.figures.llm_calls, 'model call')} {when}"
        for side, when in ((now, f"this {name}"), (before, f"the {name} before"))
        if side.figures.unpriced_calls
    ]
    if counts:
        ending = "" if alike_priced(report) or not before.runs else ", and is not compared"
        yield f"Spend leaves out {' and '.join(counts)}, which had no price or token count{ending}."
    if before.coverage.sampled and not now.coverage.sampled:
        yield f"Traces were sampled in the {name} before, so its totals cover only what was kept."


def problem_title(problem: Problem) -> str:
    if problem.rule == RUN_ERROR:
        return "Runs ended in an error"
    rule = all_rules().get(problem.rule)
    return (rule and rule.summary.rstrip(".")) or problem.rule


def extent(report: Report, problem: Problem) -> str:
    """Such as "6 runs (5%), up from 1"."""
    text = f"{counted(problem.runs, 'run')} ({percent(problem.runs / report.trend.now.runs)})"
    if not report.comparable:
        return text
    if not problem.runs_before:
        return f"{text}, new this {unit(report)}"
    if problem.runs == problem.runs_before:
        return f"{text}, as many as the {unit(report)} before"
    return f"{text}, {'up' if problem.runs > problem.runs_before else 'down'} from {problem.runs_before:,}"


def loss(report: Report, problem: Problem) -> str:
    if problem.wasted_usd:
        return f"{amount(report, problem.wasted_usd)} wasted"
    runs = "That run" if problem.runs == 1 else "Those runs"
    return "Cost unknown" if problem.cost_usd is None else f"{runs} cost {amount(report, problem.cost_usd)}"


def unexplained(report: Report) -> str:
    """The failures that no listed problem accounts for. A command to see one follows it."""
    if not (count := report.trend.now.outcomes.unexplained):
        return ""
    return f"{counted(count, 'run')} failed by score with no alarm to say why. The latest:"


def where(problem: Problem, quote: Quoter) -> str:
    """Such as "scout and lead, in support"."""
    agents, workflows = (
        listed(quote(name) for name, _ in counts) for counts in (problem.agents, problem.workflows)
    )
    return f"{agents}, in {workflows}" if agents and agents != workflows else workflows


def reference(run_id: str) -> str:
    """Enough of an id to find the run among millions. A 64-bit id starts with zeros, which tell nothing."""
    return run_id[: len(run_id) - len(run_id.lstrip("0")) + ID_CHARS]


def show_command(report: Report, run_id: str) -> str:
    return f"agenttrace show {reference(run_id)} {report.show_arguments}".strip()


def anomaly(item: Anomaly, quote: Quoter) -> str:
    return (
        f"{quote(item.agent)} used {compact(item.tokens)} tokens on {dates.day(item.day)}, "
        f"{item.tokens / item.usual_tokens:,.1f} times its usual {compact(item.usual_tokens)}, "
        f"in {counted(item.runs, 'run')} (usually {round(item.usual_runs):,})."
    )


def no_anomaly(report: Report) -> str:
    if report.trend.anomalies is None:
        return f"It takes {MIN_DAYS} days of an agent's token counts to tell whether a day is unusual."
    return "No agent's daily use stood out."


def mode_name(mast: str) -> str:
    return f"{mast} {MODES.get(mast, '')}".strip()


def latency(report: Report) -> str:
    now, before = report.trend.now.figures, report.trend.before.figures
    if now.p50_seconds is None:
        return "Run times are unknown."
    text = (
        f"The median run took {duration(now.p50_seconds)} (p50), and the p95 was {duration(now.p95_seconds)}"
    )
    if before.p50_seconds is not None:
        text += f", against {duration(before.p50_seconds)} and {duration(before.p95_seconds)} before"
    return f"{text}."


def cache(report: Report) -> str:
    now, before = report.trend.now, report.trend.before
    saved, cached = now.cache_savings_usd, now.cached_tokens
    if saved is None and cached is None:
        return "No call reported its use of the prompt cache, so savings are unknown."
    if not (saved or cached):
        return "The prompt cache served no tokens."
    text = f"The prompt cache served {percent(share(cached, now.figures.input_tokens))} of input tokens"
    text = text if cached is not None else "The prompt cache was written to"
    if saved is None:
        return f"{text}; what that saved is unknown."
    text += (
        f" and saved {amount(report, saved)}"
        if saved >= 0
        else f" and cost {amount(report, -saved)} more than it saved"
    )
    if report.comparable and before.cache_savings_usd is not None:
        text += f", against savings of {amount(report, before.cache_savings_usd)} before"
    return f"{text}."


def how_failed(report: Report) -> str:
    outcomes, runs = report.trend.now.outcomes, report.trend.now.runs
    ways = []
    if outcomes.scored:
        ways.append(
            f"Of {counted(outcomes.scored, 'run')} with a score, "
            f"{_count(outcomes.by_score)} fell below the pass mark."
        )
    if runs > outcomes.scored:
        ways.append(
            f"Of {counted(runs - outcomes.scored, 'run')} with no score, "
            f"{_count(outcomes.by_error)} ended in an error "
            f"and {_count(outcomes.by_alarm)} raised an alarm; either counts as failing."
        )
    if outcomes.unproven:
        ways.append(
            f"The successes include {counted(outcomes.unproven, 'run')} with no score and too little "
            "recorded to check, so the true failure rate may be higher."
        )
    if outcomes.failed_cost_usd is not None:
        ways.append(f"Failed runs cost {amount(report, outcomes.failed_cost_usd)}.")
    return " ".join(ways)


def _count(number: int) -> str:
    return f"{number:,}" if number else "none"


def unpriced(report: Report, quote: Quoter) -> str:
    now = report.trend.now
    blind = now.coverage.without_calls
    ending = f" No model call was recorded in {counted(blind, 'run')}." if blind else ""
    if not (count := now.figures.unpriced_calls):
        return f"Every recorded model call was priced.{ending}" if now.figures.llm_calls else ending.strip()
    rows = [row for row in report.trend.breakdowns["model"].rows if row.now.unpriced_calls]
    rows.sort(key=lambda row: -row.now.unpriced_calls)
    models = listed(f"{quote(row.name or NOT_RECORDED)} ({row.now.unpriced_calls:,})" for row in rows)
    return f"{counted(count, 'call')} had no price or no token count{': ' if models else ''}{models}.{ending}"


def unchecked(report: Report) -> str:
    if not (count := report.trend.now.coverage.not_fully_checked):
        return "Every rule could check every run."
    runs = counted(report.trend.now.runs, "run")
    return f"In {count:,} of {runs}, at least one rule had too little to go on."
