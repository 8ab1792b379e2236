"""The shared types and attribute names. No I/O."""
