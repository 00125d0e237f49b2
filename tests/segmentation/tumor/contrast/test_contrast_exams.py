"""The whole method on the synthetic case's hard variants, and with T1c alone."""

from dataclasses import replace

import numpy as np
import pytest

from gliomap.core import Modality, Region, Tissue, score
from gliomap.core.label_resampling import resample_labels
from gliomap.sample_data import synthetic_case
from gliomap.sample_data.raw import raw_exam
from gliomap.segmentation import segment

T1, T1C = Modality.T1, Modality.T1C


def only(case, *sequences):
    images = {m: case.scan.images[m] for m in sequences}
    return replace(case, scan=replace(case.scan, images=images))


@pytest.mark.parametrize("sequences", [(T1C,), (T1, T1C)])
def test_t1c_gives_core_and_enhancing_tumor_and_says_what_it_cannot_show(stripped, sequences):
    found = segment(only(stripped, *sequences))
    scores = score(found.labels, stripped.reference)
    assert found.labels.regions == {Region.CORE, Region.ENHANCING}
    assert scores[Region.CORE].dice > 0.75
    assert scores[Region.ENHANCING].dice > 0.65
    assert not (found.labels.tissues == Tissue.EDEMA).any()
    assert any("edema and non-enhancing tumor cannot be shown" in note for note in found.notes)
    assert np.array_equal(found.confidence > 50, found.labels.tissues > 0)


def test_a_new_nodule_is_enhancing_tumor(stripped):
    case = synthetic_case(spacing=2, variants=["nodule", "vessels"])
    nodule = case.reference.tissues != stripped.reference.tissues
    found = segment(case)
    assert found.labels.mask(Region.ENHANCING)[nodule].mean() > 0.8
    assert score(found.labels, case.reference)[Region.ENHANCING].dice > 0.8


def test_after_surgery_the_remnant_enhances_but_not_the_dura_or_the_clot():
    clean = synthetic_case(spacing=2, variants="resection")
    exam = raw_exam(clean)
    truth = replace(clean.reference, geometry=clean.scan.geometry.moved(exam.poses[T1C]))
    found = segment(exam.case(T1, T1C)).labels
    assert score(found, resample_labels(truth, found.geometry))[Region.ENHANCING].dice > 0.7
