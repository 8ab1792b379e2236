"""One pass over some bytes that says which patterns are worth trying on them."""

import re
import threading
from collections.abc import Iterable
from functools import cache, cached_property

import re2


class Hints:
    """Reports every pattern that matches, and sometimes one that does not."""

    def __init__(self, patterns: Iterable[str], *, have_keywords: bool) -> None:
        """`have_keywords` says that each pattern needs some rare text, as `sk-` or `password`."""
        self._patterns = tuple(_loosened(pattern).encode() for pattern in patterns)
        self._have_keywords = have_keywords
        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        options.max_mem = 64 << 20
        self._automaton = re2.Set.SearchSet(options)
        for pattern in self._patterns:
            self._automaton.Add(pattern)
        self._automaton.Compile()

    def which(self, data: bytes) -> list[int]:
        """The numbers of the patterns."""
        return self._automaton.Match(data) or []

    def any_in_bulk(self, data: bytes) -> bool:
        """Whether there is any. Several times quicker than `which`, after a slow first call."""
        return self._search.finds(data) if self._have_keywords else bool(self.which(data))

    @cached_property
    def _search(self) -> "_KeywordSearch":
        return _keyword_search(self._patterns)


class _KeywordSearch:
    """Hyperscan skips from keyword to keyword. On patterns that have none it is slower than RE2."""

    def __init__(self, patterns: tuple[bytes, ...]) -> None:
        # A recorded program never gets here, and need not load it.
        import hyperscan

        self._database = hyperscan.Database()
        self._database.compile(patterns, flags=hyperscan.HS_FLAG_SINGLEMATCH)
        self._scratch_lock = threading.Lock()

    def finds(self, data: bytes) -> bool:
        matches: list[object] = []
        with self._scratch_lock:
            self._database.scan(data, lambda *match: matches.append(match))
        return bool(matches)


_keyword_search = cache(_KeywordSearch)


def _loosened(pattern: str) -> str:
    """A pattern that matches at least as much, with no counters to multiply the automaton's states.

    It has no word boundaries either, since in protobuf the byte before a string is its length.
    """
    pattern = re.sub(r"\(\?P<\w+>", "(?:", pattern).replace(r"\b", "")
    return re.sub(r"\{(\d+),\d{2,}\}", r"{\1,}", pattern)
