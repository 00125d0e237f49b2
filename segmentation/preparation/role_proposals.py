"""Roles for images whose names say nothing, from what they show."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from gliomap.core.case import Modality
from gliomap.core.errors import InputError
from gliomap.core.geometry.alignment import align
from gliomap.core.geometry.volume import Volume
from gliomap.core.geometry.voxels import background_value
from gliomap.core.progress import Progress
from gliomap.segmentation.parallel import single_threaded_blas
from gliomap.segmentation.preparation.checks.checked_scan import CheckedScan
from gliomap.segmentation.preparation.checks.exam_samples import ExamSamples
from gliomap.segmentation.preparation.checks.image_evidence import ImageEvidence
from gliomap.segmentation.preparation.checks.role_corrections import (
    ENHANCED_PEAK,
    FITS,
    LOOKS,
    clearly_enhanced,
)
from gliomap.segmentation.preparation.exam import prepare_scan

Name = TypeVar("Name", bound=Hashable)


@dataclass(frozen=True)
class RoleProposal:
    """The role that an image seems to have.

    Attributes
    ----------
    role
        The sequence, or None if the image fits none or another image fits it better.
    sure
        Whether the evidence is clear. Diffusion, perfusion and other kinds of MRI are not known,
        and get the role that they resemble, so a person should still look.
    reason
        What was seen, to follow "It".
    """

    role: Modality | None
    sure: bool
    reason: str


@single_threaded_blas()
def propose_roles(
    volumes: Mapping[Name, Volume], progress: Progress | None = None
) -> dict[Name, RoleProposal]:
    """Propose which image of an exam is which sequence, from the voxels alone.

    Parameters
    ----------
    volumes
        The 3-D images under any names. They may have the skull on and lie on different grids.
    progress
        Hears of each stage, and can cancel the work. T1-weighted images are registered.

    Returns
    -------
    dict
        A proposal for each name. No role is proposed twice.

    Examples
    --------
    >>> from gliomap.core.geometry.volume import Volume
    >>> from gliomap.sample_data import synthetic_case
    >>> from gliomap.segmentation import propose_roles
    >>> scan = synthetic_case(spacing=4.0).scan
    >>> volumes = [Volume(voxels, scan.geometry) for voxels in scan.images.values()]
    >>> print(*(one.role for one in propose_roles(dict(enumerate(volumes))).values()))
    T1 T1c T2 FLAIR
    """
    progress = progress or Progress()
    images = {name: ImageEvidence(volume) for name, volume in volumes.items()}
    proposals = {}
    rivals: dict[Modality, dict[Name, ImageEvidence]] = {role: {} for role in LOOKS}
    for name, image in images.items():
        progress.check()
        if image.foreign:
            proposals[name] = RoleProposal(None, True, image.foreign)
        elif image.fit(image.likeliest) <= 0:
            proposals[name] = RoleProposal(None, False, "is too small or too flawed to tell")
        else:
            rivals[image.likeliest][name] = image
            reason = f"looks {LOOKS[image.likeliest]}, as another image does"
            proposals[name] = RoleProposal(None, False, reason)
    for role in (Modality.T2, Modality.FLAIR):
        if fits := {name: image.fit(role) for name, image in rivals[role].items()}:
            best = max(fits, key=fits.__getitem__)
            sure = len(fits) == 1 and fits[best] > FITS
            proposals[best] = RoleProposal(role, sure, f"looks {LOOKS[role]}")
    return proposals | _before_and_after_contrast(rivals[Modality.T1], progress)


def _before_and_after_contrast(
    images: Mapping[Name, ImageEvidence], progress: Progress
) -> dict[Name, RoleProposal]:
    """Choose T1 and T1c among T1-weighted images, by how bright their vessels are."""
    weighted = f"looks {LOOKS[Modality.T1]}"
    if not images:
        return {}
    first, *others = images
    for other in others:
        exam = _side_by_side(progress, images[first].volume, images[other].volume)
        if exam and (enhanced := clearly_enhanced(exam)):
            after, before = (other, first) if enhanced == Modality.T1C else (first, other)
            sure = len(images) == 2 and all(i.fit(Modality.T1) > FITS for i in images.values())
            return {
                before: RoleProposal(Modality.T1, sure, f"{weighted}, with dark vessels"),
                after: RoleProposal(Modality.T1C, sure, f"{weighted}, with bright vessels"),
            }
    exam = _side_by_side(progress, images[first].volume)
    if exam and (alone := exam.uptake(Modality.T1)) and alone.peak > ENHANCED_PEAK:
        return {first: RoleProposal(Modality.T1C, False, f"{weighted}, with bright vessels")}
    return {first: RoleProposal(Modality.T1, False, f"{weighted}, and not clearly enhanced")}


def _side_by_side(progress: Progress, t1: Volume, t1c: Volume | None = None) -> ExamSamples | None:
    """Register two images in these roles and find their brain; None if that fails."""
    images, originals = {Modality.T1: t1.voxels}, {}
    if t1c and t1c.geometry.matches(t1.geometry):
        images[Modality.T1C] = t1c.voxels
    elif t1c:
        fill, originals = background_value(t1c.voxels), {Modality.T1C: t1c}
        images[Modality.T1C] = align(t1c.voxels, t1c.geometry, t1.geometry, fill=fill, smooth=True)
    try:
        return ExamSamples(
            prepare_scan(CheckedScan(images, t1.geometry, originals=originals), progress)
        )
    except InputError:
        return None
