"""The further series of an exam: finding, naming and reading them."""
