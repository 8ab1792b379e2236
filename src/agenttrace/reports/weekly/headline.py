"""The top of the report: what happened, four figures, and why the cost changed."""

from collections.abc import Callable
from dataclasses import dataclass

from agenttrace.analyzers.trends.cost_change import CostChange
from agenttrace.analyzers.trends.figures import Figures, failure_rates_differ
from agenttrace.analyzers.trends.periods import week_name
from agenttrace.analyzers.wording import counted, listed
from agenttrace.reports.formatting import compact, money, number, percent
from agenttrace.reports.weekly import dates
from agenttrace.reports.weekly.report import Report

Quoter = Callable[[str], str]
"""Makes a name from the trace safe to put in a sentence of the format being written."""

STEADY = 0.02
"""A smaller change is called about the same."""
MOSTLY = 0.6
MAX_UNPRICED_SHIFT = 0.1
_TONES = {"up": "error", "down": "good"}
_CAUSES = {
    "Volume": ("there were more runs", "there were fewer runs"),
    "Tokens per run": ("each run used more tokens", "each run used fewer tokens"),
    "Price": ("the average token cost more", "the average token cost less"),
}


@dataclass(frozen=True, slots=True)
class Figure:
    label: str
    value: str
    change: str
    tone: str
    before: str


@dataclass(frozen=True, slots=True)
class Part:
    """One line of the change in cost."""

    label: str
    before: str
    now: str
    usd: float
    amount: str


def title(report: Report) -> str:
    return f"{'Weekly cost' if report.period.week else 'Cost'} and failure report"


def unit(report: Report) -> str:
    return "week" if report.period.week else "period"


def dateline(report: Report) -> str:
    period = report.period
    return " · ".join(filter(None, [dates.span(period), period.week, str(period.start.tzinfo)]))


def lede(report: Report, quote: Quoter) -> list[str]:
    """A paragraph on spend and one on failures."""
    if not report.trend.now.runs:
        return [nothing(report)]
    paragraphs = (_spend_sentence(report), _driver(report, quote)), (_failure_sentence(report), _ways(report))
    return [" ".join(filter(None, sentences)) for sentences in paragraphs]


def nothing(report: Report) -> str:
    """What is said of an empty period."""
    text = f"No run started in {report.period.week or dates.span(report.period)}."
    if not (days := report.recorded_days):
        return f"{text} No other date has data either."
    text += f" There is data for {dates.stretches(days)}."
    latest = week_name(days[-1])
    return text if latest == report.period.week else f"{text} For the latest, use `--week {latest}`."


def figures(report: Report) -> list[Figure]:
    now, before = report.trend.now.figures, report.trend.before.figures

    def figure(label: str, show: Callable[[Figures], str], change: str, judged: bool = False) -> Figure:
        tone = _TONES.get(change.partition(" ")[0], "muted") if judged else "muted"
        return Figure(label, show(now), change, tone, show(before) if before.runs else "")

    spent = _change(now.cost_usd, before.cost_usd) if _spend_comparable(report) else ""
    each = _change(now.cost_per_success, before.cost_per_success) if alike_priced(report) else ""
    return [
        figure("Spend", spend, spent),
        figure("Runs", lambda f: number(f.runs), _change(now.runs, before.runs) if report.comparable else ""),
        figure(
            "Failure rate",
            lambda f: rate(f.failure_rate),
            _points(now, before),
            failure_rates_differ(now, before),
        ),
        figure("Cost per successful run", _per_success, each, judged=True),
    ]


def spend(figures: Figures) -> str:
    return _at_least(figures, figures.cost_usd)


def rate(share: float | None) -> str:
    """To a tenth of a point, since failure rates are small and their changes smaller."""
    if share is None or share in (0, 1):
        return percent(share)
    return "<0.1%" if share < 0.0005 else ">99.9%" if share >= 0.9995 else f"{share:.1%}"


def amount(report: Report, usd: float | None, signed: bool = False) -> str:
    """A part of the spend. Against a dollar or more, fractions of a cent are noise."""
    if not usd:
        return money(usd)
    sign = "−" if usd < 0 else "+" if signed else ""
    if (report.trend.now.figures.cost_usd or 0) < 1:
        return sign + money(abs(usd))
    return f"{sign}${abs(usd):,.2f}" if abs(usd) >= 0.005 else "$0.00" if signed else "<$0.01"


def parts(change: CostChange) -> list[Part]:
    """The three parts and their total, rounded so that they add up as they are printed."""
    now, before = change.now, change.before
    larger = max(now.cost_usd, before.cost_usd)
    digits = 2 if larger >= 0.1 else 4 if larger >= 0.001 else 6
    ends = [round(round(side.cost_usd, digits) * 10**digits) for side in (before, now)]
    exact = [usd * 10**digits for usd in (change.volume_usd, change.tokens_per_run_usd, change.price_usd)]
    units = [round(value) for value in exact]
    while gap := ends[1] - ends[0] - sum(units):
        step = 1 if gap > 0 else -1
        # A factor that did not move keeps its zero.
        units[max(range(3), key=lambda at: (exact[at] != 0, step * (exact[at] - units[at])))] += step

    def dollars(count: int) -> str:
        return f"${abs(count) / 10**digits:,.{digits}f}"

    sides = (before, now)
    rows = {
        "Volume": [counted(side.runs, "run") for side in sides],
        "Tokens per run": [compact(side.tokens_per_run) for side in sides],
        "Price": [f"{money(side.usd_per_token * 1e6)}/M tokens" for side in sides],
        "Spend": [dollars(end) for end in ends],
    }
    return [
        Part(label, old, new, n / 10**digits, ("+" if n > 0 else "−" if n < 0 else "") + dollars(n))
        for (label, (old, new)), n in zip(rows.items(), (*units, sum(units)), strict=True)
    ]


def movers(report: Report, quote: Quoter) -> str:
    """The workflows, agents and models whose spend rose or fell most."""
    if not _spend_comparable(report):
        return ""
    found = []
    for by in ("workflow", "agent", "model"):
        rows = [row for row in report.trend.breakdowns[by].rows if row.change_usd and row.name]
        rows.sort(key=lambda row: -abs(row.change_usd or 0))
        large = [row for row in rows[:2] if abs(row.change_usd or 0) >= abs(rows[0].change_usd or 0) / 4]
        moves = [f"{quote(row.name)} {_moved(report, row.change_usd or 0)}" for row in large]
        found += [f"By {by}, {' and '.join(moves)}."] if len(rows) > 1 else []
    return " ".join(found)


def alike_priced(report: Report) -> bool:
    """A move to a model with no price must not pass for a saving."""
    sides = report.trend.now.figures, report.trend.before.figures
    now, before = (side.unpriced_calls / (side.llm_calls or 1) for side in sides)
    return abs(now - before) <= MAX_UNPRICED_SHIFT


def _moved(report: Report, usd: float) -> str:
    return f"{'rose' if usd > 0 else 'fell'} {amount(report, abs(usd))}"


def _driver(report: Report, quote: Quoter) -> str:
    """The workflow that accounts for most of a change, if one does."""
    change, rows = report.trend.cost_change, report.trend.breakdowns["workflow"].rows
    if not (change and rows[1:] and _spend_comparable(report)):
        return ""
    if abs(change.total_usd) <= STEADY * change.before.cost_usd:
        return ""
    top = max(rows, key=lambda row: (row.change_usd or 0) / change.total_usd)
    if (top.change_usd or 0) / change.total_usd < MOSTLY:
        return ""
    way = "rise" if change.total_usd > 0 else "fall"
    return f"The main {way} was in {quote(top.name)} ({amount(report, top.change_usd, signed=True)})."


def _spend_sentence(report: Report) -> str:
    now, before = report.trend.now.figures, report.trend.before.figures
    if now.cost_usd is None:
        return f"Spend is unknown, since no model call {'had a price' if now.llm_calls else 'was recorded'}."
    if not (_spend_comparable(report) and (change := _change(now.cost_usd, before.cost_usd))):
        return f"Spend {'so far is' if report.unfinished else 'was'} {spend(now)}."
    if not change.startswith(("up", "down")):
        return f"Spend was {spend(now)}, about the same as the {unit(report)} before."
    return f"Spend was {spend(now)}, {change} on the {unit(report)} before{_cause(report.trend.cost_change)}."


def _cause(change: CostChange | None) -> str:
    if change is None:
        return ""
    rose = change.total_usd > 0
    amounts = change.volume_usd, change.tokens_per_run_usd, change.price_usd
    pushes = zip((usd if rose else -usd for usd in amounts), _CAUSES.values(), strict=True)
    causes = sorted(((usd, words[not rose]) for usd, words in pushes if usd > 0), reverse=True)
    if not causes:
        return ""
    alone = causes[0][0] >= MOSTLY * sum(usd for usd, _ in causes)
    return ", mostly because " + " and ".join(words for _, words in causes[: 1 if alone else 2])


def _failure_sentence(report: Report) -> str:
    now, before = report.trend.now.figures, report.trend.before.figures
    runs = counted(now.runs or 0, "run")
    if now.failed_runs:
        text = f"{now.failed_runs:,} of {runs} failed ({rate(now.failure_rate)})"
    else:
        text = "The one run did not fail" if now.runs == 1 else f"None of the {runs} failed"
    if not before.runs:
        return f"{text}."
    earlier, when = rate(before.failure_rate), f"the {unit(report)} before"
    if earlier == rate(now.failure_rate):
        return f"{text}, the same rate as {when}."
    if failure_rates_differ(now, before):
        way = "up" if (now.failure_rate or 0) > (before.failure_rate or 0) else "down"
        return f"{text}, {way} from {earlier} {when}."
    return f"{text}, against {earlier} {when}: a difference that chance could explain."


def _ways(report: Report) -> str:
    """How the failures were decided."""
    outcomes = report.trend.now.outcomes
    counts = {
        "scored too low": outcomes.by_score,
        "ended in an error": outcomes.by_error,
        "raised an alarm": outcomes.by_alarm,
    }
    ways = {way: count for way, count in counts.items() if count}
    if len(ways) > 1:
        return f"Of the failures, {listed(f'{count:,} {way}' for way, count in ways.items())}."
    return "".join(
        f"{'The failed run' if count == 1 else 'Each failed run'} {way}." for way, count in ways.items()
    )


def _spend_comparable(report: Report) -> bool:
    return report.comparable and alike_priced(report)


def _per_success(figures: Figures) -> str:
    return _at_least(figures, figures.cost_per_success) if figures.successful_runs else "no success"


def _at_least(figures: Figures, usd: float | None) -> str:
    return ("at least " if usd is not None and figures.unpriced_calls else "") + money(usd)


def _change(now: float | None, before: float | None) -> str:
    if now is None or not before:
        return ""
    ratio = now / before - 1
    if abs(ratio) < STEADY:
        return "about the same" if ratio else "no change"
    return f"{'up' if ratio > 0 else 'down'} {percent(abs(ratio))}"


def _points(now: Figures, before: Figures) -> str:
    if now.failure_rate is None or before.failure_rate is None:
        return ""
    # From the rates as they are printed, so that a reader's own subtraction agrees.
    points = round(round(100 * now.failure_rate, 1) - round(100 * before.failure_rate, 1), 1)
    if not points:
        return "no change" if now.failure_rate == before.failure_rate else "about the same"
    return f"{'up' if points > 0 else 'down'} {abs(points):.1f} points"
