"""Why rules could not decide, across runs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Gap:
    reason: str
    rules: list[str]
    runs: int


class GapTally:
    def __init__(self) -> None:
        self._runs: Counter[str] = Counter()
        self._rules: dict[str, set[str]] = defaultdict(set)
        self._first: dict[str, tuple[int, str, int]] = {}

    def add(self, rules_by_reason: Mapping[str, Iterable[str]], order: int, run_id: str) -> None:
        """Of reasons that are equally common, that of the run with the lowest `order` comes first."""
        for place, (reason, rules) in enumerate(rules_by_reason.items()):
            self._runs[reason] += 1
            self._rules[reason].update(rules)
            seen = order, run_id, place
            self._first[reason] = min(self._first.get(reason, seen), seen)

    def commonest_first(self) -> list[Gap]:
        reasons = sorted(self._runs, key=lambda reason: (-self._runs[reason], self._first[reason]))
        return [Gap(reason, sorted(self._rules[reason]), self._runs[reason]) for reason in reasons]
