"""Keeps trace text from driving a terminal or reordering the words around it."""

import re

from rich.text import Text

# Control characters but for tab and newline, direction overrides, and surrogates, which UTF-8 cannot hold.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def defused(text: str) -> str:
    """`text` with each unsafe character spelt out, as in `\\x1b`."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def terminal_text(text: str, style: str = "") -> Text:
    """Trace text for a rich console, which reads no markup or emoji code in a `Text`."""
    return Text.assemble((defused(text), style))
