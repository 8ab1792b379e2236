"""Each prompt of a conversation repeats the one before, and only its new messages need redacting."""

from typing import NamedTuple

from agenttrace.redaction import Redactor

_CONVERSATIONS = 16
_LONGEST_CHARS = 1_000_000
_EMPTY_START = "[{}"


class _Start(NamedTuple):
    """An earlier prompt, less its closing bracket."""

    redactor: Redactor
    text: str
    redacted: str


class Histories:
    """Safe to share between threads: a race can only make it forget."""

    def __init__(self) -> None:
        self._recent: list[_Start] = []

    def redacted(self, messages: str, redactor: Redactor) -> str:
        """The same as `redactor.text`, for a JSON list of objects. Each of them is redacted on its own."""
        recent = self._recent
        known = next((s for s in recent if messages.startswith(s.text) and s.redactor is redactor), None)
        if known:
            rest = redactor.text(_EMPTY_START + messages[len(known.text) :])
            redacted = known.redacted + rest.removeprefix(_EMPTY_START)
        else:
            redacted = redactor.text(messages)
        if messages.endswith("}]") and len(messages) <= _LONGEST_CHARS:
            others = [start for start in recent if start is not known][: _CONVERSATIONS - 1]
            self._recent = [_Start(redactor, messages[:-1], redacted[:-1]), *others]
        return redacted
