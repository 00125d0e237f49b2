"""The channels that a model reads, with estimates in place of the sequences that a scan lacks.

An estimate gives the trees the values that are usual beside what the other sequences show. It adds
no knowledge, so nothing enhances in that of T1c.
"""

from collections.abc import Callable, Collection

import numpy as np

from gliomap.core.case import Modality
from gliomap.core.geometry.volume import Array, Box
from gliomap.segmentation.preparation.intensity.normalization import NormalizedScan
from gliomap.segmentation.preparation.intensity.stand_ins import has_stand_in

# Excess over healthy tissue in one sequence, per excess in another; rounded from regressions.
_T2_PER_BRIGHT_FLAIR = 0.6  # edema is bright in both
_T2_PER_DARK_T1 = 1.6  # and so are fluid and necrosis in T2, which are dark in T1
_T1_PER_DARK_FLAIR = 0.8  # fluid is dark in both
_T1_PER_BRIGHT_FLAIR = -0.3  # edema is a little dark in T1
_T2_SPREAD_PER_FLAIR_SPREAD = 1.4  # gray and white matter differ more in T2


def shows_edema(sequences: Collection[Modality]) -> bool:
    """Tell whether these sequences hold FLAIR or give an estimate of it, as every model needs."""
    return Modality.FLAIR in sequences or has_stand_in(Modality.FLAIR, set(sequences))


class ModelChannels:
    """All four channels of a normalized scan that has FLAIR, if need be a synthetic one."""

    def __init__(self, scan: NormalizedScan) -> None:
        self._scan = scan

    def coarse(self, modality: Modality) -> Array:
        """Return a channel on the working grid."""
        return self._channel(modality, self._scan.channels.__getitem__)

    def fine(self, modality: Modality, box: Box) -> Array:
        """Compute a channel on the scan's own voxels, in a box of the working grid."""
        return self._channel(modality, lambda present: self._scan.fine(present, box))

    def spread(self, modality: Modality) -> float:
        """Return the standard deviation of healthy tissue in T2, or in a channel at hand."""
        spread = self._scan.spread
        if modality is Modality.T2 and modality not in spread:
            return _T2_SPREAD_PER_FLAIR_SPREAD * spread[Modality.FLAIR]
        return spread[modality]

    def _channel(self, modality: Modality, read: Callable[[Modality], Array]) -> Array:
        present = self._scan.channels
        if modality in present:
            return read(modality)
        if modality is Modality.T1C:
            return self._channel(Modality.T1, read)
        if modality is Modality.T1 and Modality.T1C in present:
            return np.asarray(read(Modality.T1C).clip(max=0))
        flair = read(Modality.FLAIR)
        bright, dark = flair.clip(min=0), flair.clip(max=0)
        if modality is Modality.T1:
            return np.asarray(_T1_PER_DARK_FLAIR * dark + _T1_PER_BRIGHT_FLAIR * bright)
        t1 = self._channel(Modality.T1, read).clip(max=0)
        return np.asarray(_T2_PER_BRIGHT_FLAIR * bright - _T2_PER_DARK_T1 * t1)
