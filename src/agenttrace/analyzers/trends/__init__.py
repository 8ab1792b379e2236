"""What the runs of one period add up to, against the period before."""
