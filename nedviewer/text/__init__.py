"""From text to term counts, weighted vectors and embeddings."""
