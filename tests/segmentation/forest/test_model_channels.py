from dataclasses import replace

import numpy as np
import pytest

from gliomap.core import Modality, Progress
from gliomap.sample_data import synthetic_case
from gliomap.segmentation.forest.model_channels import ModelChannels
from gliomap.segmentation.preparation.intensity.normalization import normalize_scan

T1, T1C, T2, FLAIR = Modality


@pytest.fixture(scope="module")
def scan():
    return normalize_scan(synthetic_case(1, spacing=3.0).scan, Progress())


def without(scan, *missing):
    channels = {m: channel for m, channel in scan.channels.items() if m not in missing}
    return ModelChannels(replace(scan, channels=channels))


@pytest.mark.parametrize("missing", [(T1,), (T1C,), (T2,), (T1, T1C), (T1, T2)], ids="+".join)
def test_an_estimate_resembles_the_image_that_it_stands_for(scan, missing):
    channels, box = without(scan, *missing), scan.grid.full_box
    modality = missing[-1] if T2 in missing else missing[0]
    coarse = channels.coarse(modality)[scan.brain], scan.channels[modality][scan.brain]
    fine = (image.fine(modality, box)[scan.fine_brain] for image in (channels, scan))
    assert np.corrcoef(*coarse)[0, 1] > 0.6
    assert np.corrcoef(*fine)[0, 1] > 0.6


def test_nothing_enhances_without_t1c_and_all_that_did_without_t1(scan):
    plain, lone = without(scan, T1C), without(scan, T1)
    assert np.array_equal(plain.coarse(T1C), plain.coarse(T1))
    enhancing = scan.channels[T1C] > 0.5
    assert enhancing.any()
    assert (lone.coarse(T1C) - lone.coarse(T1))[enhancing].min() > 0.5
