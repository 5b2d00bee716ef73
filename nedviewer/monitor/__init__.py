"""Monitoring of live sources, independent of Qt."""
