"""Verdicts, notes and label corrections, and the workspace's storage."""
