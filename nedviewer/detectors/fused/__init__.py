"""Detectors that fuse several kinds of evidence that two stories report the same event."""
