"""The weekly report as one HTML file."""

from functools import partial

from agenttrace.analyzers.trends.breakdowns import MAX_ROWS
from agenttrace.reports import incident_page
from agenttrace.reports.formatting import clip
from agenttrace.reports.page import render_page
from agenttrace.reports.quotes import quotes
from agenttrace.reports.weekly import dates, headline, sentences
from agenttrace.reports.weekly.charts import MAX_BARS, charts
from agenttrace.reports.weekly.report import FIX_FIRST, Report
from agenttrace.reports.wording import NAME_CHARS


def render_weekly(report: Report) -> str:
    return render_page(
        "weekly/weekly.html",
        styles=(*incident_page.STYLES, "weekly/weekly.css"),
        report=report,
        trend=report.trend,
        charts=charts(report) if report.trend.now.runs else [],
        dates=dates,
        headline=headline,
        say=sentences,
        name=lambda text: clip(text, NAME_CHARS),
        usd=partial(headline.amount, report),
        quotes=quotes,
        fix_first=FIX_FIRST,
        max_rows=MAX_ROWS,
        max_bars=MAX_BARS,
    )
