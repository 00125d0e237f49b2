"""A method as a plain function. Its keyword becomes an option and a field of the viewer's form."""

import numpy as np
from numpy.typing import NDArray

from gliomap.core import InputError, Modality, Scan


def bright(scan: Scan, percent: float = 97.0) -> NDArray[np.bool_]:
    """Take the brightest of the brain in FLAIR for the whole tumor."""
    if Modality.FLAIR not in scan.images:
        raise InputError("it needs FLAIR. Give that image.")
    flair = scan.images[Modality.FLAIR]
    brain = flair > 0 if scan.brain is None else scan.brain
    return brain & (flair > np.percentile(flair[brain], percent))
