from dataclasses import replace

import numpy as np

from gliomap.core import Modality, Progress, Tissue
from gliomap.sample_data import synthetic_case
from gliomap.segmentation.forest.rough_features import RoughFeatures
from gliomap.segmentation.forest.sampling import CaseSampler
from gliomap.segmentation.preparation.exam import prepare_scan


def test_ignored_voxels_are_never_drawn():
    case, progress = synthetic_case(spacing=4.0), Progress()
    features = RoughFeatures.of(prepare_scan(case.scan, progress), tuple(Modality), progress)
    # A table of one feature, which tells how much of each voxel is truly tumor.
    tumor = case.reference.tissues > 0
    table = features.scan.grid.coarsen_volume(tumor)[features.brain][None]
    unlabeled = replace(case.reference, tissues=np.zeros_like(case.reference.tissues))

    def most_tumor_drawn(reference):
        drawn = CaseSampler(features, reference).rough_samples(
            table, 5000, np.random.default_rng(0)
        )
        return drawn[Tissue.BACKGROUND].features.max()

    assert most_tumor_drawn(unlabeled) > 0.9
    assert most_tumor_drawn(replace(unlabeled, ignored=tumor)) == 0


def test_a_t1c_that_says_nothing_teaches_no_core():
    case, progress = synthetic_case(spacing=4.0), Progress()
    features = RoughFeatures.of(prepare_scan(case.scan, progress), tuple(Modality), progress)
    silent = RoughFeatures(replace(features.asc_output, core=None), tuple(Modality))

    def taught(features):
        table, rng = features.table(["FLAIR"]), np.random.default_rng(0)
        return set(CaseSampler(features, case.reference).rough_samples(table, 10, rng))

    assert taught(features) - taught(silent) == {Tissue.EDEMA, Tissue.ENHANCING}
