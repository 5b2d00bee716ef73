"""Reusable widgets, layout helpers and the theme."""
