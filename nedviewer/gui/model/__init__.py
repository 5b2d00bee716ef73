"""The application state and background jobs, without widgets."""
