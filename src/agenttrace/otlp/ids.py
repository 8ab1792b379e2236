"""Trace and span ids as text."""

import base64
import re

_HEX = re.compile(r"(?:0x)?([0-9a-fA-F]+)")
_BASE64 = re.compile(r"(?:[\w+/-]{11}){1,2}(?:==?)?", re.ASCII)
_PADDED_LENGTHS = (12, 24)


def hex_id(text: str) -> str:
    """An OpenTelemetry id, written in hex or base64, as lower-case hex. Any other id is kept as it is."""
    if match := _HEX.fullmatch(text):
        return match[1].lower()
    if len(text) in _PADDED_LENGTHS and _BASE64.fullmatch(text):
        return base64.urlsafe_b64decode(text).hex()
    return text


def optional_id(text: str | None) -> str | None:
    """None for the ways that writers say there is no such span: no id, an empty one, or zeros."""
    found = hex_id(text) if text else ""
    return found if found.strip("0") else None
