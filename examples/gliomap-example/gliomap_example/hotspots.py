"""The function of the method `hotspots`."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from gliomap.core import Modality, Progress, Scan

_BLUR_MM = 2.0


def run(scan: Scan, progress: Progress, *, deviations: float, smooth: bool) -> NDArray[np.uint8]:
    """Label what is bright in FLAIR as 1, and what of that is also bright in T1c as 2."""
    brain = scan.images[Modality.FLAIR] > 0 if scan.brain is None else scan.brain

    def is_bright(modality: Modality) -> NDArray[np.bool_]:
        image = scan.images[modality].astype(np.float32)
        if smooth:
            image = gaussian_filter(image, _BLUR_MM / scan.geometry.spacing)
        return brain & (image > image[brain].mean() + deviations * image[brain].std())

    progress.stage("Thresholding FLAIR", 0.1)  # this also raises once the user cancels
    labels = is_bright(Modality.FLAIR).astype(np.uint8)
    progress.stage("Thresholding T1c", 0.5)
    labels[(labels > 0) & is_bright(Modality.T1C)] = 2
    return labels
