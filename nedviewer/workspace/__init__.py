"""The workspace model, its SQLite file format, and autosave."""
