"""One rule for each way that a trace can prove a MAST failure mode."""
