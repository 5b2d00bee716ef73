"""Explanations of a story's score, and error analysis."""
