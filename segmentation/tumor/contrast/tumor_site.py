"""One tumor's part of the working grid, in which its core is outlined."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gliomap.core.geometry.boxes import box_around
from gliomap.core.geometry.volume import Array, Box
from gliomap.segmentation.imaging.filters import blur
from gliomap.segmentation.imaging.masks import components
from gliomap.segmentation.imaging.working_grid import SPACING, STEP_MM
from gliomap.segmentation.tumor.contrast.scales import AROUND_MM, WIDE_MM

_IN_REACH = 0.01  # of a lesion's blurred mask, which joins the pieces of a ring 15 mm apart


@dataclass(frozen=True)
class TumorSite:
    """A box of the working grid, with masks in it of one tumor.

    Attributes
    ----------
    box
        It has a margin around the tumor.
    lesions
        The tumor's enhancing lesions.
    abnormal
        What is abnormal in FLAIR; nothing if there is no FLAIR.
    """

    box: Box
    lesions: Array
    abnormal: Array


def tumor_sites(lesions: Array, abnormal: Array) -> Iterator[TumorSite]:
    """Group enhancing lesions and abnormal FLAIR into tumors, by what is near each other."""
    tumor = lesions | abnormal
    numbered = components(tumor | (blur(lesions, AROUND_MM, SPACING) > _IN_REACH))
    for number in np.unique(numbered[tumor]):
        own = (numbered == number) & tumor
        box = box_around(own, round(WIDE_MM / STEP_MM))
        yield TumorSite(box, lesions[box] & own[box], abnormal[box] & own[box])
