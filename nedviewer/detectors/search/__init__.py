"""Exact cosine search over sparse vectors."""
