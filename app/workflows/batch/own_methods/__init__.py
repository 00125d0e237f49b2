"""Methods that are not built in: getting them to the workers, and noticing that they changed."""
