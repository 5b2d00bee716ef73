"""Figures described as data, shared by the window, exported images and the report."""
