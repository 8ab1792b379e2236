"""The built-in rules, one a module."""
