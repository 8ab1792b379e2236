"""Rules that set what was requested against what was spent."""
