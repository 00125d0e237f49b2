import nibabel as nib
import numpy as np
import pytest

from gliomap.app.workflows.training import train
from gliomap.app.workflows.training.training_cases import commonest_sequences
from gliomap.core import InputError, Modality
from gliomap.sample_data import synthetic_case

T1, T1C, T2, FLAIR = Modality


@pytest.mark.parametrize("sequences", [[T1C], [T1, T1C], [T2]], ids="+".join)
def test_sequences_that_show_no_edema_are_refused_before_any_work(tmp_path, sequences):
    with pytest.raises(InputError, match=f"trained on {' and '.join(sequences)} alone. .* FLAIR"):
        train(tmp_path, tmp_path / "m", sequences=sequences)


def test_a_cohort_of_t1c_alone_is_refused(tmp_path):
    case = synthetic_case(spacing=4.0)
    for name, voxels in {"t1c": case.scan.images[T1C], "seg": case.reference.tissues > 0}.items():
        image = nib.Nifti1Image(voxels.astype(np.int16), case.scan.geometry.affine)
        nib.save(image, tmp_path / f"one_{name}.nii")
    with pytest.raises(InputError, match="trained on T1c alone"):
        train(tmp_path, tmp_path / "m")
    assert not (tmp_path / "m").exists()


def test_the_default_sequences_are_the_commonest_that_show_edema():
    lone, pair, full = frozenset([T1C]), frozenset([T1, T2]), frozenset(Modality)
    assert commonest_sequences([lone] * 3 + [pair] * 2 + [full]) == pair
