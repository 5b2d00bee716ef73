"""Supervised learning of term weights, metrics and classifiers."""
