"""Importing story files, label files and live sources into the window."""
