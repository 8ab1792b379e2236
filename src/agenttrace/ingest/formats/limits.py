"""What one file may cost to read. docs/formats.md states these."""

MIB = 1024 * 1024
LARGEST_FILE = 2048 * MIB
GREATEST_EXPANSION = 250
ALWAYS_UNPACKED = 128 * MIB
"""A file that unpacks to no more than this is read however well it was compressed."""
DEEPEST_VALUE = 100
DEEPEST_PACKING = 4
LISTED_FAULTS = 20

TOO_DEEP = f"a value is nested more than {DEEPEST_VALUE} levels deep"


class TooLarge(Exception):
    """The whole file is refused."""


def unpacked_limit(size: int) -> int:
    return min(LARGEST_FILE, max(ALWAYS_UNPACKED, size * GREATEST_EXPANSION))
