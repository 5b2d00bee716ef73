"""Readers for live sources: growing files, pipes and feeds."""
