"""Audits and incidents for a terminal."""

from agenttrace.reports.terminal.audit import print_audit
from agenttrace.reports.terminal.incident import print_incident

__all__ = ["print_audit", "print_incident"]
