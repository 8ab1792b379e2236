"""Regular expressions for phrases that most texts do not hold.

Python's engine tries each alternative at each character. RE2 reads a text once, many times faster, but
has no lookarounds. So RE2 looks for a looser pattern first, and `re` sees only the texts that pass.
"""

import re
from collections.abc import Callable, Iterator

import re2
from propcache.api import cached_property

_PIECE = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?<?[=!]|[*+?}]\+|.", re.S)
_BACK_REFERENCE = re.compile(r"\(\?P=\w+\)")
_LOOKAROUNDS = ("(?=", "(?!", "(?<=", "(?<!")
# Python counts more control characters as white space than RE2 does.
_SPACE, _NOT_SPACE = r"\t-\r\x1c-\x20", r"\x00-\x08\x0e-\x1b!-\x7f"


class Screen:
    """Rules out most of the texts that do not match a pattern, and none that does."""

    def __init__(self, pattern: str, flags: int = 0) -> None:
        self.pattern = pattern
        self._flags = flags

    @cached_property
    def _screen(self) -> Callable[[bytes], object]:
        # A set of one, since a set answers without the cost of a match object.
        screen = re2.Set.SearchSet()
        screen.Add(f"(?ms{'i' if self._flags & re.I else ''}){_loosened(self.pattern)}")
        screen.Compile()
        match: Callable[[bytes], object] = screen.Match
        return match

    def may_be_in(self, text: str) -> bool:
        # Outside ASCII, the engines disagree on what a word is.
        return not text.isascii() or self._screen(text.encode()) is not None


class Phrase(Screen):
    """Answers as the `re.Pattern` would. Each engine compiles it when first needed."""

    @cached_property
    def exact(self) -> re.Pattern[str]:
        return re.compile(self.pattern, self._flags)

    def search(self, text: str) -> re.Match[str] | None:
        return self.exact.search(text) if self.may_be_in(text) else None

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        return self.exact.finditer(text) if self.may_be_in(text) else iter(())


def _loosened(pattern: str) -> str:
    """The pattern in RE2's syntax, matching every ASCII text that it matched, and maybe more."""
    kept = []
    depth = 0
    for piece in _PIECE.findall(_BACK_REFERENCE.sub("(?:.*)", pattern)):
        if depth or piece in _LOOKAROUNDS:
            depth += piece.startswith("(") - (piece == ")")
        elif piece == r"\s":
            kept.append(f"[{_SPACE}]")
        elif piece.startswith("["):
            kept.append(piece.replace(r"\s", _SPACE).replace(r"\S", _NOT_SPACE))
        else:
            kept.append(piece[0] if piece[0] in "*+?}" else piece)  # No quantifier is possessive.
    return "".join(kept)
