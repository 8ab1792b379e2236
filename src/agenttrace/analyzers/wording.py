"""Small pieces of the sentences that findings are written in."""

from collections.abc import Iterable

NAMES_SHOWN = 3


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    """Distinct names as "a, b and c", or as "a, b, c and 4 more"."""
    shown = list(dict.fromkeys(names))
    if len(shown) > NAMES_SHOWN + 1:
        shown[NAMES_SHOWN:] = [f"{len(shown) - NAMES_SHOWN} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
