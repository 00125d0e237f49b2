"""The phantom patient over time."""

import numpy as np
import pytest
from scipy import ndimage

from gliomap.core import Modality, Tissue
from gliomap.sample_data import synthetic_series


def test_the_tumor_shrinks_regrows_and_gains_a_lesion_in_a_head_that_moves():
    cases = synthetic_series(spacing=4.0)
    sizes = []
    for case in cases:
        enhancing = case.reference.tissues == Tissue.ENHANCING
        sizes.append(sorted(np.bincount(ndimage.label(enhancing)[0].ravel())[1:], reverse=True))
        t1c = case.scan.images[Modality.T1C]
        assert np.median(t1c[enhancing]) > 1.5 * np.median(t1c[t1c > 0])
        assert case.reference.geometry.matches(case.scan.geometry)
    assert list(map(len, sizes)) == [1, 1, 1, 2]
    diameters = [(one[0] / sizes[0][0]) ** (1 / 3) for one in sizes]
    assert diameters == pytest.approx([1, 0.6, 0.6, 0.9], abs=0.06)
    assert [(case.exam.date - cases[0].exam.date).days for case in cases] == [0, 84, 168, 252]
    first, second = (case.scan for case in cases[:2])
    assert not first.geometry.matches(second.geometry)
    brains = [scan.images[Modality.T1] > 0 for scan in (first, second)]
    assert brains[0].sum() == brains[1].sum()
    assert (brains[0] != brains[1]).any()
