"""Scores of a segmentation against its reference, region by region."""

from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gliomap.core.data_frames import data_frame
from gliomap.core.errors import SchemeNeeded
from gliomap.core.geometry.alignment import align, check_same_place, extended_to_cover
from gliomap.core.geometry.boxes import common_box
from gliomap.core.geometry.orientation import Reorientation
from gliomap.core.geometry.voxels import memory_order
from gliomap.core.label_map import LabelMap, LabelsLike, in_region, labels_of
from gliomap.core.metrics.agreement import dice_of_counts, ignored_by_any
from gliomap.core.metrics.lesion_rules import LesionChoice, LesionRules, choose_lesion_rules
from gliomap.core.metrics.lesion_scores import lesion_scores
from gliomap.core.metrics.surface_distance import compare_surfaces
from gliomap.core.tissues import Region
from gliomap.core.upward import ShownInNotebooks, Upward

# Attribute of `RegionScores`, heading, decimals.
SCORE_HEADINGS = (
    ("dice", "Dice", 3),
    ("jaccard", "Jaccard", 3),
    ("sensitivity", "Sensitivity", 3),
    ("specificity", "Specificity", 4),
    ("precision", "Precision", 3),
    ("hd95", "HD95 (mm)", 1),
    ("volume_ml", "Volume (mL)", 1),
    ("reference_volume_ml", "Reference (mL)", 1),
    ("surface_dice", "Surface Dice (1 mm)", 3),
    ("lesion_dice", "Lesion-wise Dice", 3),
    ("lesion_hd95", "Lesion-wise HD95 (mm)", 1),
)


@dataclass(frozen=True)
class RegionScores:
    """The scores of one region. A ratio is None where its denominator is 0.

    TP, FP, FN and TN count the true and false positive and negative voxels.

    Attributes
    ----------
    dice
        2 TP / (2 TP + FP + FN), or 1 if both masks are empty.
    jaccard
        TP / (TP + FP + FN), or 1 if both masks are empty.
    sensitivity
        TP / (TP + FN).
    specificity
        TN / (TN + FP). TN includes the air around the head.
    precision
        TP / (TP + FP).
    hd95
        The 95th percentile Hausdorff distance in millimeters, or 374 if one mask is empty.
    volume_ml, reference_volume_ml
        The volumes of the predicted and the true region.
    surface_dice
        The fraction of both surfaces' area that lies within 1 mm of the other surface.
    lesion_dice, lesion_hd95
        The means of Dice and HD95 over the true lesions and the false positives.
    lesions_found, lesions_missed, lesions_false
        How many true lesions the prediction touches and does not touch, and how many of its pieces
        touch none.

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry, LabelMap, Region, score
    >>> grid = Geometry((1, 1, 4), np.eye(4))
    >>> prediction = LabelMap(np.uint8([[[0, 2, 0, 0]]]), grid)
    >>> whole = score(prediction, LabelMap(np.uint8([[[0, 2, 2, 0]]]), grid))[Region.WHOLE]
    >>> whole.sensitivity, whole.precision
    (0.5, 1.0)
    """

    dice: float
    jaccard: float
    sensitivity: float | None
    specificity: float | None
    precision: float | None
    hd95: float
    volume_ml: float
    reference_volume_ml: float
    surface_dice: float | None = None
    lesion_dice: float | None = None
    lesion_hd95: float | None = None
    lesions_found: int | None = None
    lesions_missed: int | None = None
    lesions_false: int | None = None


class Scores(ShownInNotebooks, dict[Region, RegionScores | None]):
    """A dictionary of each `Region`'s `RegionScores`, or None where a region cannot be scored.

    Attributes
    ----------
    notes
        Sentences on how files and images were read.
    lesion_rules
        The settings of the lesion-wise scores, or None if those were left out.

    Examples
    --------
    >>> from gliomap.core import score
    >>> from gliomap.sample_data import synthetic_case
    >>> labels = synthetic_case(spacing=4.0).reference
    >>> score(labels, labels)
    <Scores: Dice whole 1.000, core 1.000, enhancing 1.000>
    """

    notes: tuple[str, ...] = ()
    lesion_rules: LesionRules | None = None

    def __repr__(self) -> str:
        dice = (f"{region} {f'{one.dice:.3f}' if one else 'n/a'}" for region, one in self.items())
        return f"<Scores: Dice {', '.join(dice)}>"

    def __str__(self) -> str:
        return str(dict(self))

    def to_pandas(self) -> Any:
        """Return a table with a row for each region, and a column for each score.

        Returns
        -------
        pandas.DataFrame
            The column `region`, and the attributes of `RegionScores`. What is not known is NaN.
        """
        rows = ({"region": region, **(vars(one) if one else {})} for region, one in self.items())
        return data_frame(rows, ["region", *(measure.name for measure in fields(RegionScores))])


def score(
    prediction: LabelsLike,
    reference: LabelsLike,
    *,
    scheme: str | None = None,
    reference_scheme: str | None = None,
    affine: ArrayLike | None = None,
    take_grid: bool = False,
    other_exam: bool = False,
    lesions: LesionChoice = None,
) -> Scores:
    """Score a segmentation against its reference, as the BraTS 2023 challenge does.

    The two are matched by affine, on the reference's grid, extended where the prediction's
    reaches further. The surface distances follow [1]_, and the lesion-wise scores [2]_.

    Voxels that either marks as `ignored` are taken out of both. A reference that was drawn on one
    sequence of a raw exam follows it, as it was registered for the prediction.

    Parameters
    ----------
    prediction
        The labels to score: a `LabelMap`, a `Segmentation`, the path of a label file, a nibabel or
        SimpleITK image, or an array.
    reference
        The labels that are taken as true, in any of those forms.
    scheme, reference_scheme
        The label scheme of each, where a file, an image or an array leaves a doubt.
    affine
        For arrays, the 4 x 4 transform from their indices to RAS+ millimeters.
    take_grid
        Place the prediction on the reference voxel for voxel, whatever its affine.
    other_exam
        Compare files or images even if they record that they are of different exams.
    lesions
        The rules of the lesion-wise scores: an edition such as ``"brats2023_met"``, `LesionRules`,
        changes such as ``{"dilation": 1}``, or ``"none"``. By default they are those of the edition
        that a reference file's name or scheme tells, else of ``"brats2023"``.

    Returns
    -------
    scores
        The scores by region; None for a region that either of the two does not distinguish.

    Raises
    ------
    SchemeNeeded
        If the schemes that fit give different results.
    InputError
        If one cannot be read, or the two do not lie in the same place.

    References
    ----------
    .. [1] S. Nikolov et al., "Clinically applicable segmentation of head and neck anatomy for
       radiotherapy: deep learning algorithm development and validation study", Journal of Medical
       Internet Research 23(7), e26151, 2021. doi:10.2196/26151
    .. [2] BraTS 2023 lesion-wise performance metrics.
       https://github.com/rachitsaluja/BraTS-2023-Metrics

    Examples
    --------
    >>> import numpy as np
    >>> from gliomap.core import Geometry, LabelMap, Region, Tissue, score
    >>> true = np.zeros((20, 20, 20), np.uint8)
    >>> true[5:15, 5:15, 5:15] = Tissue.EDEMA
    >>> grid = Geometry(true.shape, np.eye(4))
    >>> shifted = LabelMap(np.roll(true, 2, axis=0), grid)
    >>> whole = score(shifted, LabelMap(true, grid))[Region.WHOLE]
    >>> whole.dice, whole.hd95
    (0.8, 2.0)
    """
    first, second, notes = labels_of(prediction), labels_of(reference), []
    if not (first and second) or take_grid or affine is not None:
        try:
            read, true, notes = Upward.READ_PAIR(
                prediction,
                reference,
                scheme=scheme,
                reference_scheme=reference_scheme,
                affine=affine,
                take_grid=take_grid,
                other_exam=other_exam,
            )
        except SchemeNeeded as error:
            error.args = (f"{error} Give it as `{error.keyword}`.",)
            raise
        first, second, notes = read.labels, true.labels, [*read.notes, *notes]
        reference_scheme = true.scheme
    names = Path(reference).parts[-2:] if isinstance(reference, str | PathLike) else ()
    rules = choose_lesion_rules(lesions, names, reference_scheme)
    scores = Scores(_score_labels(first, second, rules))
    scores.notes, scores.lesion_rules = tuple(notes), rules
    return scores


def _score_labels(
    prediction: LabelMap, reference: LabelMap, rules: LesionRules | None
) -> dict[Region, RegionScores | None]:
    prediction, reference = prediction.aligned_as(reference), reference.aligned_as(prediction)
    check_same_place("The prediction", prediction.geometry, reference.geometry)
    grid = extended_to_cover(reference.geometry, prediction.geometry)
    pair = (prediction, reference)
    predicted, true = (align(labels.tissues, labels.geometry, grid) for labels in pair)
    voxel_count = grid.voxel_count
    if (ignored := ignored_by_any(pair, grid)) is not None:
        predicted, true = predicted * ~ignored, true * ~ignored
        voxel_count -= int(np.count_nonzero(ignored))
    box = common_box([predicted, true])
    to_memory_order = Reorientation(memory_order(true), (False,) * 3)
    part = to_memory_order.geometry(grid.cropped(box))
    prediction, reference = (
        LabelMap(np.ascontiguousarray(to_memory_order.apply(tissues[box])), part, labels.regions)
        for tissues, labels in zip((predicted, true), pair, strict=True)
    )
    return {
        region: _score_region(prediction, reference, region, voxel_count, rules)
        if region in prediction.regions & reference.regions
        else None
        for region in Region
    }


def _score_region(
    prediction: LabelMap,
    reference: LabelMap,
    region: Region,
    voxel_count: int,
    rules: LesionRules | None,
) -> RegionScores:
    """Score one region of two cropped maps. `voxel_count` is that of the uncropped grid."""
    predicted, true = in_region(prediction.tissues, region), in_region(reference.tissues, region)
    predicted_count, true_count, both = (
        int(np.count_nonzero(m)) for m in (predicted, true, predicted & true)
    )
    either = predicted_count + true_count - both
    voxel_ml = reference.geometry.voxel_volume / 1000
    surfaces = compare_surfaces(predicted, true, reference.geometry)
    lesions = rules and lesion_scores(
        predicted, true, reference.geometry, surfaces.hd95, rules, region
    )
    return RegionScores(
        dice=dice_of_counts(both, predicted_count, true_count),
        jaccard=both / either if either else 1.0,
        sensitivity=_ratio(both, true_count),
        specificity=_ratio(voxel_count - either, voxel_count - true_count),
        precision=_ratio(both, predicted_count),
        hd95=surfaces.hd95,
        volume_ml=predicted_count * voxel_ml,
        reference_volume_ml=true_count * voxel_ml,
        surface_dice=surfaces.surface_dice,
        lesion_dice=lesions.dice if lesions else None,
        lesion_hd95=lesions.hd95 if lesions else None,
        lesions_found=lesions.found if lesions else None,
        lesions_missed=lesions.missed if lesions else None,
        lesions_false=lesions.false if lesions else None,
    )


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
