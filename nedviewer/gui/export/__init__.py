"""Exports of stories, plots, settings and the report."""
