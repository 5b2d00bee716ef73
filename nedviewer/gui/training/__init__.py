"""Training a detector's evidence weights on the stream's labels."""
