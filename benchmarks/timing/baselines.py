"""The processes that are timed beside gliomap.

python baselines.py floor OUTPUT T1 T1C T2 FLAIR      reads four volumes and writes one
python baselines.py mixture OUTPUT T1 T1C T2 FLAIR    also fits five Gaussians to the FLAIR brain
python baselines.py load CASE                         reads a case with `load_case`, and no more
"""

import sys

import numpy as np


def main(kind: str, output: str, *paths: str) -> None:
    """Read the volumes with nibabel, and write labels made from the last."""
    # nibabel imports pydicom if it can. Reading NIfTI does not need that, so the floor omits it.
    sys.modules["pydicom"] = None
    import nibabel

    for path in paths:
        image = nibabel.load(path)
        flair = np.asarray(image.dataobj)
    labels = (flair > flair.max() // 2).view(np.uint8)
    if kind == "mixture":
        from sklearn.mixture import GaussianMixture

        brain = flair > 0
        labels[brain] = GaussianMixture(5, random_state=0).fit_predict(
            flair[brain][:, None].astype(np.float32)
        )
    nibabel.save(nibabel.Nifti1Image(labels, image.affine), output)


def load(path: str) -> None:
    """Read the images of a case."""
    from gliomap.core import load_case

    load_case(path, with_reference=False)


if __name__ == "__main__":
    if sys.argv[1] == "load":
        load(sys.argv[2])
    else:
        main(*sys.argv[1:])
