"""The public Python API, which accepts files or pandas objects and returns pandas objects."""
