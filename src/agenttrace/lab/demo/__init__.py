"""Two weeks in the life of a made-up shop whose teams run on a scripted model."""
