"""The Events page, which lists the detected events of the current run."""
