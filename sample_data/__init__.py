"""A synthetic brain with a glioma, for the demo and the tests. No accuracy claim rests on it."""

from gliomap.sample_data.synthetic import synthetic_case

__all__ = ["synthetic_case"]
