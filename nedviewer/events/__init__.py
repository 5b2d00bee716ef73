"""Grouping a run's stories into detected events, and summarising, editing and measuring those events."""
