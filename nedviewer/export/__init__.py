"""Exports of stories and scores: CSV, JSON Lines and the HTML report."""
