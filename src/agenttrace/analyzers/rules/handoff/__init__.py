"""Rules about facts that were lost, changed or made up between agents."""
