"""A detector's settings, and its run over a stream."""
