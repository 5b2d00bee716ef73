"""Experiments on labelled streams: parameter sweeps, classification, training and the paper's settings."""
