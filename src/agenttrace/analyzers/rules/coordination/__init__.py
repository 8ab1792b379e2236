"""Rules about how a team divides, times and reviews its work."""
