"""Support vector data description: exact minimum enclosing balls, updated incrementally."""
