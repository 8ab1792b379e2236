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


def check_unpacked(unpacked: int, packed: int) -> None:
    if unpacked > LARGEST_FILE:
        raise TooLarge(f"unpacks to more than {LARGEST_FILE // MIB:,} MiB; split it")
    if unpacked > max(ALWAYS_UNPACKED, packed * GREATEST_EXPANSION):
        raise TooLarge(f"unpacks to more than {GREATEST_EXPANSION} times its size")
