"""From bytes to spans, and from spans to one `Run`."""
