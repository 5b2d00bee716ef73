"""Explanations of scores, and suggested causes of errors."""
