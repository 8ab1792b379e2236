"""Replace secrets and personal data with placeholders, or drop content altogether.

redactor = Redactor.from_env()
redactor.text(prompt)
"""

from agenttrace.redaction.protobuf import redact_request
from agenttrace.redaction.redactor import CONTENT_VARIABLE, KEY_VARIABLE, KINDS_VARIABLE, Redactor
from agenttrace.redaction.shapes import PERSONAL_KINDS

__all__ = [
    "CONTENT_VARIABLE",
    "KEY_VARIABLE",
    "KINDS_VARIABLE",
    "PERSONAL_KINDS",
    "Redactor",
    "redact_request",
]
