from dataclasses import replace

import numpy as np
from scipy import ndimage

from gliomap.core import Modality, Progress
from gliomap.sample_data import synthetic_case
from gliomap.segmentation.editing.assistance.assistant_features import AssistantFeatures
from gliomap.segmentation.editing.assistance.missed_tumor import outline_tumor
from gliomap.segmentation.tumor.whole.whole_tumor import find_whole_tumor


def test_a_click_on_healthy_cortex_does_not_outline_the_sheet_that_it_is_part_of():
    scan = synthetic_case(spacing=2.5, tumor=False).scan
    scan = replace(scan, images={m: v for m, v in scan.images.items() if m is not Modality.T1C})
    known = AssistantFeatures.of(scan, None, Progress())
    whole = find_whole_tumor(known.scan, known.features, known.clustering.clustering, Progress())
    sheet = whole.candidates.numbered == whole.candidates.sizes.argmax() + 1
    depth = ndimage.distance_transform_edt(sheet)
    target = np.zeros_like(sheet)
    target.flat[depth.argmax()] = True
    assert sheet.sum() > 500
    assert outline_tumor(known, target) is None
