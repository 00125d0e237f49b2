"""Simulating a raw exam, with skull, motion and thick slices, from a skull-stripped case."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from gliomap.core.case import Case, Modality, Scan, Source
from gliomap.core.geometry.alignment import align
from gliomap.core.geometry.volume import Array, Geometry, Volume
from gliomap.core.geometry.voxels import background_value
from gliomap.core.io.formats.volume_formats import write_volume
from gliomap.core.tissues import Tissue
from gliomap.sample_data.dicom import write_dicom_series
from gliomap.sample_data.distance_fields import Coordinates
from gliomap.sample_data.head_phantom import SIGNALS, HeadTissue, box_grid, draw_head
from gliomap.sample_data.mimics import coil_shading

# The stored value of the brain's median.
_BRAIN_LEVEL = 400
# The standard deviation of the noise, as a fraction of that median.
_NOISE = 0.025
# The standard deviation of the slope of the log bias field along each axis.
_BIAS_PER_MM = 0.001
# The middle of the box around the synthetic head, in atlas millimeters.
_HEAD_CENTER = (0, -12, 0)
_DESCRIPTIONS = {
    Modality.T1: "AX T1",
    Modality.T1C: "AX T1 POST GAD",
    Modality.T2: "AX T2",
    Modality.FLAIR: "AX FLAIR",
}


@dataclass(frozen=True, eq=False)
class RawExam:
    """A simulated exam, with the true motion and brain mask that preparation must find.

    Attributes
    ----------
    volumes
        Each sequence on its own grid.
    poses
        The 4 x 4 transforms from the clean case's millimeters to each volume's.
    brain
        The brain mask, on the clean case's grid.
    """

    volumes: Mapping[Modality, Volume]
    poses: Mapping[Modality, Array]
    brain: Array

    def case(self, *modalities: Modality) -> Case:
        """Make a case of these sequences, or all, on the grid of T1c or else of the first."""
        volumes = {m: self.volumes[m] for m in modalities or self.volumes}
        base = Modality.T1C if Modality.T1C in volumes else next(iter(volumes))
        grid = volumes[base].geometry
        images = {m: align(v.voxels, v.geometry, grid, smooth=True) for m, v in volumes.items()}
        sources = {m: Source(v.geometry) for m, v in volumes.items()}
        del volumes[base]
        return Case("raw", Scan(images, grid, originals=volumes), sources=sources)

    def write_nifti(self, folder: str | PathLike[str]) -> Path:
        """Write each sequence as a NIfTI file: `raw_t1.nii.gz` and so on.

        Parameters
        ----------
        folder
            Where to write. It is made if need be.

        Returns
        -------
        folder
            The same, as a path.
        """
        Path(folder).mkdir(parents=True, exist_ok=True)
        for modality, volume in self.volumes.items():
            path = Path(folder, f"raw_{modality.lower()}.nii.gz")
            write_volume(path, volume.voxels, volume.geometry)
        return Path(folder)

    def write_dicom(self, folder: str | PathLike[str]) -> Path:
        """Write each sequence as a DICOM series of a fake patient.

        Parameters
        ----------
        folder
            The one folder for all series. It is made if need be.

        Returns
        -------
        folder
            The same, as a path.
        """
        for number, (modality, volume) in enumerate(self.volumes.items(), 1):
            write_dicom_series(volume, folder, description=_DESCRIPTIONS[modality], number=number)
        return Path(folder)


def raw_exam(
    case: Case,
    seed: int = 0,
    *,
    slice_mm: float = 5,
    shift_mm: float = 8,
    degrees: float = 8,
    surface_coils: bool = False,
) -> RawExam:
    """Put a head around a stripped brain, and scan it in thick, noisy slices.

    Each sequence gets its own grid. Before each, the head moves by between half of and all of
    `shift_mm` and `degrees`. If the case's reference has a resection cavity, the skull gets a bone
    flap over it, with a gap around the flap and enhancing dura beneath.

    Parameters
    ----------
    case
        A skull-stripped case.
    seed
        Fixes the head, the motions and the noise.
    slice_mm
        The slice thickness.
    shift_mm, degrees
        The largest translation and rotation.
    surface_coils
        Whether surface coils shade the whole head, as the variant `coil_shading` does the brain.

    Returns
    -------
    exam
        The volumes, with the true motions and brain mask.

    Examples
    --------
    >>> from gliomap.core import Modality
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.sample_data.raw import raw_exam
    >>> exam = raw_exam(synthetic_case(spacing=4.0), slice_mm=6)
    >>> float(exam.volumes[Modality.FLAIR].geometry.spacing[2])
    6.0
    >>> sorted(path.name for path in exam.write_nifti("exam").iterdir())
    ['raw_flair.nii.gz', 'raw_t1.nii.gz', 'raw_t1c.nii.gz', 'raw_t2.nii.gz']
    """
    rng = np.random.default_rng(seed)
    scan = case.scan
    brain = np.any([image != background_value(image) for image in scan.images.values()], axis=0)
    cavity = None if case.reference is None else case.reference.tissues == Tissue.CAVITY
    head = draw_head(brain, scan.geometry, rng, cavity)
    low, high = (head.geometry.affine @ head.geometry.corners)[:3, [0, -1]].T
    volumes, poses = {}, {}
    for modality, image in scan.images.items():
        signals = np.array([SIGNALS[kind][list(Modality).index(modality)] for kind in HeadTissue])
        # Gradient echoes show fat less bright than spin echoes do.
        signals[[HeadTissue.FAT, HeadTissue.MARROW]] *= rng.uniform(0.7, 1.1)
        whole = signals.astype(np.float32)[head.tissues]
        tissue = image.astype(np.float32) - background_value(image)
        tissue = align(tissue / np.median(tissue[tissue != 0]), scan.geometry, head.geometry)
        np.copyto(whole, tissue, where=tissue != 0)
        if surface_coils:
            whole *= coil_shading(_atlas_points(head.geometry))

        pose = poses[modality] = random_pose(rng, (low + high) / 2, shift_mm, degrees)
        pixel = head.geometry.spacing[0] * rng.uniform(0.9, 1.0)
        start = low + np.array([0, 0, 15]) + rng.uniform(0, 3, 3)
        grid = box_grid(start, high - [0, 0, 5], np.array([pixel, pixel, slice_mm]))
        signal = _thick_slices(Volume(whole, head.geometry.moved(pose)), grid)
        volumes[modality] = Volume(_add_bias_and_noise(signal, grid, rng), grid)
    return RawExam(volumes, poses, brain)


def random_pose(rng: np.random.Generator, center: Array, shift_mm: float, degrees: float) -> Array:
    """Draw a rigid motion about `center`, of half to all of `shift_mm` and `degrees`."""
    axis, direction = (v / np.linalg.norm(v) * rng.uniform(0.5, 1) for v in rng.normal(size=(2, 3)))
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_rotvec(axis * degrees, degrees=True).as_matrix()
    pose[:3, 3] = center - pose[:3, :3] @ center + direction * shift_mm
    return pose


def _atlas_points(head: Geometry) -> Coordinates:
    """Give a head's voxels the coordinates that they would have in the synthetic case."""
    sides = zip(head.shape, head.spacing, _HEAD_CENTER, strict=True)
    return np.ix_(*((np.arange(n) - (n - 1) / 2) * step + at for n, step, at in sides))


def _thick_slices(head: Volume, grid: Geometry) -> Array:
    """Sample the head in thick slices, each the mean of thin ones through its thickness."""
    count = int(np.ceil(grid.spacing[2] / head.geometry.spacing[2]))
    signal = np.zeros(grid.shape, np.float32, order="F")
    for offset in (np.arange(count) + 0.5) / count - 0.5:
        shift = np.eye(4)
        shift[2, 3] = offset * grid.spacing[2]
        signal += align(head.voxels, head.geometry, grid.moved(shift), smooth=True)
    return signal / count


def _add_bias_and_noise(signal: Array, grid: Geometry, rng: np.random.Generator) -> Array:
    """Apply a coil's bias field, and the Rician noise of a magnitude image."""
    for axis, index in enumerate(np.indices(grid.shape, sparse=True)):
        from_middle = (index - index.mean()) * grid.spacing[axis]
        signal *= np.exp(rng.normal(0, _BIAS_PER_MM) * from_middle)
    real, imaginary = _NOISE * rng.standard_normal((2, *grid.shape), np.float32)
    return np.asfortranarray(np.rint(_BRAIN_LEVEL * np.hypot(signal + real, imaginary)), np.int16)
