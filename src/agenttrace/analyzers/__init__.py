"""Pure functions of one run, or of many results."""
