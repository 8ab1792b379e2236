"""Compares variants on the same tasks, at what they really spent."""
