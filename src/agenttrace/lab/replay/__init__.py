"""Re-issues the recorded calls that follow a handoff, with and without a change to it."""
