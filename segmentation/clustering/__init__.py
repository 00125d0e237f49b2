"""General clustering of (n, d) arrays. Knows nothing of MRI."""
