"""The core of a tumor in which little or nothing enhances."""

import numpy as np

from gliomap.core.case import Modality
from gliomap.core.geometry.volume import Array
from gliomap.segmentation.imaging.filters import blur, local_mean
from gliomap.segmentation.imaging.working_grid import SPACING
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan
from gliomap.segmentation.tumor.contrast.scales import AROUND_MM, WIDE_MM
from gliomap.segmentation.tumor.contrast.tumor_site import TumorSite
from gliomap.segmentation.tumor.decision import Decision, Properties
from gliomap.segmentation.tumor.features import compress

_LITTLE_UPTAKE = 0.015  # a tumor's mean; with much more, what does not enhance is edema

# Fitted by benchmarks/fitting/enhancing_lesions.py.
SOLID_DECISION = Decision(
    -2.34,
    {
        "thick without enhancement": 6.09,
        "surrounded": 4.48,
        "T1c": -1.29,
        "FLAIR": -1.16,
        "T2 above the rest": 0.79,
    },
)


def solid_properties(
    scan: NormalizedScan, site: TumorSite, rest: Array, uptake: Array, surrounded: Array
) -> Properties:
    """Describe what tells solid tumor from edema, as volumes in the site's box.

    `rest` masks the abnormal FLAIR outside the enhancing core, and must not be empty. `uptake` is
    that of the enhancing tumor, and `surrounded` that tumor's `enclosure`.
    """
    box, tumor = site.box, site.abnormal | site.lesions

    def smooth(values: Array) -> Array:
        return local_mean(values, rest, AROUND_MM, SPACING, 0)

    t2 = np.zeros_like(surrounded)
    if Modality.T2 in scan.channels:
        t2 = smooth(compress(scan.in_spreads(Modality.T2, box)))
    unenhanced = np.exp(-uptake.sum() / np.count_nonzero(tumor) / _LITTLE_UPTAKE)
    return {
        "thick without enhancement": unenhanced * blur(tumor, WIDE_MM, SPACING),
        "surrounded": surrounded,
        "T1c": smooth(scan.channels[Modality.T1C][box]),
        "FLAIR": smooth(compress(scan.in_spreads(Modality.FLAIR, box))),
        "T2 above the rest": t2 - t2[rest].mean(),
    }
