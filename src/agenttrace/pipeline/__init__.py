"""Feeds runs from files or a store through the analyzers."""
