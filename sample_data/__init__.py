"""A synthetic brain with a glioma, for the demo and the tests. No accuracy claim rests on it."""

from gliomap.sample_data.phantom_series import synthetic_series
from gliomap.sample_data.synthetic import synthetic_case
from gliomap.sample_data.variants import Variant

__all__ = ["Variant", "synthetic_case", "synthetic_series"]
