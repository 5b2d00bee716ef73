"""Error review: verdicts, notes, label corrections and review queues."""
