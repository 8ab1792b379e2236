"""The weekly cost and failure report: one `Report`, written as a page, Markdown, CSV or JSON."""

from agenttrace.reports.weekly.page import render_weekly
from agenttrace.reports.weekly.report import Report, weekly_report

__all__ = ["Report", "render_weekly", "weekly_report"]
