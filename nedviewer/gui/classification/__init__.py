"""The Metrics page, which evaluates term weightings and metrics by classifying labelled stories."""
