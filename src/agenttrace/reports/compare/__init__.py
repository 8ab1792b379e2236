"""A comparison of variants, for a terminal, as JSON and as a page."""
