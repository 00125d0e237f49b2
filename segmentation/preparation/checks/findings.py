"""What is wrong with the images of a prepared scan, or may be."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from gliomap.core.case import Modality
from gliomap.segmentation.imaging.foreground import NEARLY_ALL
from gliomap.segmentation.preparation.checks.artifacts import is_clipped
from gliomap.segmentation.preparation.checks.checked_scan import correction_of
from gliomap.segmentation.preparation.checks.exam_samples import ExamSamples
from gliomap.segmentation.preparation.checks.role_corrections import (
    CLEAR_GAIN,
    CLEARLY_MORE,
    CONTRADICTED,
    LEAST_SHARE_GAINED,
    LOOKS,
    is_brighter_inside,
)

T1, T1C = Modality.T1, Modality.T1C

USUAL_BRAIN_ML = (850, 2200)  # from a small stripped brain to the inside of a large skull
# Shares of the brain. The tumor is drawn from FLAIR and T1c, so less of these may be missing.
_LEAST_COVERAGE = dict.fromkeys(Modality, NEARLY_ALL) | dict.fromkeys((T1C, Modality.FLAIR), 0.97)
_WIDEST_END = 0.5  # of the largest section; whole brains have under 0.3
# In the units of `VesselContrast`.
_UNENHANCED_PEAK = 1.4  # few images with contrast agent stay below this
_HIGHEST_UNENHANCED_PEAK = 2.0  # and few without it rise above this
_MORE = 1.15  # a ratio of gains; noise and movement make two plain images gain alike


@dataclass(frozen=True)
class Findings:
    """The outcome of the check.

    `partial` has the sequences that miss a part of the brain. With `contrast_in_doubt`, a tumor
    that is not bright in T1c may still be one that enhances.
    """

    notes: tuple[str, ...] = ()
    reasons: tuple[str, ...] = ()
    partial: frozenset[Modality] = frozenset()
    contrast_in_doubt: bool = False

    @classmethod
    def of(cls, exam: ExamSamples) -> "Findings":
        """Check registered images in the roles that they have now."""
        shares = {role: exam.coverage(role) for role in exam.scan.images}
        partial = {role: share for role, share in shares.items() if share < _LEAST_COVERAGE[role]}
        done = correction_of(exam.scan)
        doubts = tuple(_on_contrast(exam))
        reasons = (*_on_each_image(exam), *_on_pairs(exam), *doubts, *_on_coverage(exam, partial))
        # Of two images that are alike, the one kept as T1c may only have bright arteries.
        in_doubt = bool(doubts) or (T1, None) in done.roles.items()
        return cls(done.notes, done.reasons + reasons, frozenset(partial), in_doubt)


def _on_each_image(exam: ExamSamples) -> Iterator[str]:
    for role in exam.scan.images:
        image = exam.evidence(role)
        if image.foreign:
            yield f"{role} {image.foreign}"
            continue
        if image.suspect:
            yield f"{role} may be no MRI of a brain: it {image.suspect}"
        if image.fit(role) <= CONTRADICTED:
            yield f"{role} may be another sequence: it looks {LOOKS[image.likeliest]}"
        if is_clipped(exam.in_brain(role)):
            yield f"{role} has clipped intensities, so a bright tumor may come out too small"
        elif image.saturated:
            yield f"{role} is saturated around the brain, as a CT is in a brain window"
        if image.ghosted:
            yield f"{role} has strong ghosting, which can hide a tumor or mimic one"


def _on_pairs(exam: ExamSamples) -> Iterator[str]:
    for first, second in exam.doubles():
        yield f"{first} and {second} are the same image"
    # Sequences that were registered or masked are compared more finely, with the preparation.
    if not exam.scan.motions and exam.scan.brain is None:
        for role in exam.misaligned():
            yield f"{role} may not be aligned with the other sequences"


def _on_contrast(exam: ExamSamples) -> Iterator[str]:
    if T1C not in exam.scan.images:
        return
    if T1 not in exam.scan.images:
        if (alone := exam.uptake(T1C)) and alone.peak < _UNENHANCED_PEAK:
            yield "T1c may have no contrast agent: its vessels and sinuses are not bright"
    elif (after := exam.uptake(T1C, T1)) and (before := exam.uptake(T1, T1C)):
        alike = after.gain < _MORE * before.gain and after.peak < _HIGHEST_UNENHANCED_PEAK
        if before.gain > max(CLEAR_GAIN, _MORE * after.gain):
            yield "T1 and T1c may be exchanged: vessels and sinuses are brighter in T1"
        elif after.gain < CLEARLY_MORE * before.gain and is_brighter_inside(exam, T1, T1C):
            yield "T1 and T1c may be exchanged: vessels deep in the brain are brighter in T1"
        elif alike or after.gain < max(CLEAR_GAIN, LEAST_SHARE_GAINED * after.peak):
            yield "vessels are hardly brighter in T1c than in T1, so enhancement may be missed"


def _on_coverage(exam: ExamSamples, partial: Mapping[Modality, float]) -> Iterator[str]:
    for role, share in partial.items():
        yield f"{role} covers only {share:.0%} of the brain"
    if exam.widest_end() > _WIDEST_END:
        yield "the brain ends at a flat face, so the images cover only part of it"
    # Too much tissue is taken for a skull, and a mask's size is judged with its other faults.
    elif exam.scan.brain is None and exam.brain_ml < USUAL_BRAIN_ML[0]:
        yield f"the images show {exam.brain_ml:.0f} mL, which is unusual for a whole adult brain"
