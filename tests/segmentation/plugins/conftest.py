import pytest

from gliomap.sample_data import synthetic_case
from gliomap.segmentation import prepare_case


@pytest.fixture(scope="session")
def case():
    return prepare_case(synthetic_case(spacing=4.0))


@pytest.fixture(scope="session")
def bright(case):
    """What the tests' methods find. It lies in one hemisphere, so any flip shows."""
    return case.scan.images["FLAIR"] > 600
