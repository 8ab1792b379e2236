"""Runs a task file through variants, at several budgets and under several conditions."""
