"""Readers that convert files, directories, DataFrames and live sources to a `Stream`."""
